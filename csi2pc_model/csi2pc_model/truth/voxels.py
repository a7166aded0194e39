"""Sets of voxels as sorted integer keys, which are quick to look up for a whole scan, and clusters of points."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from csi2pc_model.truth.scan import Points

Keys = NDArray[np.int64]
Mask = NDArray[np.bool_]

AXIS_STEPS = (1 << 42, 1 << 21, 1)  # what one voxel along x, y or z adds to a key


def voxel_keys(points: Points, size_m: float) -> Keys:
    """Each point's voxel. Voxels are centred on whole multiples of the size, so a floor at z = 0 is in one layer."""
    keys = np.zeros(len(points), np.int64)
    for axis, step in enumerate(AXIS_STEPS):
        keys += np.rint(points[:, axis] / size_m).astype(np.int64) * step
    return keys


def distinct(keys: Keys) -> Keys:
    """Ascending. On the many repeats of a scan, this is quicker than np.unique."""
    ascending = np.sort(keys)
    return ascending[_run_starts(ascending)]


def _run_starts(keys: Keys) -> NDArray[np.intp]:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.concatenate([[len(keys) > 0], keys[1:] != keys[:-1]]))


def one_per_voxel(points: Points, size_m: float) -> Points:
    if not len(points):
        return points
    keys = voxel_keys(points, size_m)
    order = np.argsort(keys)  # np.unique would use a stable sort, which is slower
    first = np.minimum.reduceat(order, _run_starts(keys[order]))
    return points.take(np.sort(first), axis=0)


def thinned(points: Points, most: int) -> Points:
    """At most that many of the points, chosen at random but alike on every call."""
    if len(points) <= most:
        return points
    return points[np.random.default_rng(0).choice(len(points), most, replace=False)]


def from_above(points: Points) -> Points:
    """The same points at z = 0."""
    return points * np.array([1, 1, 0], np.float32)


class VoxelTable(NamedTuple):
    """A value for each of some voxels. All others have zero."""

    keys: Keys  # ascending
    values: NDArray[Any]

    @classmethod
    def gather(cls, keys: Keys, values: NDArray[Any], combine: np.ufunc) -> "VoxelTable":
        """From keys in any order. The values of a key that comes more than once are combined."""
        if not len(keys):
            return cls(keys, values)
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = _run_starts(keys)
        return cls(keys[starts], combine.reduceat(values[order], starts))

    def at(self, keys: Keys) -> NDArray[Any]:
        if not (len(self.keys) and len(keys)):
            return np.zeros(len(keys), self.values.dtype)
        starts = _run_starts(keys)  # a dense scan has runs of points in one voxel, which need one search
        wanted = keys[starts]
        rows = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        return np.repeat(self.values[rows] * (self.keys[rows] == wanted), np.diff(starts, append=len(keys)))

    def dilated(self, combine: np.ufunc) -> "VoxelTable":
        """Each voxel's value combined with those of the 26 around it."""
        table = self
        for step in AXIS_STEPS:
            keys = np.concatenate([table.keys - step, table.keys, table.keys + step])
            table = VoxelTable.gather(keys, np.tile(table.values, 3), combine)
        return table


class VoxelSet:
    """The space around some points, which can grow."""

    def __init__(self, size_m: float) -> None:
        self._size_m = size_m
        self._table = VoxelTable(np.empty(0, np.int64), np.empty(0, bool))

    def add(self, points: Points) -> None:
        added = VoxelTable(voxel_keys(points, self._size_m), np.ones(len(points), bool)).dilated(np.logical_or)
        keys = np.union1d(self._table.keys, added.keys)
        self._table = VoxelTable(keys, np.ones(len(keys), bool))

    def holds(self, points: Points) -> Mask:
        return self._table.at(voxel_keys(points, self._size_m))


def clusters(points: Points, gap_m: float) -> list[Points]:
    """The groups of points that a gap parts from each other.

    Height counts half, since a LiDAR's beams are farther apart than the points along each.
    """
    if not len(points):
        return []
    squashed = points * np.array([1, 1, 0.5], np.float32)
    _, first, voxel = np.unique(voxel_keys(squashed, gap_m / 3), return_index=True, return_inverse=True)
    links = KDTree(squashed[first]).query_pairs(gap_m, output_type="ndarray")
    graph = coo_array((np.ones(len(links)), links.T), (len(first), len(first)))
    labels = connected_components(graph, directed=False)[1][voxel]
    return np.split(points[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels))[:-1])


def near(points: Points, others: Points, reach_m: float) -> Mask:
    """Which of the points have one of the others within reach."""
    return np.isfinite(KDTree(others).query(points, distance_upper_bound=reach_m)[0])
