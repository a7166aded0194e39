"""A ROS 2 bag as a recording, whether we wrote it or `ros2 bag record` did. Needs no ROS."""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from csi2pc_model.csi.clocks import JumpRemover, LidarClock
from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger
from csi2pc_model.radios.wiros import wifi_packet
from csi2pc_model.recordings import messages
from csi2pc_model.recordings.bag_format import CLOUD_TYPE, CSI_TYPE, LABELS_TOPIC, TF_TYPE, Note, typestore
from csi2pc_model.recordings.bag_storage import raw_messages, storages
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.recordings.topics import RawMessage
from csi2pc_model.truth.clouds import cloud_points, ground_truth
from csi2pc_model.truth.scan import Scan
from csi2pc_model.truth.transforms import Transform, frame_matrix

_IDL_RULE = "=" * 80 + "\nIDL: "  # and a type's name, before each type
WIFI_TYPE = "rf_msgs/msg/Wifi"
MAX_METADATA_BYTES = 1 << 20

# For bags that carry no definitions, as those from before ROS 2 Iron do not.
_WIFI_FIELDS = (
    "std_msgs/Header header, uint8 ap_id, uint8[] txmac, uint8 chan, uint32 n_sub, uint8 n_rows, uint8 n_cols, "
    "uint8 bw, uint8 mcs, int32 rssi, uint32 fc, uint32 seq_num, float64[] csi_real, float64[] csi_imag, "
    "string rx_id, uint32 msg_id"
)


def bag_recording(path: Path, files: Sequence[Path], name: str, options: ReadOptions) -> Recording:
    """The bag at `path`, whose messages are in `files`. Only its labels, transforms and first messages are read now."""
    skipped = Counter({f"{name} is missing": 1 for name in _listed_files(path) - {file.name for file in files}})
    counts = Counter[str]()
    first: dict[str, RawMessage] = {}
    settings = []
    for storage in storages(files, skipped):
        for connection in storage.reader.topics:
            counts[topic := connection.name] += connection.message_count
            if topic == LABELS_TOPIC or (connection.type == TF_TYPE and topic.endswith("tf_static")):
                settings += [_decode(raw, skipped) for raw in storage.messages([topic], skipped)]
            elif connection.type in (CSI_TYPE, WIFI_TYPE, CLOUD_TYPE) and topic not in first:
                first.update(zip([topic], storage.messages([topic], skipped), strict=False))
    note = Note()
    transforms: dict[str, Transform] = {}
    for message in filter(None, settings):
        if message.__msgtype__ == TF_TYPE:
            transforms |= {link.child_frame_id: messages.transform(link) for link in message.transforms}
        else:
            note = Note.from_json(str(getattr(message, "data", "")), path)

    csi, clouds = _choose_topics(path, {topic: raw.topic.type for topic, raw in first.items()}, options)
    packet, cloud = (_decode(first[topics[0]], Counter()) if topics else None for topics in (csi, clouds))
    frame_id = options.frame or (cloud.header.frame_id if cloud else note.frame_id) or Recording.frame_id
    opening = [first[topic][1:] for topic in csi[:1]]
    return Bag(
        name,
        path=path,
        options=options,
        format="rosbag2",
        labels=note.labels,
        simulated=note.simulated or getattr(packet, "simulated", False),
        teacher="cloud" if clouds else "",
        frame_id=frame_id,
        transforms=tuple(transforms.values()),
        packet_count=sum(counts[topic] for topic in csi),
        observation_count=sum(counts[topic] for topic in clouds),
        skipped=skipped,
        storage=files,
        csi_topics=csi,
        cloud_topics=clouds,
        opening=opening,
    )


@dataclass(eq=False, kw_only=True)
class Bag(Recording):
    """Stamps are the messages' own, but for a LiDAR with its own clock and for what follows a jump back in time."""

    path: Path
    storage: Sequence[Path]
    csi_topics: list[str]
    cloud_topics: list[str]
    opening: list[tuple[int, bytes]]  # the first CSI message, if any, and its arrival

    def files(self) -> list[str]:
        return [str(file) for file in self.storage]

    def packets(self) -> Iterator[Packet]:
        jumps = JumpRemover()
        topic_of: dict[str, str] = {}
        with self.counting() as skipped:
            for raw in raw_messages(self.storage, self.csi_topics, skipped):
                if not (message := _decode(raw, skipped)):
                    continue
                topic, arrival_ns = raw.topic.name, raw[1]
                try:
                    packet = (messages.csi_packet if message.__msgtype__ == CSI_TYPE else wifi_packet)(message)
                except ValueError as error:
                    skipped[str(error)] += 1
                    continue
                except AttributeError as error:
                    raise InputError(self.path, f"{topic} has no field {error.name}: not a known version") from error
                if (other := topic_of.setdefault(packet.receiver, topic)) != topic:
                    raise InputError(self.path, f"{other} and {topic} name one receiver; choose one", "csi_topic")
                stamp_ns = jumps.packet(message.header.frame_id, _sent(messages.stamp_ns(message), arrival_ns))
                if self.options.radio.transmitter.lower() in ("", packet.transmitter):
                    yield packet if stamp_ns == packet.stamp_ns else packet._replace(stamp_ns=stamp_ns)
                else:
                    skipped[f"packet from {packet.transmitter or 'an unnamed transmitter'}"] += 1

    def observations(self) -> Iterator[Scan]:
        if len(self.cloud_topics) > 1:
            raise InputError(self.path, f"has clouds on {', '.join(self.cloud_topics)}; choose one", "lidar_topic")
        clock, jumps, matrix, notice = LidarClock(), JumpRemover(), cache(self._matrix), ""

        def heard(arrival_ns: int, data: bytes) -> None:
            with suppress(struct.error):  # packets() counts these
                stamp_ns, receiver = header(data)
                clock.add_packet(_sent(stamp_ns, arrival_ns), arrival_ns)
                jumps.packet(receiver, _sent(stamp_ns, arrival_ns))

        for packet in self.opening:  # so that scans from before it are placed too
            heard(*packet)
        with self.counting() as skipped:
            for raw in raw_messages(self.storage, self.cloud_topics and self.cloud_topics + self.csi_topics, skipped):
                if raw.topic.type != CLOUD_TYPE:
                    heard(*raw[1:])
                elif message := _decode(raw, skipped):
                    stamp_ns = jumps.scan(clock.place(messages.stamp_ns(message), raw[1]))
                    notice, to_frame = clock.notice or notice, matrix(message.header.frame_id)
                    try:
                        points = ground_truth(cloud_points(message), self.options.crop, to_frame)
                    except InputError as error:
                        skipped[str(error)] += 1
                        continue
                    if self.opening and not clock.steady:
                        skipped["cloud: its stamp is out of step with its arrival"] += 1
                    elif not len(points):
                        skipped["cloud: no returns" + (" inside the crop" if self.options.crop else "")] += 1
                    else:
                        yield Scan(stamp_ns, points)
        self.notices.update(filter(None, [notice]))

    def _matrix(self, frame_id: str) -> Any:
        if frame_id == self.frame_id or not (frame_id or self.options.frame):
            return None
        if (matrix := frame_matrix(self.transforms, frame_id, self.frame_id)) is None:
            known = sorted({frame_id}.union(*(link[:2] for link in self.transforms)))
            cause = f"/tf_static does not lead from the clouds' frame {frame_id!r} to {self.frame_id!r}"
            raise InputError(self.path, f"{cause}; choose one of {', '.join(known)}", "frame")
        return matrix


def _sent(stamp_ns: int, arrival_ns: int) -> int:
    """A stamp of 0 was never set, unless time has only just begun."""
    return stamp_ns if stamp_ns or arrival_ns < 10**9 else arrival_ns


def header(data: bytes) -> tuple[int, str]:
    """The stamp and frame that a serialised message starts with, at a fraction of the cost of decoding it."""
    seconds, nanoseconds, length = struct.unpack_from("<iII" if data[1:2] == b"\x01" else ">iII", data, 4)
    return seconds * 10**9 + nanoseconds, bytes(data[16 : 15 + length]).decode(errors="replace")


def _listed_files(path: Path) -> set[str]:
    """The parts that the metadata names. The bag is read without it, so any fault there only gives none."""
    with suppress(OSError, yaml.YAMLError, ValueError, LookupError, TypeError, RecursionError):
        refuse_larger(file := path / "metadata.yaml", MAX_METADATA_BYTES)
        metadata = yaml.safe_load(file.read_bytes())
        return {Path(name).name for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]}
    return set()


def _choose_topics(path: Path, kinds: dict[str, str], options: ReadOptions) -> tuple[list[str], list[str]]:
    """The CSI topics and the cloud topics to read."""

    def having(*wanted: str, chosen: str = "") -> list[str]:
        topics = sorted(topic for topic, kind in kinds.items() if kind in wanted)
        matches = [topic for topic in topics if chosen.lstrip("/") in ("", topic.lstrip("/"))]
        if chosen and not matches:
            raise InputError(path, f"has no {wanted[0]} on {chosen}; it has that on {', '.join(topics) or 'no topic'}")
        return matches

    if options.csi_topic:
        csi = having(CSI_TYPE, WIFI_TYPE, chosen=options.csi_topic)
    else:
        csi = having(CSI_TYPE) or having(WIFI_TYPE)  # beside WiROS's topic, ours is the driver's copy of it
    clouds = having(CLOUD_TYPE, chosen=options.lidar_topic)
    return csi, [topic for topic in clouds if options.lidar_topic or "/csi2pc/" not in topic]  # not our predictions


def _decode(raw: RawMessage, skipped: Counter[str]) -> Any:
    connection, _, data = raw
    kind = connection.type
    try:
        store = _store(kind, connection.definition) if kind in (CSI_TYPE, WIFI_TYPE) else typestore()
        return store.deserialize_cdr(data, kind)
    except Exception:  # the generated decoders raise whatever a damaged length causes
        skipped[f"{connection.name}: a message that cannot be decoded as {kind}"] += 1
        return None


@cache
def _store(kind: str, definition: str) -> Typestore:
    """The types as the bag defines them, since other versions of a message have other fields."""
    if not definition and kind == CSI_TYPE:
        return typestore()
    store = get_typestore(Stores.EMPTY if definition else Stores.ROS2_JAZZY)
    if definition.startswith(_IDL_RULE):
        for part in definition.split(_IDL_RULE)[1:]:
            store.register(get_types_from_idl(part.partition("\n")[2]))
    else:
        store.register(get_types_from_msg(definition or _WIFI_FIELDS.replace(", ", "\n"), kind))
    return store
