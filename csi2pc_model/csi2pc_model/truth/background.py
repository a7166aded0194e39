"""Tells the fixed room from the people in it, by LiDAR alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from csi2pc_model.truth.scan import Points

OFF_THE_ROOM_M = 0.10
VOTING_SCANS = 60
ROOM_VOXEL_M = 0.02
BODY_GAP_M = 0.35  # parts of one body are nearer than this, seen from above
BODY_POINTS = 12
BODY_HEIGHT_M = 0.3
STANDING_HEIGHT_M = 1.2
REACH_M = 0.5


def _voxels(points: NDArray[np.floating], size_m: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first point of each occupied voxel, and each point's voxel."""
    cells = np.floor(points / size_m).astype(np.int64)
    _, first, voxel = np.unique(cells @ 2 ** (21 * np.arange(points.shape[1])), True, True)
    return first, voxel


def fixed_room(scans: Sequence[Points]) -> Points:
    """The surfaces that most scans agree on. Someone who is on one spot in most of them becomes part of it."""
    scans = [scan for scan in scans if len(scan)]
    if not scans:
        return np.empty((0, 3), np.float32)
    voters = [scans[i] for i in np.unique(np.linspace(0, len(scans) - 1, VOTING_SCANS).astype(int))]
    candidates = np.concatenate(voters[::5])
    candidates = candidates[_voxels(candidates, ROOM_VOXEL_M)[0]]
    nearest = np.stack([scan[KDTree(scan).query(candidates)[1]] for scan in voters])  # (scan, candidate, xyz)
    # Moving each candidate to the middle of its neighbours averages range noise, and drops feet onto the floor.
    middle = np.median(nearest, axis=0)
    agreed = np.median(np.linalg.norm(nearest - middle, axis=2), axis=0) < OFF_THE_ROOM_M
    near = np.linalg.norm(middle - candidates, axis=1) < OFF_THE_ROOM_M
    room = middle[agreed & near]
    return room[_voxels(room, ROOM_VOXEL_M)[0]].astype(np.float32)


class Background:
    def __init__(self, points: Points) -> None:
        self._tree = KDTree(points)

    def moving(self, cloud: Points) -> NDArray[np.bool_]:
        """Which points are no part of the fixed room."""
        return np.isinf(self._tree.query(cloud, distance_upper_bound=OFF_THE_ROOM_M)[0])


def find_bodies(moving: Points) -> list[Points]:
    """The clusters that are large enough to be a person, the largest first."""
    if len(moving) < BODY_POINTS:
        return []
    first, cell = _voxels(moving[:, :2], BODY_GAP_M / 4)
    links = KDTree(moving[first, :2]).query_pairs(BODY_GAP_M, output_type="ndarray")
    count, cluster = connected_components(coo_array((np.ones(len(links)), links.T), (len(first),) * 2), directed=False)
    bodies = [moving[cluster[cell] == index] for index in range(count)]
    tall = [body for body in bodies if len(body) >= BODY_POINTS and np.ptp(body[:, 2]) >= BODY_HEIGHT_M]
    return sorted(tall, key=len, reverse=True)


def join(clouds: Sequence[Points]) -> Points:
    return np.concatenate([np.empty((0, 3), np.float32), *clouds])


def centres_of(bodies: Sequence[Points]) -> Points:
    return join([np.median(body, axis=0, keepdims=True) for body in bodies])


def find_people(moving: Points) -> Points:
    """The centre of each body."""
    return centres_of(find_bodies(moving))


def with_furniture(surfaces: Points, scans: Sequence[Points]) -> Background:
    """The usual surfaces, and furniture that stands elsewhere in these scans of one recording.

    What is tall, stirs, or comes and goes is someone on one spot.
    """

    def near(points: Points, place: Points) -> NDArray[np.bool_]:
        return np.linalg.norm(points[:, :2] - place[:2], axis=1) < REACH_M

    usual, steady = Background(surfaces), fixed_room(scans)
    changes = [scan[usual.moving(scan)] for scan in scans]
    new, still = steady[usual.moving(steady)], Background(steady)
    for place in find_people(new):
        columns = [change[near(change, place)] for change in changes]
        tall = np.median([np.ptp(c[:, 2]) if len(c) else 0 for c in columns]) >= STANDING_HEIGHT_M
        stirs = np.median([still.moving(column).sum() for column in columns]) >= BODY_POINTS
        if tall or stirs or sum(not len(column) for column in columns) > 1:  # a passer-by can hide a chair once
            new = new[~near(new, place)]
    return Background(np.concatenate([surfaces, new]))
