"""A ROS 2 bag as a recording, whether we wrote it or `ros2 bag record` did. Needs no ROS."""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from rosbags.interfaces import Connection, MessageDefinition, MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from csi2pc_model.errors import InputError
from csi2pc_model.radios.packet import Packet
from csi2pc_model.radios.wiros import wifi_packet
from csi2pc_model.recordings import messages
from csi2pc_model.recordings.bag_format import CLOUD_TYPE, CSI_TYPE, LABELS_TOPIC, TF_TYPE, Note, typestore
from csi2pc_model.recordings.bag_storage import raw_messages, readable_files
from csi2pc_model.recordings.clocks import LidarClock, Timeline
from csi2pc_model.recordings.clouds import cloud_points, frame_matrix, ground_truth
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.recording import Recording, Scan, Source, Transform

WIFI_TYPE = "rf_msgs/msg/Wifi"


def bag_recording(path: Path, files: Sequence[Path], name: str, options: ReadOptions) -> Recording:
    """The bag at `path`, whose messages are in `files`. Only its labels, transforms and topics are read now."""
    skipped = Counter({f"{name} is missing": 1 for name in _listed_files(path) - {file.name for file in files}})
    files, connections = readable_files(files, skipped)
    csi = _csi_topics(path, connections, options.csi_topic)
    clouds = _topics(path, connections, CLOUD_TYPE, options.lidar_topic)
    if not options.lidar_topic:
        clouds = [topic for topic in clouds if "/csi2pc/" not in topic]  # predictions are no ground truth
    static = [topic for topic in _topics(path, connections, TF_TYPE) if topic.endswith("tf_static")]

    note, transforms = Note(), {}
    for topic, _, message in _messages(files, [LABELS_TOPIC, *static], skipped):
        if topic == LABELS_TOPIC:
            note = Note.from_json(getattr(message, "data", ""), path)
        else:
            transforms |= {link.child_frame_id: messages.transform(link) for link in message.transforms}
    first_packet, first_cloud = (next(_messages(files, topics, Counter()), [None])[-1] for topics in (csi, clouds))
    frame_id = options.frame or (first_cloud.header.frame_id if first_cloud else note.frame_id) or Recording.frame_id
    bag = Bag(path, files, csi, clouds, frame_id, options, tuple(transforms.values()), skipped=skipped)
    simulated = note.simulated or getattr(first_packet, "simulated", False)
    return bag.recording(
        name, frame_id=frame_id, labels=note.labels, transforms=bag.transforms, simulated=simulated, format="rosbag2"
    )


@dataclass
class Bag(Source):
    """Stamps are the messages' own, but for a LiDAR with its own clock and for what follows a jump back in time."""

    storage: Sequence[Path]
    csi_topics: list[str]
    cloud_topics: list[str]
    frame_id: str
    options: ReadOptions
    transforms: tuple[Transform, ...] = field(repr=False)

    def files(self) -> list[str]:
        return [str(file) for file in self.storage]

    def packets(self) -> Iterator[Packet]:
        timeline = Timeline()
        topic_of: dict[str, str] = {}
        with self.counting() as skipped:
            for topic, arrival_ns, message in _messages(self.storage, self.csi_topics, skipped):
                try:
                    packet = (messages.csi_packet if message.__msgtype__ == CSI_TYPE else wifi_packet)(message)
                except ValueError as error:
                    skipped[str(error)] += 1
                    continue
                except AttributeError as error:
                    raise InputError(self.path, f"{topic} has no field {error.name}: not a known version") from error
                if (other := topic_of.setdefault(packet.receiver, topic)) != topic:
                    raise InputError(self.path, f"{other} and {topic} name one receiver; choose with --csi-topic")
                stamp_ns = timeline.packet(message.header.frame_id, _sent(messages.stamp_ns(message), arrival_ns))
                if self.options.radio.transmitter.lower() in ("", packet.transmitter):
                    yield packet if stamp_ns == packet.stamp_ns else packet._replace(stamp_ns=stamp_ns)
                else:
                    skipped[f"packet from {packet.transmitter or 'an unnamed transmitter'}"] += 1

    def scans(self) -> Iterator[Scan]:
        if len(self.cloud_topics) > 1:
            raise InputError(self.path, f"has clouds on {', '.join(self.cloud_topics)}; choose one with --lidar-topic")
        clock, timeline = LidarClock(), Timeline()
        matrix = cache(self._matrix)
        topics = self.cloud_topics and self.cloud_topics + self.csi_topics
        with self.counting() as skipped:
            for connection, arrival_ns, data in raw_messages(self.storage, topics, skipped):
                if connection.msgtype != CLOUD_TYPE:
                    with suppress(struct.error):  # packets() counts these
                        stamp_ns, receiver = _header(data)
                        clock.add_packet(_sent(stamp_ns, arrival_ns), arrival_ns)
                        timeline.packet(receiver, _sent(stamp_ns, arrival_ns))
                elif message := _decode(connection, data, skipped):
                    stamp_ns = timeline.scan(clock.place(messages.stamp_ns(message), arrival_ns))
                    to_frame = matrix(message.header.frame_id)
                    try:
                        points = ground_truth(cloud_points(message), self.options.crop, to_frame)
                    except InputError as error:
                        skipped[str(error)] += 1
                        continue
                    if not clock.steady:
                        skipped["cloud: its stamp is out of step with its arrival"] += 1
                    elif not len(points):
                        skipped["cloud: no returns" + (" inside the crop" if self.options.crop else "")] += 1
                    else:
                        yield Scan(stamp_ns, points)
        if clock.notice:
            self.notices.add(clock.notice)

    def _matrix(self, frame_id: str) -> Any:
        if frame_id == self.frame_id or not (frame_id or self.options.frame):
            return None
        if (matrix := frame_matrix(self.transforms, frame_id, self.frame_id)) is None:
            known = sorted({frame_id}.union(*(link[:2] for link in self.transforms)))
            cause = f"/tf_static does not lead from the clouds' frame {frame_id!r} to {self.frame_id!r}"
            raise InputError(self.path, f"{cause}; the frames for --frame are {', '.join(known)}")
        return matrix


def _sent(stamp_ns: int, arrival_ns: int) -> int:
    """A stamp of 0 was never set, unless time has only just begun."""
    return stamp_ns if stamp_ns or arrival_ns < 10**9 else arrival_ns


def _header(data: bytes) -> tuple[int, str]:
    """The stamp and frame that a serialised message starts with, at a fraction of the cost of decoding it."""
    seconds, nanoseconds, length = struct.unpack_from("<iII" if data[1:2] == b"\x01" else ">iII", data, 4)
    return seconds * 10**9 + nanoseconds, bytes(data[16 : 15 + length]).decode(errors="replace")


def _listed_files(path: Path) -> set[str]:
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError, RecursionError):
        metadata = yaml.safe_load((path / "metadata.yaml").read_bytes())
        return {Path(name).name for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]}
    return set()


def _topics(path: Path, connections: list[Connection], kind: str, chosen: str = "") -> list[str]:
    topics = sorted({c.topic for c in connections if c.msgtype == kind and c.msgcount})
    if not chosen:
        return topics
    if matches := [topic for topic in topics if topic.lstrip("/") == chosen.lstrip("/")]:
        return matches
    raise InputError(path, f"has no {kind} messages on {chosen}; it has them on {', '.join(topics) or 'no topic'}")


def _csi_topics(path: Path, connections: list[Connection], chosen: str) -> list[str]:
    """Where a bag has both kinds, ours is the driver's copy of the WiROS topic."""
    wiros = [t for t in _topics(path, connections, WIFI_TYPE) if not chosen or t.lstrip("/") == chosen.lstrip("/")]
    return (chosen and wiros) or _topics(path, connections, CSI_TYPE, chosen) or wiros


def _messages(files: Sequence[Path], topics: list[str], skipped: Counter[str]) -> Iterator[tuple[str, int, Any]]:
    for connection, arrival_ns, data in raw_messages(files, topics, skipped):
        if message := _decode(connection, data, skipped):
            yield connection.topic, arrival_ns, message


def _decode(connection: Connection, data: bytes, skipped: Counter[str]) -> Any:
    kind = connection.msgtype
    try:
        return (_store(kind, connection.msgdef) if kind in (CSI_TYPE, WIFI_TYPE) else typestore()).deserialize_cdr(
            data, kind
        )
    except Exception:  # the generated decoders raise whatever a damaged length causes
        skipped[f"{connection.topic}: a message that cannot be decoded as {kind}"] += 1
        return None


@cache
def _store(kind: str, definition: MessageDefinition) -> Typestore:
    """The types as the bag defines them, since other versions of a message have other fields."""
    if not definition.data:
        return typestore()
    store = get_typestore(Stores.EMPTY)
    if definition.format == MessageDefinitionFormat.IDL:
        for part in definition.data.split("=" * 80 + "\n")[1:]:
            store.register(get_types_from_idl(part.partition("\n")[2]))
    else:
        store.register(get_types_from_msg(definition.data, kind))
    return store
