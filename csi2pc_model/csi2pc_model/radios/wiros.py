"""WiROS's rf_msgs/Wifi, which carries the CSI of a Nexmon router."""

from typing import Any

import numpy as np

from csi2pc_model.csi.packet import DEFAULT_RECEIVER, MAX_CHAINS, Packet
from csi2pc_model.csi.tones import channel_hz
from csi2pc_model.errors import InputError
from csi2pc_model.radios.columns import address, as_complex
from csi2pc_model.radios.formats.nexmon_tones import PLANS, frames_by_tones


def wifi_packet(message: Any) -> Packet:
    """From an rclpy or rosbags message. The receiver is named after the router, if the message has no frame.

    WiROS always sends 4 x 4 chains, transmit first and with centred tones, and leaves unheard ones at zero.
    """
    bins, receive, transmit = message.n_sub, message.n_rows, message.n_cols
    sizes = len(message.csi_real), len(message.csi_imag)
    if bins not in PLANS or not 0 < receive * transmit <= MAX_CHAINS or set(sizes) != {receive * transmit * bins}:
        shape = f"{receive} x {transmit} x {bins}"
        raise InputError("rf_msgs/Wifi", f"{sizes[0]} values for {shape} antennas and tones is no Nexmon layout")
    with np.errstate(over="ignore"):
        values = as_complex(np.column_stack([message.csi_real, message.csi_imag]))
    values = values.reshape(transmit, receive, bins).transpose(1, 0, 2)
    heard_streams = 1 + np.flatnonzero(values.any(axis=(0, 2))).max(initial=0)
    values = values[:, :heard_streams]
    chains = values.reshape(1, -1, bins)
    [(_, (tones, bandwidth_hz))] = frames_by_tones(lambda _, tones: chains[..., tones + bins // 2], np.arange(1), bins)
    return Packet(
        np.ascontiguousarray(values[..., tones + bins // 2]),
        tones,
        message.header.stamp.sec * 10**9 + message.header.stamp.nanosec,
        address(bytes(message.txmac)),
        channel_hz(message.chan),
        bandwidth_hz,
        float(message.rssi),
        receiver=message.header.frame_id or message.rx_id or DEFAULT_RECEIVER,
    )
