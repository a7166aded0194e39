"""The core's types as ROS messages. Arrays go in as `array.array`, which rclpy does not check item by item."""

from array import array
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion, TransformStamped, Vector3
from numpy.typing import NDArray
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header

from csi2pc_model.csi.packet import Packet
from csi2pc_model.presets.common import prediction
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.transforms import Transform
from csi2pc_msgs.msg import Csi, Track, Tracks

POINT_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(["x", "y", "z", "moving"])
]
POSTURES = {"upright": Track.UPRIGHT, "low": Track.LOW, "lying": Track.LYING}


def header(stamp_ns: int, frame_id: str) -> Header:
    seconds, nanoseconds = divmod(int(stamp_ns), 10**9)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame_id)


def csi_message(packet: Packet) -> Csi:
    receive_count, transmit_count, _ = packet.values.shape
    return Csi(
        header=header(packet.stamp_ns, packet.receiver),
        transmitter=packet.transmitter,
        centre_hz=float(packet.centre_hz),
        bandwidth_hz=float(packet.bandwidth_hz),
        tones=array("h", np.asarray(packet.tones, np.int16).tobytes()),
        receive_count=receive_count,
        transmit_count=transmit_count,
        rssi_dbm=float(packet.rssi_dbm),
        device_time_ns=int(packet.device_time_ns),
        values=array("f", np.asarray(packet.values, np.complex64).tobytes()),
        simulated=bool(packet.simulated),
    )


def cloud_message(header: Header, points: Points, moving: NDArray[np.floating] | None = None) -> PointCloud2:
    rows = np.asarray(points if moving is None else np.column_stack([points, moving]), "<f4")
    count, fields = rows.shape
    return PointCloud2(
        header=header,
        height=1,
        width=count,
        fields=POINT_FIELDS[:fields],
        point_step=4 * fields,
        row_step=4 * fields * count,
        data=array("B", rows.tobytes()),
        is_dense=True,
    )


def people_message(header: Header, people: Points) -> PoseArray:
    return PoseArray(header=header, poses=[Pose(position=Point(x=x, y=y, z=z)) for x, y, z in people.tolist()])


def tracks_message(header: Header, tracks: Sequence[prediction.Track], valid: bool) -> Tracks:
    return Tracks(header=header, valid=valid, tracks=[_track_message(track) for track in tracks])


def _track_message(track: prediction.Track) -> Track:
    x, y, z = track.place.tolist()
    vx, vy, vz = track.velocity.tolist()
    return Track(
        id=int(track.id),
        position=Point(x=x, y=y, z=z),
        velocity=Vector3(x=vx, y=vy, z=vz),
        covariance=track.covariance.astype(np.float64).ravel(),
        confidence=float(track.confidence),
        posture=POSTURES[track.posture],
    )


def image_message(header: Header, pixels: NDArray[np.uint8]) -> Image:
    height, width, _ = pixels.shape
    data = array("B", pixels.tobytes())
    return Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data)


def transform_message(stamp_ns: int, transform: Transform) -> TransformStamped:
    message = TransformStamped(header=header(stamp_ns, transform.parent), child_frame_id=transform.child)
    x, y, z = map(float, transform.translation)
    message.transform.translation = Vector3(x=x, y=y, z=z)
    x, y, z, w = map(float, transform.rotation)
    message.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
    return message
