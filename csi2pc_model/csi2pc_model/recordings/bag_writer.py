"""Writes packets, truth, transforms and labels as one of our bags, without ROS."""

import heapq
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

from csi2pc_model.csi.clocks import JumpRemover
from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_existing, staged
from csi2pc_model.recordings import bag_format as bag
from csi2pc_model.recordings.encoding import csi_message, observation_messages, serialised, tf_message
from csi2pc_model.recordings.mcap_writer import McapWriter
from csi2pc_model.recordings.messages import MAX_STAMP_NS
from csi2pc_model.recordings.recording import Labels, Recording, some_packets
from csi2pc_model.truth.scan import Observation
from csi2pc_model.truth.transforms import TimedTransforms, Transform

Item = Packet | Observation | TimedTransforms


class BagWriter:
    """A new bag, as a context manager. Whatever was added before a `flush` survives a kill or a full disk.

    When the disk refuses a write, that call and all later ones raise OSError, and the bag is left as it stands.
    """

    def __init__(self, path: Path, labels: Labels, frame_id: str, simulated: bool = False) -> None:
        refuse_existing(path)
        self.path = path
        self._note = bag.Note(labels, frame_id, simulated)
        self._transforms: dict[str, Transform] = {}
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
        # Readers sort by the time in the bag, so it never goes back: packets keep the order in which they came.
        self._packet_ns = max(self._packet_ns, self._jumps.packet(packet.receiver, self._checked(packet.stamp_ns)))
        self._write_data(bag.CSI_TOPIC, csi_message(packet), self._packet_ns)

    def add_observation(self, observation: Observation) -> None:
        """Any teacher's observation, in the bag's frame and on the CSI's clock. Every point is kept, and the pose."""
        time_ns = self._jumps.scan(self._checked(observation.stamp_ns))
        for topic, message in observation_messages(observation, self._note.frame_id):
            self._write_data(topic, message, time_ns)

    def add_moving_transforms(self, moment: TimedTransforms) -> None:
        """What /tf said. Scans carry their own poses, so this is only kept for the user."""
        stamp_ns = self._checked(moment.stamp_ns)
        transforms = [transform for transform in moment.transforms if transform.child != bag.SENSOR_FRAME]
        if transforms and self._newest_ns is not None:  # /tf may be on another clock, so it takes the bag's time
            self._write(bag.MOVING_TF_TOPIC, tf_message(stamp_ns, transforms), self._newest_ns)

    def add_transforms(self, transforms: Iterable[Transform]) -> None:
        """Static ones."""
        self._transforms |= {transform.child: transform for transform in transforms}
        self._write_transforms()

    def label(self, labels: Labels) -> None:
        """Replace the labels of the whole bag."""
        self._note = self._note._replace(labels=labels)
        self._write_note()

    def set_frame(self, frame_id: str) -> None:
        """Name the frame of the observations to come, where it was not known on opening."""
        self._note = self._note._replace(frame_id=frame_id)
        self._write_note()

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        try:
            self._start(0)
        finally:
            self._writer.close()

    def _checked(self, stamp_ns: int) -> int:
        if not 0 <= stamp_ns < MAX_STAMP_NS:
            raise InputError(self.path, f"a ROS 2 stamp cannot hold the time {stamp_ns / 1e9:.0f} s")
        return int(stamp_ns)

    def _start(self, time_ns: int) -> None:
        """Labels and transforms take the first message's time. With an earlier one, a player would wait for it."""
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
            message = bag.typestore().types[bag.LABELS_TYPE](self._note.to_json())
            self._write(bag.LABELS_TOPIC, message, self._newest_ns, latched=True)

    def _write_transforms(self) -> None:
        if self._newest_ns is not None and self._transforms:
            message = tf_message(self._newest_ns, self._transforms.values())
            self._write(bag.TF_TOPIC, message, self._newest_ns, latched=True)

    def _write(self, topic: str, message: Any, time_ns: int, latched: bool = False) -> None:
        self._writer.write(topic, message.__msgtype__, time_ns, serialised(message), latched)


def write_bag(recording: Recording, out: Path, show_progress: bool = False) -> None:
    """Write a recording as the bag `out`, whole or not at all."""
    with staged(out) as draft, BagWriter(draft, recording.labels, recording.frame_id, recording.simulated) as writer:
        writer.add_transforms(recording.transforms)
        packets = some_packets(recording, show_progress)
        sources: list[Iterable[Item]] = [packets, recording.observations(), recording.moving_transforms()]
        for item in heapq.merge(*sources, key=attrgetter("stamp_ns")):
            if isinstance(item, Packet):
                writer.add_packet(item)
            elif isinstance(item, TimedTransforms):
                writer.add_moving_transforms(item)
            else:
                writer.add_observation(item)
