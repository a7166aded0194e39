"""How far beams go. Boxes and ellipsoids are hit in closed form, so nothing is meshed.

Beams are unit vectors (beam, xyz) that leave one origin. A beam that hits nothing has an infinite range.
"""

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.simulation.room import DOOR_HEIGHT_M, DOOR_WIDTH_M, Array, Room


def reciprocals(beams: Array) -> Array:
    """One over each component, as (xyz, beam)."""
    with np.errstate(divide="ignore"):
        return np.ascontiguousarray(1 / beams.T)


def crossings(box: Array, inverse: Array) -> tuple[Array, Array]:
    """Where beams from (0, 0, 0), given by their `reciprocals`, enter and leave a box. This is the slab method."""
    low, high = box.astype(np.float32)[..., None] * inverse
    return np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)


def wall_ranges(room: Room, origin: Array, beams: Array) -> Array:
    """To the walls, floor and ceiling from inside the room, or to those of the hall through an open door."""
    _, ranges = crossings(np.array([np.zeros(3), room.size]) - origin, reciprocals(beams))
    if room.open_door:
        x, y, z = (origin + beams * ranges[:, None]).T
        through = (np.abs(y - room.door[1]) < 1e-4) & (np.abs(x - room.door[0]) < DOOR_WIDTH_M / 2)
        through &= z < DOOR_HEIGHT_M
        _, ranges[through] = crossings(room.hall - origin, reciprocals(beams[through]))
    return ranges


def box_ranges(boxes: Array, origin: Array, beams: Array) -> Array:
    """To the nearest of some boxes (box, low and high corner, xyz), from outside them."""
    inverse = reciprocals(beams)
    ranges = np.full(len(beams), np.inf, np.float32)
    for box in boxes:
        enters, leaves = crossings(box - origin, inverse)
        ranges = np.where((enters > 0) & (enters < leaves), np.minimum(enters, ranges), ranges)
    return ranges


def furniture_ranges(pieces: tuple[Array, ...], origin: Array, beams: Array) -> Array:
    """To the nearest piece of furniture. Only the beams that cross a piece's outline are tried on its boxes."""
    inverse = reciprocals(beams)
    ranges = np.full(len(beams), np.inf, np.float32)
    for boxes in pieces:
        outline = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
        enters, leaves = crossings(outline - origin, inverse)
        near = np.flatnonzero((leaves > 0) & (enters < leaves))
        ranges[near] = np.minimum(ranges[near], box_ranges(boxes, origin, beams[near]))
    return ranges


def body_ranges(centres: Array, axes: Array, beams: Array) -> tuple[NDArray[np.intp], Array]:
    """The beams from (0, 0, 0) that are aimed near one body's ellipsoids, and the range of each."""
    middle = centres.mean(axis=0)
    radius = (np.linalg.norm(centres - middle, axis=1) + np.linalg.norm(axes, axis=1).max(axis=1)).max()
    tangent_squared = middle @ middle - radius**2
    # A beam meets the sphere that holds the body if it passes inside the tangent. From within it, every beam does.
    tangent = np.sqrt(tangent_squared) if tangent_squared > 0 else -np.inf
    near = np.flatnonzero(beams @ middle > tangent)

    # In its own frame each part is a unit sphere, so |range * beam - centre| = 1: a quadratic in the range.
    to_sphere = np.linalg.inv(axes)
    stretched, centre = to_sphere @ beams[near].T, to_sphere @ centres[..., None]
    a = (stretched * stretched).sum(axis=1)
    b = (centre.transpose(0, 2, 1) @ stretched)[:, 0]
    c = (centre**2).sum(axis=1) - 1
    discriminant = b * b - a * c
    ranges = np.where((discriminant > 0) & (b > 0), (b - np.sqrt(np.abs(discriminant))) / a, np.inf)
    return near, ranges.min(axis=0)
