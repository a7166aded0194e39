"""The radio paths of a room with nobody in it: mirror images in its six surfaces, and echoes from furniture."""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.simulation.room import Array, Room
from csi2pc_model.simulation.scenario import seeded

Complex = NDArray[np.complexfloating]

LIGHT_M_S = 299_792_458.0
SKIN_REFLECTION = -0.72  # of the field, for a permittivity near 37
BOUNCES = 2
SCATTERERS_A_PIECE = 3
SCATTERER_M2 = 0.3  # mean radar cross-section
NEAREST_M = 0.5  # nearer to an antenna than this, an object is no longer a point and its echo stops growing


class Paths(NamedTuple):
    """Paths to each antenna, and the straight legs that they are made of, on which a body may stand.

    A leg is the stretch from `start` to `end` of a wave that leaves `origin` and travels `length` to its target.
    """

    amplitudes: Array  # (antenna, path), in 1 / m
    lengths: Array  # (antenna, path)
    leg_path: NDArray[np.intp]  # (leg,), into the flattened paths
    leg_origin: Array  # (leg, xyz)
    leg_direction: Array  # (leg, xyz)
    leg_start: Array
    leg_end: Array
    leg_length: Array


def image_cells(bounces: int) -> NDArray[np.intp]:
    """Mirror copies of the room, as steps along each axis, reached in at most `bounces`. The room itself is first."""
    cells = sorted(product(range(-bounces, bounces + 1), repeat=3), key=lambda cell: np.abs(cell).sum())
    return np.array([cell for cell in cells if np.abs(cell).sum() <= bounces])


# An antenna's paths are its mirror images, then the scatterers of each piece of furniture, the chair first.
IMAGE_PATHS = len(image_cells(BOUNCES))
CHAIR_PATHS = slice(IMAGE_PATHS, IMAGE_PATHS + SCATTERERS_A_PIECE)


def mirror(room: Room, point: Array, cells: NDArray[np.intp]) -> Array:
    return cells * room.size + np.where(cells % 2, room.size - point, point)


def fold(room: Room, points: Array) -> Array:
    """Take points in any mirror copy back into the room."""
    return room.size - np.abs(points % (2 * room.size) - room.size)


def dipole(directions: Array) -> Array:
    """The field pattern of an upright antenna."""
    return np.sqrt(np.abs(1 - directions[..., 2] ** 2))


def fresnel(cosine: Array, permittivity: Array, level: NDArray[np.bool_]) -> Array:
    """The reflection coefficient of an upright field, which lies in the plane of incidence at a `level` surface."""
    root = np.sqrt(permittivity - 1 + cosine**2)
    facing = np.where(level, permittivity * cosine, cosine)
    return (facing - root) / (facing + root)


def scattered(source: Array, points: Array, sink: Array) -> tuple[Array, Array]:
    """The field gain and the length of paths from a source to a sink by way of points (..., xyz)."""
    gains, lengths = np.ones(()), np.zeros(())
    for line in (points - source, sink - points):
        span = np.linalg.norm(line, axis=-1)
        gains = gains * (dipole(line / span[..., None]) / np.maximum(span, NEAREST_M))
        lengths = lengths + span
    return gains, lengths


class Leg(NamedTuple):
    """One row of the `leg_` arrays of Paths."""

    origin: Array
    direction: Array
    start: float
    end: float
    length: float


class RadioPath(NamedTuple):
    amplitude: float
    length: float
    legs: list[Leg]


def room_paths(room: Room, antennas: Array) -> Paths:
    cells = image_cells(BOUNCES)
    scatterers, strengths = furniture_scatterers(room)
    paths = []
    for antenna in antennas:
        paths += [image_path(room, antenna, cell) for cell in cells]
        for scatterer, strength in zip(scatterers, strengths, strict=True):
            paths.append(scatterer_path(room, antenna, scatterer, strength))

    legs = [leg for path in paths for leg in path.legs]
    return Paths(
        np.reshape([path.amplitude for path in paths], (len(antennas), -1)),
        np.reshape([path.length for path in paths], (len(antennas), -1)),
        np.repeat(np.arange(len(paths)), [len(path.legs) for path in paths]),
        *(np.array(column, dtype=np.float32) for column in zip(*legs, strict=True)),
    )


def image_path(room: Room, antenna: Array, cell: NDArray[np.intp]) -> RadioPath:
    """The straight line to the antenna's image in one mirror copy of the room, folded back into the room."""
    line = mirror(room, antenna, cell) - room.transmitter
    length = float(np.linalg.norm(line))
    # Wherever the line passes from one copy to the next, the wave bounces. Even planes are images of the surface at 0.
    shares, bounces = [0.0, 1.0], np.zeros((3, 2), int)
    for axis, steps in enumerate(cell):
        planes = range(1, steps + 1) if steps > 0 else range(steps + 1, 1)
        for plane in planes:
            shares.append((plane * room.size[axis] - room.transmitter[axis]) / line[axis])
            bounces[axis, plane % 2] += 1
    along = np.sort(shares)
    corners = fold(room, room.transmitter + along[:, None] * line)

    is_level = np.array([[False], [False], [True]])
    reflections = fresnel(np.abs(line / length)[:, None], room.permittivity, is_level)
    amplitude = (reflections**bounces).prod() * dipole(line / length) ** 2 / length
    return RadioPath(float(amplitude), length, wave_legs(corners, along * length))


def scatterer_path(room: Room, antenna: Array, scatterer: Array, strength: float) -> RadioPath:
    """Two waves: one to the scatterer, and a new one from it."""
    gain, length = scattered(room.transmitter, scatterer, antenna)
    legs = []
    for start, end in ((room.transmitter, scatterer), (scatterer, antenna)):
        legs += wave_legs(np.array([start, end]), np.array([0, np.linalg.norm(end - start)]))
    return RadioPath(float(strength * gain), float(length), legs)


def wave_legs(corners: Array, travelled: Array) -> list[Leg]:
    """The legs of one wave, which passes each corner after `travelled` metres."""
    legs = []
    for (first, second), (start, end) in zip(pairwise(corners), pairwise(travelled), strict=True):
        if end > start:
            direction = (second - first) / (end - start)
            legs.append(Leg(first - start * direction, direction, start, end, travelled[-1]))
    return legs


def furniture_scatterers(room: Room) -> tuple[Array, Array]:
    """Points that move with their piece of furniture, and the amplitude of each one's echo in metres."""
    rng = seeded("scatterers")
    boxes = np.concatenate([rng.choice(piece, SCATTERERS_A_PIECE) for piece in room.furniture])
    points = boxes[:, 0] + rng.random((len(boxes), 3)) * (boxes[:, 1] - boxes[:, 0])
    return points, rng.normal(0, np.sqrt(SCATTERER_M2 / (4 * np.pi)), len(points))
