"""Writes standard rosbag2 MCAP bags, without ROS."""

import heapq
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

import numpy as np

from csi2pc_model.csi.clocks import JumpRemover
from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_existing, staged
from csi2pc_model.recordings import bag_format as bag
from csi2pc_model.recordings.mcap_writer import McapWriter
from csi2pc_model.recordings.recording import Labels, Recording, some_packets
from csi2pc_model.truth.scan import Scan
from csi2pc_model.truth.transforms import Transform

_FLOAT32 = 7  # in PointField


class BagWriter:
    """A new bag, as a context manager. Whatever was added before a `flush` survives a kill or a full disk.

    When the disk refuses a write, that call and all later ones raise OSError, and the bag is left as it stands.
    """

    def __init__(self, path: Path, labels: Labels, frame_id: str, simulated: bool = False) -> None:
        refuse_existing(path)
        self.path = path
        self._note = bag.Note(labels, frame_id, simulated)
        self._transforms: dict[str, Transform] = {}
        self._store = bag.typestore()
        self._jumps = JumpRemover()
        self._packet_ns = 0
        self._newest_ns: int | None = None
        try:
            with suppress(FileNotFoundError):
                path.rmdir()
            self._writer = McapWriter(path)
        except OSError as error:
            raise InputError(path, f"cannot be written: {error.strerror}") from error

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_packet(self, packet: Packet) -> None:
        if packet.simulated and not self._note.simulated:
            self._note = self._note._replace(simulated=True)
            self._write_note()
        message = self._store.types[bag.CSI_TYPE](
            header=self._header(packet.stamp_ns, packet.receiver),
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
        # Readers go by this time, so it keeps the packets in the order that they came in.
        self._packet_ns = max(self._packet_ns, self._jumps.packet(packet.receiver, int(packet.stamp_ns)))
        self._write_data(bag.CSI_TOPIC, message, self._packet_ns)

    def add_scan(self, scan: Scan) -> None:
        field = self._store.types["sensor_msgs/msg/PointField"]
        message = self._store.types[bag.CLOUD_TYPE](
            header=self._header(scan.stamp_ns, self._note.frame_id),
            height=1,
            width=len(scan.points),
            fields=[field(name, 4 * index, _FLOAT32, 1) for index, name in enumerate("xyz")],
            is_bigendian=False,
            point_step=12,
            row_step=12 * len(scan.points),
            data=np.ascontiguousarray(scan.points, "<f4").ravel().view(np.uint8),
            is_dense=True,
        )
        self._write_data(bag.LIDAR_TOPIC, message, self._jumps.scan(int(scan.stamp_ns)))

    def add_transforms(self, transforms: Iterable[Transform]) -> None:
        self._transforms |= {transform.child: transform for transform in transforms}
        self._write_transforms()

    def label(self, labels: Labels) -> None:
        """Replace the labels of the whole bag."""
        self._note = self._note._replace(labels=labels)
        self._write_note()

    def set_frame(self, frame_id: str) -> None:
        """Name the frame of the scans to come, where it was not known on opening."""
        self._note = self._note._replace(frame_id=frame_id)
        self._write_note()

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        try:
            self._start(0)
        finally:
            self._writer.close()

    def _start(self, time_ns: int) -> None:
        """Labels and transforms wait for the first stamp: at any other time they would make a player wait."""
        if self._newest_ns is None:
            self._newest_ns = time_ns
            self._write_note()
            self._write_transforms()

    def _write_data(self, topic: str, message: Any, time_ns: int) -> None:
        self._start(time_ns)
        self._newest_ns = max(self._newest_ns or 0, time_ns)
        self._write(topic, message, time_ns)

    def _write_note(self) -> None:
        if self._newest_ns is not None:
            message = self._store.types[bag.LABELS_TYPE](self._note.to_json())
            self._write(bag.LABELS_TOPIC, message, self._newest_ns, latched=True)

    def _write_transforms(self) -> None:
        if self._newest_ns is None or not self._transforms:
            return
        stamped, pose, vector, quaternion = (
            self._store.types[f"geometry_msgs/msg/{name}"]
            for name in ("TransformStamped", "Transform", "Vector3", "Quaternion")
        )
        links = [
            stamped(self._header(self._newest_ns, parent), child, pose(vector(*translation), quaternion(*rotation)))
            for parent, child, translation, rotation in self._transforms.values()
        ]
        self._write(bag.TF_TOPIC, self._store.types[bag.TF_TYPE](links), self._newest_ns, latched=True)

    def _header(self, stamp_ns: int, frame_id: str) -> Any:
        if not 0 <= stamp_ns < 2**31 * 10**9:
            raise InputError(self.path, f"a ROS 2 stamp cannot hold the time {stamp_ns / 1e9:.0f} s")
        stamp = self._store.types["builtin_interfaces/msg/Time"](*divmod(int(stamp_ns), 10**9))
        return self._store.types["std_msgs/msg/Header"](stamp, frame_id)

    def _write(self, topic: str, message: Any, time_ns: int, latched: bool = False) -> None:
        kind = message.__msgtype__
        self._writer.write(topic, kind, time_ns, bytes(self._store.serialize_cdr(message, kind)), latched)


def write_bag(recording: Recording, out: Path, show_progress: bool = False) -> None:
    """Write a recording as the bag `out`, whole or not at all."""
    with staged(out) as draft, BagWriter(draft, recording.labels, recording.frame_id, recording.simulated) as writer:
        writer.add_transforms(recording.transforms)
        for item in heapq.merge(some_packets(recording, show_progress), recording.scans(), key=attrgetter("stamp_ns")):
            if isinstance(item, Packet):
                writer.add_packet(item)
            else:
                writer.add_scan(cast(Scan, item))
