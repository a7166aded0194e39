"""From the project's types to ROS messages, with no ROS. A node can publish the serialised form as it is."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from csi2pc_model.csi.packet import Packet
from csi2pc_model.recordings.bag_format import (
    CSI_TYPE,
    LASER_TOPIC,
    LIDAR_TOPIC,
    MOVING_TF_TOPIC,
    PEOPLE_TOPIC,
    SENSOR_FRAME,
    TF_TYPE,
    typestore,
)
from csi2pc_model.truth.clouds import MAX_RANGE_M
from csi2pc_model.truth.laser import laser_beams
from csi2pc_model.truth.scan import Observation, Points, Positions
from csi2pc_model.truth.teachers import CLOUD_TYPE, LASER_TYPE, POSES_TYPE
from csi2pc_model.truth.transforms import Transform, moved

_FLOAT32 = 7  # in PointField


def serialised(message: Any) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


def observation_messages(observation: Observation, frame_id: str) -> list[tuple[str, Any]]:
    """The messages that carry an observation in the frame `frame_id`, each with its topic in our bags.

    A scan goes out as its sensor saw it. Where the sensor is not at the frame's origin, its pose goes first, on /tf.
    """
    stamp_ns = observation.stamp_ns
    if isinstance(observation, Positions):
        return [(PEOPLE_TOPIC, _poses_message(header_message(stamp_ns, frame_id), observation.places))]
    messages, points = [], observation.points
    if observation.pose is not None and not np.array_equal(observation.pose, np.eye(4)):
        pose = Transform.from_matrix(frame_id, SENSOR_FRAME, observation.pose)
        messages.append((MOVING_TF_TOPIC, tf_message(stamp_ns, [pose])))
        points, frame_id = moved(points, np.linalg.inv(observation.pose).astype(np.float64)), SENSOR_FRAME
    header = header_message(stamp_ns, frame_id)
    if observation.planar:
        return [*messages, (LASER_TOPIC, _laser_message(header, points))]
    return [*messages, (LIDAR_TOPIC, cloud_message(header, points))]


def header_message(stamp_ns: int, frame_id: str) -> Any:
    seconds, nanoseconds = divmod(int(stamp_ns), 10**9)
    return _new("std_msgs/msg/Header")(_new("builtin_interfaces/msg/Time")(seconds, nanoseconds), frame_id)


def csi_message(packet: Packet) -> Any:
    return _new(CSI_TYPE)(
        header=header_message(packet.stamp_ns, packet.receiver),
        transmitter=packet.transmitter,
        centre_hz=packet.centre_hz,
        bandwidth_hz=packet.bandwidth_hz,
        tones=np.ascontiguousarray(packet.tones, np.int16),
        receive_count=packet.values.shape[0],
        transmit_count=packet.values.shape[1],
        rssi_dbm=packet.rssi_dbm,
        device_time_ns=packet.device_time_ns,
        values=np.ascontiguousarray(packet.values, np.complex64).view(np.float32).ravel(),
        simulated=packet.simulated,
    )


def cloud_message(header: Any, points: Points) -> Any:
    field = _new("sensor_msgs/msg/PointField")
    return _new(CLOUD_TYPE)(
        header=header,
        height=1,
        width=len(points),
        fields=[field(name, 4 * index, _FLOAT32, 1) for index, name in enumerate("xyz")],
        is_bigendian=False,
        point_step=12,
        row_step=12 * len(points),
        data=np.ascontiguousarray(points, "<f4").ravel().view(np.uint8),
        is_dense=True,
    )


def tf_message(stamp_ns: int, transforms: Iterable[Transform]) -> Any:
    links = []
    for parent, child, translation, rotation in transforms:
        pose = _geometry("Transform")(_geometry("Vector3")(*translation), _geometry("Quaternion")(*rotation))
        links.append(_geometry("TransformStamped")(header_message(stamp_ns, parent), child, pose))
    return _new(TF_TYPE)(links)


def _laser_message(header: Any, points: Points) -> Any:
    angle_min, angle_increment, ranges = laser_beams(points)
    return _new(LASER_TYPE)(
        header=header,
        angle_min=angle_min,
        angle_max=angle_min + angle_increment * max(len(ranges) - 1, 0),
        angle_increment=angle_increment,
        time_increment=0.0,
        scan_time=0.0,
        range_min=0.0,
        range_max=MAX_RANGE_M,
        ranges=ranges,
        intensities=np.empty(0, np.float32),
    )


def _poses_message(header: Any, places: Points) -> Any:
    """An unknown height is written as 0, as trackers write it."""
    upright = _geometry("Quaternion")(0.0, 0.0, 0.0, 1.0)
    poses = [_geometry("Pose")(_geometry("Point")(*place), upright) for place in np.nan_to_num(places).tolist()]
    return _new(POSES_TYPE)(header, poses)


def _new(kind: str) -> Any:
    return typestore().types[kind]


def _geometry(name: str) -> Any:
    return _new(f"geometry_msgs/msg/{name}")
