"""The ROS message types that can teach, and how each becomes an observation.

Everything here works on rclpy's messages and on rosbags' alike, so that the nodes and the bag reader agree.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from csi2pc_model.errors import InputError
from csi2pc_model.truth.clouds import Box, cloud_points, inside, livox_points, real_returns
from csi2pc_model.truth.laser import laser_points
from csi2pc_model.truth.positions import moved_places, point_places, pose_array_places, pose_places
from csi2pc_model.truth.scan import Matrix, Observation, Points, Positions, Scan
from csi2pc_model.truth.transforms import moved

Teacher = Literal["cloud", "laser", "positions", ""]

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
LASER_TYPE = "sensor_msgs/msg/LaserScan"
POSES_TYPE = "geometry_msgs/msg/PoseArray"
# Of Livox's current driver, its earlier ROS 2 driver, and bags converted from its ROS 1 driver.
LIVOX_TYPES = ("livox_ros_driver2/msg/CustomMsg", "livox_interfaces/msg/CustomMsg", "livox_ros_driver/msg/CustomMsg")

# Topics of RViz and Nav2 that have a teacher's type and say nothing of people.
NOT_TRUTH = ("/goal_pose", "/clicked_point", "/particlecloud", "/move_base_simple/goal")
ROAMING_M = 0.7  # a standard deviation that changes of posture seldom give a height


class Parser(NamedTuple):
    teacher: Teacher
    points: Callable[[Any], Points]


PARSERS = {
    CLOUD_TYPE: Parser("cloud", cloud_points),
    **dict.fromkeys(LIVOX_TYPES, Parser("cloud", livox_points)),
    LASER_TYPE: Parser("laser", laser_points),
    POSES_TYPE: Parser("positions", pose_array_places),
    "geometry_msgs/msg/PoseStamped": Parser("positions", pose_places),
    "geometry_msgs/msg/PointStamped": Parser("positions", point_places),
}


def may_teach(topic: str, kind: str) -> bool:
    """Whether a topic of that type counts as truth without being named. Our own predictions never do."""
    return kind in PARSERS and "/csi2pc/" not in topic and not topic.endswith(NOT_TRUTH)


def observe(kind: str, message: Any, stamp_ns: int) -> Observation:
    """What a message of that type saw, in its own frame. InputError says why the message is of no use."""
    teacher, points_of = PARSERS[kind]
    if teacher == "positions":
        return Positions(stamp_ns, points_of(message))
    return Scan(stamp_ns, real_returns(points_of(message)), pose=np.eye(4), planar=teacher == "laser")


def in_frame(observation: Observation, matrix: Matrix, crop: Box | None = None) -> Observation:
    """An observation from `observe`, moved by `matrix` and then cropped."""
    if isinstance(observation, Scan):
        return observation._replace(points=inside(moved(observation.points, matrix), crop), pose=matrix)
    return observation._replace(places=inside(moved_places(observation.places, matrix), crop))


def with_z_up(observations: Iterable[Observation], to_level: Matrix | None, subject: object) -> Iterator[Observation]:
    """The same observations. InputError after the last if they are positions that roam along z, and not along y.

    Motion capture often has y up. Unlike a cloud, positions show no floor to level by.
    """
    count, total, squares = 0, np.zeros(3), np.zeros(3)
    for observation in observations:
        if isinstance(observation, Positions):
            places = observation.places if to_level is None else moved(observation.places, to_level)
            places = places[~np.isnan(places[:, 2])].astype(np.float64)
            count += len(places)
            total += places.sum(axis=0)
            squares += (places**2).sum(axis=0)
        yield observation
    _, y_variance, z_variance = squares / max(count, 1) - (total / max(count, 1)) ** 2
    if z_variance > ROAMING_M**2 and z_variance > 4 * y_variance:
        advice = "set the tracker's up axis to z, or record a static transform from a frame with z up"
        raise InputError(subject, f"has people who roam along z, so y seems to be up; {advice}")
