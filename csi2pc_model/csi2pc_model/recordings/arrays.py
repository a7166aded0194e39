"""CSI as plain arrays, to and from packets."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import MAX_TONES, Packet, shape_fault

MAX_ARRAY_BYTES = 4 << 30
PER_PACKET = ("rssi_dbm", "device_time_ns")


class CsiArrays(NamedTuple):
    """One stream: the packets from one transmitter at one receiver, in one shape."""

    values: NDArray[np.complex64]  # (packet, receive, transmit, tone)
    stamps_ns: NDArray[np.int64]  # (packet,)
    tones: NDArray[np.int16]  # (tone,): subcarrier indices, ascending
    rssi_dbm: Any = float("nan")  # (packet,), or one number for all
    receiver: str = "csi"
    transmitter: str = ""
    centre_hz: float = 0.0
    bandwidth_hz: float = 0.0
    device_time_ns: Any = 0  # (packet,), or one number for all
    simulated: bool = False


def checked(arrays: CsiArrays) -> CsiArrays:
    """The same, with every array in its type and shape. ValueError says what does not fit."""
    values, stamps, tones = np.asarray(arrays.values), np.asarray(arrays.stamps_ns), np.asarray(arrays.tones)
    if values.ndim != 4 or values.dtype.kind != "c" or not values.size:
        raise ValueError(
            f"the CSI must be complex (packet, receive, transmit, tone), not {values.dtype} {values.shape}"
        )
    count, receive_count, transmit_count, tone_count = values.shape
    if stamps.shape != (count,) or stamps.dtype.kind not in "iu":
        raise ValueError(f"the stamps must be whole nanoseconds, one for each of the {count} packets")
    if tones.shape != (tone_count,) or not np.isin(tones, np.arange(-MAX_TONES, MAX_TONES + 1)).all():
        raise ValueError(f"the tones must be subcarrier indices, one for each of the {tone_count} values of an antenna")
    if fault := shape_fault(receive_count * transmit_count, tones.astype(np.int16).tobytes()):
        raise ValueError(fault)
    if (np.diff(stamps.astype(np.int64)) < 0).any() or (count > 1 and stamps[0] == stamps[-1]):
        raise ValueError("the stamps must ascend")
    if any(np.shape(getattr(arrays, name)) not in ((), (count,)) for name in PER_PACKET):
        raise ValueError(f"RSSI and device time must each be one number, or one for each of the {count} packets")
    return arrays._replace(
        values=values,
        stamps_ns=stamps.astype(np.int64),
        tones=tones.astype(np.int16),
        rssi_dbm=np.broadcast_to(np.asarray(arrays.rssi_dbm, np.float32), count),
        device_time_ns=np.broadcast_to(np.asarray(arrays.device_time_ns, np.int64), count),
    )


def to_packets(streams: Sequence[CsiArrays]) -> Iterator[Packet]:
    """The packets of checked streams, in order of time."""
    return iter(heapq.merge(*map(_packets, streams), key=attrgetter("stamp_ns")))


def _packets(arrays: CsiArrays) -> Iterator[Packet]:
    columns = arrays.values, arrays.stamps_ns.tolist(), arrays.rssi_dbm.tolist(), arrays.device_time_ns.tolist()
    for values, stamp_ns, rssi_dbm, device_time_ns in zip(*columns, strict=True):
        yield Packet(
            values=np.ascontiguousarray(values, np.complex64),
            tones=arrays.tones,
            stamp_ns=stamp_ns,
            transmitter=arrays.transmitter,
            centre_hz=arrays.centre_hz,
            bandwidth_hz=arrays.bandwidth_hz,
            rssi_dbm=rssi_dbm,
            device_time_ns=device_time_ns,
            receiver=arrays.receiver,
            simulated=arrays.simulated,
        )


def from_packets(packets: Iterable[Packet]) -> list[CsiArrays]:
    """Every stream, the busiest first. ValueError if they would pass the limit."""
    streams: defaultdict[tuple, list[Packet]] = defaultdict(list)
    size = 0
    for packet in packets:
        link = packet.receiver, packet.transmitter, packet.centre_hz, packet.bandwidth_hz
        streams[*link, packet.values.shape, packet.tones.tobytes()].append(packet)
        size += packet.values.nbytes
        if size > MAX_ARRAY_BYTES:
            raise ValueError(f"its CSI is over the limit of {MAX_ARRAY_BYTES >> 30} GB for arrays")
    return [_stacked(stream) for stream in sorted(streams.values(), key=len, reverse=True)]


def _stacked(packets: list[Packet]) -> CsiArrays:
    packets.sort(key=attrgetter("stamp_ns"))
    first = packets[0]
    return CsiArrays(
        values=np.array([packet.values for packet in packets], np.complex64),
        stamps_ns=np.array([packet.stamp_ns for packet in packets], np.int64),
        tones=np.array(first.tones, np.int16),
        rssi_dbm=np.array([packet.rssi_dbm for packet in packets], np.float32),
        receiver=first.receiver,
        transmitter=first.transmitter,
        centre_hz=first.centre_hz,
        bandwidth_hz=first.bandwidth_hz,
        device_time_ns=np.array([packet.device_time_ns for packet in packets], np.int64),
        simulated=first.simulated,
    )
