"""The room as a fixed sensor sees it: the places where most scans have a return.

It needs neither the sensor's origin nor its pattern of beams.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.voxels import Mask, VoxelTable, distinct, voxel_keys

VOXEL_M = 0.05  # a return counts for the voxels around its own too, so the room is 5 to 10 cm thick
CELL_M = 0.4  # strays are counted in cells of this size
USUAL_SHARE = 0.5
EMPTY_SCANS = 3  # in a row, of those spread over the take
MOST_CHANGES = 4  # between empty and hit; more is noise
USUAL, FIXED = np.uint8(1), np.uint8(2)  # what is known of a voxel; a fixed one is usual too


def _bits(count: int) -> NDArray[np.uint64]:
    return np.uint64(1) << np.arange(count, dtype=np.uint64)


def hits_by_voxel(clouds: Sequence[Points], size_m: float) -> VoxelTable:
    """For each voxel, a word whose bit i says that cloud i has a point in it. There are at most 64 clouds."""
    keys = [distinct(voxel_keys(cloud, size_m)) for cloud in clouds]
    bits = np.repeat(_bits(len(clouds)), [len(part) for part in keys])
    return VoxelTable.gather(np.concatenate(keys), bits, np.bitwise_or)


def count_hits(words: NDArray[np.uint64], start: int, count: int) -> NDArray[np.uint8]:
    """How many of `count` clouds, from number `start` on, are in each word."""
    return np.bitwise_count(words & np.uint64(((1 << count) - 1) << start))


def surface_points(clouds: Sequence[Points]) -> Points:
    """The mean of each voxel's points, which averages their noise.

    A voxel with far fewer points than its neighbour is left out: it holds the tail of the noise, or a passing foot.
    """
    keys_of_clouds = [voxel_keys(cloud, VOXEL_M) for cloud in clouds]
    keys = distinct(np.concatenate(keys_of_clouds))
    counts, sums = np.zeros(len(keys), np.intp), np.zeros((3, len(keys)))
    for cloud, its_keys in zip(clouds, keys_of_clouds, strict=True):
        voxel = np.searchsorted(keys, its_keys)
        counts += np.bincount(voxel, minlength=len(keys))
        sums += [np.bincount(voxel, column, len(keys)) for column in cloud.T]
    means = np.ascontiguousarray((sums / counts).T)
    most_nearby = VoxelTable(keys, counts).dilated(np.maximum).at(keys)
    return means[counts >= most_nearby / 4].astype(np.float32)


class Occupancy:
    def __init__(self, clouds: Sequence[Points], spread: int, first: int) -> None:
        """`clouds` are `spread` from the whole take, then `first` from its start, then the rest from its end."""
        keys, words = hits_by_voxel(clouds, VOXEL_M).dilated(np.bitwise_or)
        usual = count_hits(words, 0, spread) >= USUAL_SHARE * spread
        lasting = _lasting(words[usual], len(clouds), spread, first)
        self._usual = VoxelTable(keys[usual], np.where(lasting, FIXED, USUAL))
        self._strays = _stray_allowance([cloud[~self.usual(cloud)] for cloud in clouds], spread, first)

    def usual(self, points: Points) -> Mask:
        """Which points are where most scans have one."""
        return self._usual.at(voxel_keys(points, VOXEL_M)) >= USUAL

    def fixed(self, points: Points) -> Mask:
        """Which points are usual, and never missing for long."""
        return self._usual.at(voxel_keys(points, VOXEL_M)) == FIXED

    def crowded(self, points: Points) -> Mask:
        """Which of a scan's points off the room are more, in their cell, than the sensor's strays explain."""
        cells, cell, counts = np.unique(voxel_keys(points, CELL_M), return_inverse=True, return_counts=True)
        return (counts > self._strays.at(cells))[cell]


def _lasting(words: NDArray[np.uint64], total: int, spread: int, first: int) -> Mask:
    """Which voxels are never empty for long. The others may hold someone who lies there for most of the take."""
    at_start = count_hits(words, spread, first) > 0
    at_end = count_hits(words, spread + first, total - spread - first) > 0
    long_empty = np.zeros(len(words), bool)
    for start in range(spread - EMPTY_SCANS + 1):
        long_empty |= count_hits(words, start, EMPTY_SCANS) == 0
    flickers = count_hits(words ^ (words >> np.uint64(1)), 0, spread - 1) > MOST_CHANGES
    return at_start & at_end & (flickers | ~long_empty)


def _stray_allowance(unusual: Sequence[Points], spread: int, first: int) -> VoxelTable:
    """How many points off the usual room each cell may hold with nobody there.

    Far walls under a pattern that never repeats, edges with mixed returns and noisy depths give a few in most scans,
    each time elsewhere. A person gives many, in few scans.
    """
    keys = [voxel_keys(cloud, CELL_M) for cloud in unusual]
    cells = np.unique(np.concatenate(keys))
    counts = np.array([np.bincount(np.searchsorted(cells, part), minlength=len(cells)) for part in keys])
    typical = np.median(counts[:spread], axis=0)
    words = np.bitwise_or.reduce((counts > 0) * _bits(len(keys))[:, None], axis=0)
    chosen = (typical > 0) & _lasting(words, len(keys), spread, first)
    return VoxelTable(cells[chosen], (typical + 3 + 4 * np.sqrt(typical))[chosen])
