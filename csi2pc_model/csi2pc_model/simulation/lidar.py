"""A ray-cast LiDAR. Boxes and ellipsoids are hit in closed form, so nothing is meshed."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.simulation.body import Parts
from csi2pc_model.simulation.room import Array, Room
from csi2pc_model.truth.scan import Points

ROWS, COLUMNS = 128, 256  # 0.7 degrees apart, over 90 degrees up and down and the 180 degrees ahead
RANGE_NOISE_M = 0.008
CROP_HEIGHT_M = 2.0  # of the room's returns
ROOM_POINTS, PEOPLE_POINTS = 1900, 600


def beam_directions() -> Array:
    up = np.radians(np.linspace(-45, 45, ROWS))[:, None]
    around = np.radians(np.linspace(-89.65, 89.65, COLUMNS))
    directions = np.broadcast_arrays(np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up))
    return np.stack(directions, axis=-1).reshape(-1, 3).astype(np.float32)


BEAMS = beam_directions()


@lru_cache(maxsize=16)
def room_ranges(room: Room) -> tuple[Array, NDArray[np.bool_]]:
    """How far each beam goes with nobody there, and whether it ends on furniture."""
    inverse = np.ascontiguousarray(1 / BEAMS.T)

    def crossings(box: Array) -> tuple[Array, Array]:
        low, high = (box - room.lidar).astype(np.float32)[..., None] * inverse
        return np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)

    _, walls = crossings(np.array([np.zeros(3), room.size]))
    ranges = walls
    for box in np.concatenate(room.furniture):
        enters, leaves = crossings(box)
        ranges = np.where((enters > 0) & (enters < leaves), np.minimum(enters, ranges), ranges)
    return ranges, ranges < walls


@lru_cache(maxsize=16)
def room_beams(room: Room) -> NDArray[np.intp]:
    """The beams whose returns from the room are kept: one a voxel, with finer voxels on furniture."""
    ranges, on_furniture = room_ranges(room)
    points = room.lidar + BEAMS * ranges[:, None]
    beams = np.flatnonzero(points[:, 2] < CROP_HEIGHT_M)
    scaled = points[beams] * np.where(on_furniture[beams, None], 2, 1)
    voxel_m = 0.18
    while True:
        cells, within = np.divmod(scaled / voxel_m + 0.5, 1)
        central_first = np.argsort(((within - 0.5) ** 2).sum(axis=1))
        keys = cells @ (2e6, 2e3, 2) + on_furniture[beams]
        kept = central_first[np.unique(keys[central_first], return_index=True)[1]]
        if len(kept) <= ROOM_POINTS:
            return np.sort(beams[kept])
        voxel_m *= 1.01 * np.sqrt(len(kept) / ROOM_POINTS)


def body_ranges(centres: Array, axes: Array) -> tuple[NDArray[np.intp], Array]:
    """The beams aimed near one body's ellipsoids, and how far each goes before it hits one; inf if it does not."""
    middle = centres.mean(axis=0)
    radius = (np.linalg.norm(centres - middle, axis=1) + np.linalg.norm(axes, axis=1).max(axis=1)).max()
    tangent_squared = middle @ middle - radius**2
    near = np.flatnonzero(BEAMS @ middle > (np.sqrt(tangent_squared) if tangent_squared > 0 else -np.inf))

    # In its own frame each part is a unit sphere, where |range * beam - centre| = 1.
    to_sphere = np.linalg.inv(axes)
    beams, centre = to_sphere @ BEAMS[near].T, to_sphere @ centres[..., None]
    a, b, c = (beams * beams).sum(axis=1), (centre.transpose(0, 2, 1) @ beams)[:, 0], (centre**2).sum(axis=1) - 1
    discriminant = b * b - a * c
    ranges = np.where((discriminant > 0) & (b > 0), (b - np.sqrt(np.abs(discriminant))) / a, np.inf)
    return near, ranges.min(axis=0)


def scan(room: Room, kept: NDArray[np.intp], people: list[Parts], moment: int, rng: np.random.Generator) -> Points:
    """One scan in the LiDAR's frame: the returns from people, and those of the `kept` beams from the room."""
    empty, _ = room_ranges(room)
    ranges = empty.copy()
    for centres, axes in people:
        near, hits = body_ranges(centres[moment] - room.lidar.astype(np.float32), axes[moment])
        ranges[near] = np.minimum(ranges[near], hits)
    on_people = np.flatnonzero(ranges < empty)
    if len(on_people) > PEOPLE_POINTS:
        on_people = rng.choice(on_people, PEOPLE_POINTS, replace=False)
    beams = np.sort(np.concatenate([on_people, kept[ranges[kept] == empty[kept]]]))
    measured = ranges[beams] + RANGE_NOISE_M * rng.standard_normal(len(beams), dtype=np.float32)
    return BEAMS[beams] * measured[:, None]
