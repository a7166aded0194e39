"""What a bag holds, from its index and its first messages: which topics to read, and in which frame."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger
from csi2pc_model.recordings import messages
from csi2pc_model.recordings.bag_format import CSI_TYPE, LABELS_TOPIC, TF_TYPE, WIFI_TYPE, Note
from csi2pc_model.recordings.bag_storage import raw_messages, storages
from csi2pc_model.recordings.decoding import decode
from csi2pc_model.recordings.recording import WHAT_TEACHES
from csi2pc_model.recordings.topics import RawMessage
from csi2pc_model.truth.teachers import PARSERS, may_teach
from csi2pc_model.truth.transforms import Transform, TransformHistory

MAX_METADATA_BYTES = 1 << 20
TF_SETTLES_NS = 30_000_000_000  # by when every publisher on /tf has been heard, localisation included
LISTED_TOPICS = 12

# What to do about a type that a sensor's driver publishes before it has made a cloud.
RAW_TYPES = {
    "PacketMsg": "raw Ouster packets: play the bag through ouster_ros's replay launch file, and record its points",
    "VelodyneScan": "raw Velodyne packets: play the bag through velodyne_pointcloud, and record its points",
}


@dataclass
class Contents:
    """A bag's topics that have messages, and those of its messages that describe it."""

    path: Path
    files: Sequence[Path]
    types: dict[str, str] = field(default_factory=dict)  # by topic
    counts: Counter[str] = field(default_factory=Counter)
    note: Note | None = None  # only our own bags have one
    static: dict[str, Transform] = field(default_factory=dict)  # by child

    def having(self, *kinds: str) -> list[str]:
        return sorted(topic for topic, kind in self.types.items() if kind in kinds)

    @property
    def static_tf_topics(self) -> list[str]:
        return [topic for topic in self.having(TF_TYPE) if topic.endswith("tf_static")]

    @property
    def moving_tf_topics(self) -> list[str]:
        return [topic for topic in self.having(TF_TYPE) if not topic.endswith("tf_static")]

    def first_message(self, topics: list[str]) -> RawMessage | None:
        return next(raw_messages(self.files, topics, Counter()), None)

    def csi_topics(self, chosen: str) -> list[str]:
        if chosen:
            return self._named(chosen, self.having(CSI_TYPE, WIFI_TYPE), "CSI")
        return self.having(CSI_TYPE) or self.having(WIFI_TYPE)  # beside WiROS's topic, ours is the driver's copy of it

    def truth_topics(self, chosen: str = "") -> list[str]:
        """All that could teach. The bag's truth is plain only if there is one."""
        if chosen:
            return self._named(chosen, self.having(*PARSERS), "truth")
        return [topic for topic in self.having(*PARSERS) if may_teach(topic, self.types[topic])]

    def _named(self, chosen: str, topics: list[str], what: str) -> list[str]:
        matches = [topic for topic in topics if topic.lstrip("/") == chosen.lstrip("/")]
        if not matches:
            raise InputError(self.path, f"has no {what} on {chosen}; it has that on {', '.join(topics) or 'no topic'}")
        return matches

    def listing(self, topics: list[str]) -> str:
        named = [f"{topic} ({self.types[topic]})" for topic in topics[:LISTED_TOPICS]]
        if len(topics) > LISTED_TOPICS:
            named.append(f"and {len(topics) - LISTED_TOPICS} more")
        return ", ".join(named)

    def why_no_truth(self) -> str:
        cause = f"has no LiDAR or other truth among its topics, {self.listing(sorted(self.types)) or 'which are none'}"
        for topic, kind in self.types.items():
            if advice := RAW_TYPES.get(kind.rpartition("/")[2]):
                return f"{cause}. {topic} holds {advice}. {WHAT_TEACHES}"
        return f"{cause}. {WHAT_TEACHES}"

    def transform_history(self, frame: str) -> TransformHistory:
        """The bag's transforms, read until it is plain whether that frame moves."""
        history = TransformHistory(self.static.values())
        start_ns = None
        for raw in raw_messages(self.files, self.moving_tf_topics, Counter()):
            with suppress(InputError):
                for link in decode(raw).transforms:
                    history.add(messages.stamp_ns(link), messages.transform(link))
            start_ns = raw.arrival_ns if start_ns is None else start_ns
            if raw.arrival_ns - start_ns > TF_SETTLES_NS and (history.is_static(frame) or history.has_moved(frame)):
                break
        return history


def read_contents(path: Path, files: Sequence[Path], skipped: Counter[str]) -> Contents:
    for name in _listed_files(path) - {file.name for file in files}:
        skipped[f"{name} is missing"] = 1
    contents = Contents(path, files)
    for storage in storages(files, skipped):
        for topic in storage.reader.topics:
            if topic.message_count:
                contents.types.setdefault(topic.name, topic.type)
                contents.counts[topic.name] += topic.message_count
        for raw in storage.messages([LABELS_TOPIC, *contents.static_tf_topics], skipped):
            try:
                message = decode(raw)
            except InputError as error:
                skipped[str(error)] += 1
                continue
            if raw.topic.type == TF_TYPE:
                contents.static |= {link.child_frame_id: messages.transform(link) for link in message.transforms}
            else:
                contents.note = Note.from_json(str(getattr(message, "data", "")), path)
    return contents


def _listed_files(path: Path) -> set[str]:
    """The parts that the metadata names. The bag can be read without it, so a faulty one names none."""
    file = path / "metadata.yaml"
    with suppress(OSError, yaml.YAMLError, ValueError, LookupError, TypeError, RecursionError):
        refuse_larger(file, MAX_METADATA_BYTES)
        metadata = yaml.safe_load(file.read_bytes())
        return {Path(name).name for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]}
    return set()
