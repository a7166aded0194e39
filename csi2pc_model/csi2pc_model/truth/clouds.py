"""From a sensor's cloud to ground truth: real returns only, in the output frame, cropped and thinned."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.errors import InputError
from csi2pc_model.truth.scan import Points

MAX_CLOUD_POINTS = 10_000_000
MAX_RANGE_M = 1000.0
TRUTH_POINTS = 4096

Box = tuple[float, float, float, float, float, float]  # least x, y, z, then greatest x, y, z

_FLOATS = {7: "f4", 8: "f8"}  # PointField.FLOAT32 and FLOAT64


def cloud_points(message: Any) -> NDArray[np.floating]:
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
    strides = (max(message.row_step, width * step), step)  # some drivers leave row_step at 0
    columns = np.empty((3, height, width), np.float32)
    for column, field in zip(columns, (fields[name] for name in "xyz"), strict=True):
        kind = np.dtype(order + _FLOATS[field.datatype])
        if field.offset + kind.itemsize > step or (height - 1) * strides[0] + width * step > len(message.data):
            raise InputError("cloud", "less data than its header describes")
        with np.errstate(over="ignore", invalid="ignore"):
            column[:] = np.ndarray((height, width), kind, message.data, field.offset, strides)
    return columns.reshape(3, -1).T


def ground_truth(
    points: NDArray[np.floating], crop: Box | None = None, matrix: NDArray[np.floating] | None = None
) -> Points:
    """Drop the misses (zeros and NaN), move by the 4 x 4 `matrix`, crop, and thin to TRUTH_POINTS.

    `points` are in the sensor's frame, where a miss is still at the origin. Doing it again changes nothing.
    """
    sizes = abs(points)
    if not (sizes.min(initial=1) > 0 and sizes.max(initial=0) < MAX_RANGE_M):
        reach = np.maximum(np.maximum(sizes[:, 0], sizes[:, 1]), sizes[:, 2])
        points = points[np.flatnonzero((reach > 0) & (reach < MAX_RANGE_M))]
    points = np.asarray(points, np.float32)
    if matrix is not None:
        points = (points @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32)
    if crop is not None:
        points = points[((points >= crop[:3]) & (points <= crop[3:])).all(axis=1)]
    if len(points) > TRUTH_POINTS:
        # Seeded by the scan: the same scan thins alike everywhere, and many scans together still fill the room.
        rng = np.random.default_rng([len(points), *np.round(abs(points[0]) * 1000).astype(int).tolist()])
        points = points[np.sort(rng.choice(len(points), TRUTH_POINTS, replace=False))]
    return np.ascontiguousarray(points)
