"""From ROS messages to the project's types. They work on rclpy's messages and on rosbags' alike."""

from typing import Any

import numpy as np

from csi2pc_model.csi.packet import MAX_TONES, Packet, shape_fault
from csi2pc_model.errors import InputError
from csi2pc_model.truth.transforms import Transform

MAX_STAMP_NS = 2**31 * 10**9  # what a ROS 2 stamp can hold


def stamp_ns(message: Any) -> int:
    stamp = message.header.stamp
    return stamp.sec * 1_000_000_000 + stamp.nanosec


def csi_packet(message: Any) -> Packet:
    """The packet in a csi2pc_msgs/Csi. It shares the message's memory."""
    tones, parts = np.asarray(message.tones, np.int16), np.asarray(message.values, np.float32)
    chains = message.receive_count * message.transmit_count
    fault = shape_fault(chains, tones[: MAX_TONES + 1].tobytes())  # cut, since its answers are cached by the bytes
    if fault:
        raise InputError("Csi message", fault)
    if len(parts) != 2 * chains * len(tones):
        raise InputError("Csi message", "the number of values does not match the antennas and tones")
    return Packet(
        parts.view(np.complex64).reshape(message.receive_count, message.transmit_count, -1),
        tones,
        stamp_ns(message),
        message.transmitter,
        message.centre_hz,
        message.bandwidth_hz,
        message.rssi_dbm,
        message.device_time_ns,
        message.header.frame_id,
        message.simulated,
    )


def transform(message: Any) -> Transform:
    """The transform in a geometry_msgs/TransformStamped."""
    move, turn = message.transform.translation, message.transform.rotation
    return Transform(
        message.header.frame_id, message.child_frame_id, (move.x, move.y, move.z), (turn.x, turn.y, turn.z, turn.w)
    )
