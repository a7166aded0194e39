"""The radio paths of a room with nobody in it: mirror images in its six surfaces, and echoes from furniture."""

from itertools import product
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


def room_paths(room: Room, antennas: Array) -> Paths:
    cells = image_cells(BOUNCES)
    # Bounces off the near and the far surface of each axis, which alternate.
    bounces = np.stack([(np.abs(cells) + (cells < 0)) // 2, (np.abs(cells) + (cells > 0)) // 2], axis=-1)
    scatterers, strengths = furniture_scatterers(room)
    lengths: list[np.floating | Array] = []
    amplitudes, legs = [], []

    def add_legs(corners: Array, travelled: Array) -> None:
        """Record the legs of the next path: the wave passes `corners` after `travelled` metres."""
        for first, second, start, end in zip(corners, corners[1:], travelled, travelled[1:], strict=False):
            if end > start:
                direction = (second - first) / (end - start)
                legs.append((len(lengths), first - start * direction, direction, start, end, travelled[-1]))

    for antenna in antennas:
        for cell, counts in zip(cells, bounces, strict=True):
            line = mirror(room, antenna, cell) - room.transmitter
            length = np.linalg.norm(line)
            planes = [(axis, at) for axis, n in enumerate(cell) for at in range(min(n + 1, 1), max(n + 1, 1))]
            crossings = [(at * room.size[axis] - room.transmitter[axis]) / line[axis] for axis, at in planes]
            shares = np.sort([0, *crossings, 1])
            add_legs(fold(room, room.transmitter + shares[:, None] * line), shares * length)
            reflection = fresnel(np.abs(line / length)[:, None], room.permittivity, np.arange(3)[:, None] == 2)
            amplitudes.append((reflection**counts).prod() * dipole(line / length) ** 2 / length)
            lengths.append(length)
        for scatterer, strength in zip(scatterers, strengths, strict=True):
            corners = np.array([room.transmitter, scatterer, antenna])
            lines = np.diff(corners, axis=0)
            spans = np.linalg.norm(lines, axis=1)
            for index, span in enumerate(spans):
                add_legs(corners[index : index + 2], np.array([0, span]))
            gain, total = scattered(room.transmitter, scatterer, antenna)
            amplitudes.append(strength * gain)
            lengths.append(total)

    path, *geometry = zip(*legs, strict=True)
    return Paths(
        np.reshape(amplitudes, (len(antennas), -1)),
        np.reshape(lengths, (len(antennas), -1)),
        np.array(path),
        *(np.array(column, dtype=np.float32) for column in geometry),
    )


def furniture_scatterers(room: Room) -> tuple[Array, Array]:
    """Points that move with their piece of furniture, and the amplitude of each one's echo in metres."""
    rng = seeded("scatterers")
    boxes = np.concatenate([rng.choice(piece, SCATTERERS_A_PIECE) for piece in room.furniture])
    points = boxes[:, 0] + rng.random((len(boxes), 3)) * (boxes[:, 1] - boxes[:, 0])
    return points, rng.normal(0, np.sqrt(SCATTERER_M2 / (4 * np.pi)), len(points))
