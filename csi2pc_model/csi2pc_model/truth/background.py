"""Compares single clouds, such as predicted ones, with a room that is known."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.voxels import near, one_per_voxel

OFF_THE_ROOM_M = 0.10
PATCH_M = 0.25
SAME_ROOM_SHARE = 0.7
PLANE_PATCHES = 8  # around a point, to which a plane is fitted
ON_PLANE_M = 0.05
WIDEST_GAP_M = 0.8  # between a LiDAR's beams on a surface
BODY_GAP_M = 0.35  # parts of one body are nearer than this, seen from above
BODY_POINTS = 12
BODY_HEIGHT_M = 0.3


class Background:
    def __init__(self, points: Points, fill_gaps: bool = False) -> None:
        """With `fill_gaps`, a flat surface also reaches across the gaps between a LiDAR's beams."""
        self._tree = KDTree(points)
        self._patches = KDTree(one_per_voxel(points, PATCH_M)) if fill_gaps else None

    def moving(self, cloud: Points) -> NDArray[np.bool_]:
        """Which points are no part of the fixed room."""
        off = np.isinf(self._tree.query(cloud, distance_upper_bound=OFF_THE_ROOM_M)[0])
        if self._patches is not None and self._patches.n >= PLANE_PATCHES:
            off[off] = ~_between_beams(cloud[off], self._patches)
        return off


def _between_beams(points: Points, patches: KDTree) -> NDArray[np.bool_]:
    """Which points lie in the plane of the room's patches around them."""
    between = np.isfinite(patches.query(points, distance_upper_bound=WIDEST_GAP_M / 2)[0])
    nearest = np.sort(patches.query(points[between], PLANE_PATCHES)[1].astype(np.int32))  # (point, patch)
    # Neighbouring points have the same patches around them, so each set of patches is fitted only once.
    as_bytes = nearest.view(f"V{PLANE_PATCHES * nearest.itemsize}").ravel()
    _, first, plane = np.unique(as_bytes, return_index=True, return_inverse=True)
    around = patches.data[nearest[first]]  # (plane, patch, xyz)
    middles = around.mean(axis=1)
    _, spreads, axes = np.linalg.svd((around - middles[:, None]) / np.sqrt(PLANE_PATCHES), full_matrices=False)
    flat = (spreads[:, 2] < ON_PLANE_M / 2) & (spreads[:, 1] > ON_PLANE_M)
    heights = np.vecdot(points[between] - middles[plane], axes[plane, 2])
    between[between] = flat[plane] & (abs(heights) < ON_PLANE_M)
    return between


def room_overlap(a: Points, b: Points) -> float:
    """The share of one fixed room that lies on the other, whichever way gives more.

    It goes by area and not by points, since what is near the LiDAR takes many points and hides much.
    """

    def share(points: Points, other: Points) -> float:
        return float(near(one_per_voxel(points, PATCH_M), other, 0.1).mean())

    return max(share(a, b), share(b, a)) if len(a) and len(b) else 0.0


def find_bodies(moving: Points) -> list[Points]:
    """The clusters that are large enough to be a person, the largest first."""
    if len(moving) < BODY_POINTS:
        return []
    column, row = np.floor(moving[:, :2] / (BODY_GAP_M / 4)).astype(np.int64).T  # of a grid on the floor
    _, first, cell = np.unique(column + (row << 21), return_index=True, return_inverse=True)
    links = KDTree(moving[first, :2]).query_pairs(BODY_GAP_M, output_type="ndarray")
    count, cluster = connected_components(coo_array((np.ones(len(links)), links.T), (len(first),) * 2), directed=False)
    bodies = [moving[cluster[cell] == index] for index in range(count)]
    tall = [body for body in bodies if len(body) >= BODY_POINTS and np.ptp(body[:, 2]) >= BODY_HEIGHT_M]
    return sorted(tall, key=len, reverse=True)


def join(clouds: Sequence[Points]) -> Points:
    return np.concatenate([np.empty((0, 3), np.float32), *clouds])
