"""People's places, from motion capture, a camera's tracker or a UWB tag."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.errors import InputError
from csi2pc_model.truth.clouds import MAX_RANGE_M
from csi2pc_model.truth.scan import Matrix, Points
from csi2pc_model.truth.transforms import moved

MAX_PEOPLE = 64


def pose_array_places(message: Any) -> Points:
    """One place for each pose of a geometry_msgs/PoseArray. An empty array means nobody."""
    return _places([pose.position for pose in message.poses])


def pose_places(message: Any) -> Points:
    """The one place of a geometry_msgs/PoseStamped."""
    return _tracked(message.pose.position)


def point_places(message: Any) -> Points:
    """The one place of a geometry_msgs/PointStamped."""
    return _tracked(message.point)


def _tracked(point: Any) -> Points:
    if point.x == point.y == point.z == 0:
        raise InputError("positions", "all zeros, as from a tracker that has lost its target")
    return _places([point])


def _places(points: list[Any]) -> Points:
    return checked_places(np.array([(point.x, point.y, point.z) for point in points], np.float64).reshape(-1, 3))


def moved_places(places: Points, matrix: Matrix) -> Points:
    """A height that is not known stays so."""
    new_places = moved(np.nan_to_num(places), matrix)
    new_places[np.isnan(places[:, 2]), 2] = np.nan
    return new_places


def checked_places(places: NDArray[np.float64]) -> Points:
    """A tracker that knows no height leaves z at exactly 0, which becomes NaN."""
    if len(places) > MAX_PEOPLE:
        raise InputError("positions", f"over the limit of {MAX_PEOPLE} people")
    if not np.isfinite(places[:, :2]).all() or (abs(places) > MAX_RANGE_M).any():
        raise InputError("positions", f"a place is not a number, or is over {MAX_RANGE_M:.0f} m from the origin")
    kept = places.astype(np.float32)
    kept[kept[:, 2] == 0, 2] = np.nan
    return kept
