"""The points of a LiDAR's or a depth camera's message."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.errors import InputError
from csi2pc_model.truth.scan import Points

MAX_CLOUD_POINTS = 10_000_000
MAX_RANGE_M = 1000.0

Box = tuple[float, float, float, float, float, float]  # least x, y, z, then greatest x, y, z

_FLOATS = {7: "f4", 8: "f8"}  # PointField.FLOAT32 and FLOAT64


def cloud_points(message: Any) -> Points:
    """Every x, y, z of a sensor_msgs/PointCloud2, whatever else its points hold and however they are padded."""
    height, width, step = message.height, message.width, message.point_step
    if height * width > MAX_CLOUD_POINTS:
        raise InputError("cloud", f"over the limit of {MAX_CLOUD_POINTS:,} points")
    if not height * width:
        return np.empty((0, 3), np.float32)
    fields = {field.name: field for field in message.fields if field.datatype in _FLOATS}
    if not fields.keys() >= set("xyz"):
        raise InputError("cloud", "no floating-point fields x, y and z")
    order = ">" if message.is_bigendian else "<"
    row_step = max(message.row_step, width * step)  # some drivers leave it at 0
    needed_bytes = (height - 1) * row_step + width * step
    columns = np.empty((3, height, width), np.float32)
    for column, name in zip(columns, "xyz", strict=True):
        field = fields[name]
        kind = np.dtype(order + _FLOATS[field.datatype])
        if field.offset + kind.itemsize > step or needed_bytes > len(message.data):
            raise InputError("cloud", "less data than its header describes")
        with np.errstate(over="ignore", invalid="ignore"):
            column[:] = np.ndarray((height, width), kind, message.data, field.offset, (row_step, step))
    return columns.reshape(3, -1).T


def livox_points(message: Any) -> Points:
    """Every x, y, z of a Livox CustomMsg that has been made into objects. Its serialised form reads far faster."""
    return np.array([(point.x, point.y, point.z) for point in message.points], np.float32).reshape(-1, 3)


def real_returns(points: NDArray[np.floating]) -> Points:
    """Drop the misses: NaN, absurd ranges, and zeros. `points` are in the sensor's frame, where a miss is at 0."""
    sizes = abs(points)
    if not (sizes.min(initial=1) > 0 and sizes.max(initial=0) < MAX_RANGE_M):
        reach = np.maximum(np.maximum(sizes[:, 0], sizes[:, 1]), sizes[:, 2])  # several times faster than max(axis=1)
        points = points[np.flatnonzero((reach > 0) & (reach < MAX_RANGE_M))]
    return np.ascontiguousarray(points, np.float32)


def inside(points: Points, crop: Box | None) -> Points:
    """The points in the box. A height of NaN counts as inside."""
    if crop is None:
        return points
    return points[~((points < crop[:3]) | (points > crop[3:])).any(axis=1)]
