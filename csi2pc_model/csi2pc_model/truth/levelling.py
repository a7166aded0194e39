"""Finds the floor, and the rotation that puts z up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.truth.scan import Matrix, Points
from csi2pc_model.truth.voxels import one_per_voxel

Vector = NDArray[np.float64]

PATCH_M = 0.15
MOST_PATCHES = 1500
LEAST_PATCHES = 30  # under a square metre
PLANES = 8
TRIES = 800
ON_PLANE_M = 0.03
MOST_BEHIND = 0.04  # of the room: a shiny floor mirrors some of it
MOST_TILT = np.radians(70)  # without people to show it, a steeper plane is a wall
LEVEL_ENOUGH = np.radians(1.5)
LEAST_STANDING = 5


class Plane(NamedTuple):
    normal: Vector  # into the room
    offset: float

    def heights(self, points: Points) -> NDArray[np.floating]:
        return points @ self.normal.astype(np.float32) - self.offset


def find_floor(room: Points, bodies: Sequence[Points]) -> Plane | None:
    """The plane that people stand on. If they do not show it, the one that faces up by the frame's own axes."""
    planes = _bounding_planes(room)
    if not planes:
        return None
    up = _usual_up(room)
    likeliest = max(planes, key=lambda plane: plane.normal @ up)
    stood_on = max(planes, key=lambda plane: _standing(bodies, plane))
    faces_up = likeliest.normal @ up > np.cos(MOST_TILT)
    # Someone who lies with their feet to a wall seems to stand on it, so the axes win wherever they can be right.
    if faces_up and _standing(bodies, likeliest):
        return likeliest
    if _standing(bodies, stood_on) >= LEAST_STANDING:
        return stood_on
    return likeliest if faces_up else None


def rotation_to_level(up: Vector) -> Matrix:
    """Turns `up` to z about the origin, and keeps the heading of x. It depends on nothing else, so takes agree."""
    matrix = np.eye(4)
    if up[2] < np.cos(LEVEL_ENOUGH):
        ahead = np.eye(3)[0 if abs(up[0]) < 0.95 else 2]
        left = np.cross(up, ahead)
        left /= np.linalg.norm(left)
        matrix[:3, :3] = np.cross(left, up), left, up
    return matrix


def _usual_up(room: Points) -> Vector:
    """z, or -y in a camera's optical frame, where everything is ahead along z."""
    ahead = room[:, 2] > 0.4 * np.hypot(room[:, 0], room[:, 1])
    return np.array([0.0, -1.0, 0.0] if ahead.all() else [0.0, 0.0, 1.0])


def _bounding_planes(room: Points) -> list[Plane]:
    """The large planes that have the room on one side: floor, ceiling and walls. They are found by RANSAC."""
    rng = np.random.default_rng(0)
    patches = rng.permutation(one_per_voxel(room, PATCH_M))[:MOST_PATCHES]
    unused, planes = patches, []
    for _ in range(PLANES):
        if len(unused) < LEAST_PATCHES:
            break
        a, b, c = unused[rng.integers(len(unused), size=(3, TRIES))]
        normals = np.cross(b - a, c - a)
        lengths = np.linalg.norm(normals, axis=1)
        normals, a = normals[lengths > 0.01] / lengths[lengths > 0.01, None], a[lengths > 0.01]
        on_plane = abs(normals @ unused.T - np.vecdot(normals, a)[:, None]) < ON_PLANE_M
        if on_plane.sum(axis=1).max(initial=0) < LEAST_PATCHES:
            break
        plane = _fitted(unused[on_plane[on_plane.sum(axis=1).argmax()]])
        for margin_m in ON_PLANE_M * np.array([2, 1, 1, 0.5, 0.5]):
            plane = _fitted(room[abs(plane.heights(room)) < margin_m])
        unused = unused[abs(plane.heights(unused)) > 2 * ON_PLANE_M]
        heights = plane.heights(patches)
        above, below = (heights > 0.15).mean(), (heights < -0.15).mean()
        if below <= MOST_BEHIND:
            planes.append(plane)
        if above <= MOST_BEHIND:
            planes.append(Plane(-plane.normal, -plane.offset))
    return planes


def _fitted(points: Points) -> Plane:
    middle = points.mean(axis=0, dtype=float)
    normal = np.linalg.eigh((points - middle).T @ (points - middle))[1][:, 0]
    return Plane(normal, float(normal @ middle))


def _standing(bodies: Sequence[Points], plane: Plane) -> int:
    """In how many places a body stands upright on the plane."""
    places = []
    for body in bodies:
        heights = plane.heights(body)
        across = body - heights[:, None] * plane.normal
        slender = heights.std() > 1.5 * np.linalg.norm(across.std(axis=0))
        if slender and -0.1 < heights.min() < 0.5 and 1.2 < heights.max() < 2.2:
            places.append(across.mean(axis=0))
    return len(one_per_voxel(np.array(places, np.float32).reshape(-1, 3), 0.5))
