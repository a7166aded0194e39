"""A 2D laser scanner's ranges as points, and back."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.errors import InputError
from csi2pc_model.truth.clouds import MAX_CLOUD_POINTS
from csi2pc_model.truth.scan import Points

FINEST_STEP, COARSEST_STEP = np.radians(0.01), np.radians(6)  # between a scanner's beams


class Beams(NamedTuple):
    """The fields of a sensor_msgs/LaserScan that place its returns."""

    angle_min: float
    angle_increment: float
    ranges: NDArray[np.float32]  # infinite where a beam met nothing


def laser_points(message: Any) -> Points:
    """The returns of a sensor_msgs/LaserScan, at z = 0. Ranges outside the scanner's stated limits are misses."""
    ranges = np.asarray(message.ranges, np.float64)
    if len(ranges) > MAX_CLOUD_POINTS:
        raise InputError("laser scan", f"over the limit of {MAX_CLOUD_POINTS:,} points")
    all_one_way = len(ranges) > 1 and not message.angle_increment
    if all_one_way or not np.isfinite(message.angle_min + message.angle_increment):
        raise InputError("laser scan", "its angles are not set")
    longest = message.range_max or np.inf  # some drivers leave it at 0, and some report a miss as exactly this
    hits = np.flatnonzero((ranges > 0) & (ranges >= message.range_min) & (ranges < longest))
    angles = message.angle_min + message.angle_increment * hits
    directions = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(hits))])
    return (ranges[hits, None] * directions).astype(np.float32)


def laser_beams(points: Points) -> Beams:
    """Undo `laser_points`. The angles between the returns show the step between beams."""
    if not len(points):
        return Beams(0.0, COARSEST_STEP, np.empty(0, np.float32))
    x, y = points[:, :2].astype(np.float64).T
    angles = np.arctan2(y, x)
    order = np.argsort(angles)
    angles = angles[order]
    gaps = np.diff(angles, append=angles[0] + 2 * np.pi)
    seam = _seam(gaps)
    order, gaps = np.roll(order, -seam - 1), np.roll(gaps, -seam - 1)[:-1]

    steps = np.rint(gaps / _step(gaps)).astype(int)
    beams = np.r_[0, np.cumsum(steps)]
    ranges = np.full(beams[-1] + 1, np.inf, np.float32)
    ranges[beams] = np.hypot(x, y)[order]
    increment = gaps.sum() / beams[-1] if beams[-1] else COARSEST_STEP
    return Beams(float(np.arctan2(y[order[0]], x[order[0]])), float(increment), ranges)


def _step(gaps: NDArray[np.float64]) -> float:
    """The angle between neighbouring beams: the usual one of the small gaps between returns."""
    small = gaps[(gaps > FINEST_STEP) & (gaps < COARSEST_STEP)]
    return float(np.quantile(small, 0.25, method="lower")) if len(small) else FINEST_STEP


def _seam(gaps: NDArray[np.float64]) -> int:
    """Where the sweep begins. Only its last and first beams need not be a whole number of steps apart."""
    steps = gaps / _step(gaps)
    return int(np.argmax(abs(steps - np.rint(steps))))
