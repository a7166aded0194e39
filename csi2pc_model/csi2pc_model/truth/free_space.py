"""The room as a moving sensor sees it: whatever no beam has passed through.

From a robot, most of the room is out of view most of the time, so how often a place is hit says little.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter

from csi2pc_model.truth.occupancy import hits_by_voxel
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.voxels import Mask, VoxelSet, voxel_keys

VOXEL_M = 0.06
ROWS, COLUMNS = 91, 180  # of a range image, two degrees apart
BEYOND_M = 0.2  # a beam must end this far behind a place, which allows for errors of the pose
LEAST_PASSES = 2
PASSES_PER_HIT = 0.25  # a thin leg of a chair is sometimes missed


def _pixels(offsets: Points) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
    """Each offset's pixel in a range image, and its range."""
    x, y, z = offsets.T
    level = np.hypot(x, y)
    row = np.rint((np.arctan2(z, level) / np.pi + 0.5) * (ROWS - 1)).astype(np.intp)
    column = np.rint(np.arctan2(y, x) / (2 * np.pi) * COLUMNS).astype(np.intp) % COLUMNS
    return row * COLUMNS + column, np.hypot(level, z)


def _clear_ranges(offsets: Points) -> NDArray[np.float32]:
    """How far each pixel is known to be empty: to the nearest return in or around it, if it has one of its own."""
    pixels, ranges = _pixels(offsets)
    image = np.full(ROWS * COLUMNS, np.inf, np.float32)
    np.minimum.at(image, pixels, ranges)
    nearest = minimum_filter(image.reshape(ROWS, COLUMNS), 3, mode="wrap").ravel()
    return np.where(np.isfinite(image), nearest, 0)


class FreeSpace:
    def __init__(self, clouds: Sequence[Points], origins: Sequence[Points]) -> None:
        """`origins` say where the sensor was for each of at most 64 clouds."""
        self._origins = np.array(origins, np.float32)
        self._clear = [_clear_ranges(cloud - origin) for cloud, origin in zip(clouds, self._origins, strict=True)]
        points = np.concatenate(clouds)
        keys, first = np.unique(voxel_keys(points, VOXEL_M), return_index=True)
        hits = np.bitwise_count(hits_by_voxel(clouds, VOXEL_M).dilated(np.bitwise_or).at(keys))
        passes = self._passes(points[first])
        # One or two hits that nothing contradicts may be of someone in a corner, so they claim no voxel.
        solid = (hits > LEAST_PASSES) & (passes < PASSES_PER_HIT * hits)
        self._solid = VoxelSet(VOXEL_M)
        self._solid.add(points[first[solid]])

    def fixed(self, points: Points) -> Mask:
        return self._solid.holds(points)

    def seen_empty(self, points: Points) -> Mask:
        """Which points are where beams have passed at other times."""
        return self._passes(points) >= LEAST_PASSES

    def _passes(self, points: Points) -> NDArray[np.intp]:
        passes = np.zeros(len(points), np.intp)
        for origin, clear in zip(self._origins, self._clear, strict=True):
            pixels, ranges = _pixels(points - origin)
            passes += ranges + BEYOND_M < clear[pixels]
        return passes
