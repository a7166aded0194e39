"""A ROS 2 bag as a recording, whether we wrote it or `ros2 bag record` did. Needs no ROS."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from csi2pc_model.csi.clocks import JumpRemover
from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.radios.wiros import wifi_packet
from csi2pc_model.recordings import messages
from csi2pc_model.recordings.bag_contents import read_contents
from csi2pc_model.recordings.bag_format import CSI_TYPE, SENSOR_FRAME, TF_TYPE, Note
from csi2pc_model.recordings.bag_storage import raw_messages
from csi2pc_model.recordings.bag_truth import CsiClock, TruthPass, packet_stamp
from csi2pc_model.recordings.choosing import best_teachers, default_frame, level_by_transforms
from csi2pc_model.recordings.decoding import decode
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.recordings.topics import RawMessage
from csi2pc_model.truth.scan import Observation
from csi2pc_model.truth.teachers import PARSERS, with_z_up
from csi2pc_model.truth.transforms import TimedTransforms, TransformHistory


class Bag(Recording):
    """Stamps are the messages' own, but for a teacher with its own clock and for what follows a jump back in time."""

    path: Path

    def __init__(self, name: str, path: Path, files: Sequence[Path], options: ReadOptions) -> None:
        """The bag at `path`, whose messages are in `files`. Only its labels, transforms and first messages are read."""
        super().__init__(name, path=path, options=options, format="rosbag2")
        self.contents = read_contents(path, files, self.skipped)
        note = self.contents.note or Note()
        self.labels = note.labels
        self.frame_id = options.frame or note.frame_id or self.frame_id
        self.transforms = tuple(self.contents.static.values())

        self.csi_topics = self.contents.csi_topics(options.csi_topic)
        self.packet_count = sum(self.contents.counts[topic] for topic in self.csi_topics)
        self._first_packet = self.contents.first_message(self.csi_topics)
        self.simulated = note.simulated or getattr(_decoded(self._first_packet), "simulated", False)

        self.tf_topics: list[str] = []  # of moving transforms, if the truth needs them
        self._truth_fault: InputError | None = None  # raised only when the truth is read, since `predict` needs none
        topics = self.contents.truth_topics(options.truth_topic)
        if topics:
            try:
                self._choose_teacher(topics)
                self._choose_frame()
            except InputError as error:
                self._truth_fault = error

    def _choose_teacher(self, topics: list[str]) -> None:
        best = best_teachers({topic: self.contents.types[topic] for topic in topics})
        teacher = PARSERS[self.contents.types[best[0]]].teacher
        if len(best) > 1:
            all_clouds = teacher == "cloud" and best == topics
            found = f"clouds on {', '.join(topics)}" if all_clouds else f"truth on {self.contents.listing(topics)}"
            raise InputError(self.path, f"has {found}; choose one", "lidar_topic")
        self.truth_source, self.teacher = best[0], teacher
        self.observation_count = self.contents.counts[self.truth_source]
        others = [topic for topic in topics if topic != self.truth_source]
        if others:
            self.notices.add(f"the truth is the cloud on {self.truth_source}, and not {', '.join(others)}")

    def _choose_frame(self) -> None:
        """The frame that the user named; else the teacher's own; or, if that moves, the fixed frame above it."""
        first = _decoded(self.contents.first_message([self.truth_source]))
        own = first.header.frame_id if first else self.frame_id
        history = self.contents.transform_history(own)
        self.frame_id = self.options.frame or default_frame(history, own) or self.frame_id
        if not self.options.frame and own != SENSOR_FRAME and history.has_moved(own):
            self.notices.add(f"the frame {own} moves, so /tf takes the truth into {self.frame_id}")

        if (own or self.options.frame) and not history.joins(own, self.frame_id):
            cause = f"/tf_static and /tf do not lead from the truth's frame {own!r} to {self.frame_id!r}"
            raise InputError(self.path, f"{cause}; choose one of {', '.join(sorted({own, *history.frames}))}", "frame")
        if self.contents.note or not (history.is_static(own) and history.is_static(self.frame_id)):
            self.tf_topics = self.contents.moving_tf_topics
        self.to_level = level_by_transforms(history, self.frame_id, self.teacher)

    def files(self) -> list[str]:
        return [str(file) for file in self.contents.files]

    def why_no_truth(self) -> str:
        return self.contents.why_no_truth()

    def packets(self) -> Iterator[Packet]:
        jumps = JumpRemover()
        topic_of: dict[str, str] = {}  # by receiver
        wanted, given_hz = self.options.radio.transmitter.lower(), self.options.radio.centre_hz
        with self.counting() as skipped:
            for raw in raw_messages(self.contents.files, self.csi_topics, skipped):
                topic = raw.topic.name
                try:
                    message = decode(raw)
                    packet = messages.csi_packet(message) if raw.topic.type == CSI_TYPE else wifi_packet(message)
                except ValueError as error:
                    skipped[str(error)] += 1
                    continue
                except AttributeError as error:
                    raise InputError(self.path, f"{topic} has no field {error.name}: not a known version") from error
                other = topic_of.setdefault(packet.receiver, topic)
                if other != topic:
                    raise InputError(self.path, f"{other} and {topic} name one receiver; choose one", "csi_topic")
                stamp_ns = packet_stamp(messages.stamp_ns(message), raw.arrival_ns)
                stamp_ns = jumps.packet(message.header.frame_id, stamp_ns)
                if given_hz and not packet.centre_hz:
                    packet = packet._replace(centre_hz=given_hz)
                if wanted and packet.transmitter != wanted:
                    skipped[f"packet from {packet.transmitter or 'an unnamed transmitter'}"] += 1
                else:
                    yield packet if stamp_ns == packet.stamp_ns else packet._replace(stamp_ns=stamp_ns)

    def observations(self) -> Iterator[Observation]:
        if self._truth_fault:
            raise self._truth_fault
        if not self.truth_source:
            return
        topics = [self.truth_source, *self.csi_topics, *self.tf_topics]
        with self.counting() as skipped:
            clock, history = CsiClock(self._first_packet), TransformHistory(self.transforms)
            reader = TruthPass(clock, history, self.frame_id, self.options.crop, skipped)
            observations = reader.observations(raw_messages(self.contents.files, topics, skipped))
            yield from with_z_up(observations, self.to_level, self.path)
        if reader.notice:
            self.notices.add(reader.notice)

    def moving_transforms(self) -> Iterator[TimedTransforms]:
        if not self.contents.moving_tf_topics:
            return
        clock = CsiClock(self._first_packet)
        for raw in raw_messages(self.contents.files, self.csi_topics + self.contents.moving_tf_topics, Counter()):
            if raw.topic.type != TF_TYPE:
                clock.add_packet(raw)
            elif message := _decoded(raw):
                for stamp_ns, links in groupby(message.transforms, messages.stamp_ns):
                    placed_ns = clock.jumps.scan(clock.lidar.place(stamp_ns, raw.arrival_ns))
                    yield TimedTransforms(placed_ns, tuple(map(messages.transform, links)))


def _decoded(raw: RawMessage | None) -> Any:
    """None if there is no message, or it is damaged."""
    with suppress(InputError):
        return decode(raw) if raw else None
    return None
