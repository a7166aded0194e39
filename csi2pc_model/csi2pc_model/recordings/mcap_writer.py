"""Writes serialised messages as a standard rosbag2 folder: one MCAP file, and metadata.yaml once it is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import CompressionType, Writer

from csi2pc_model.recordings.bag_format import typestore

OWN_CHUNK_BYTES = 128 << 10  # a larger message gets a chunk of its own, which a reader of the CSI can then pass over

_LATCHED = {
    "history": "keep_last",
    "depth": 1,
    "reliability": "reliable",
    "durability": "transient_local",
    "deadline": {"sec": 0, "nsec": 0},
    "lifespan": {"sec": 0, "nsec": 0},
    "liveliness": "automatic",
    "liveliness_lease_duration": {"sec": 0, "nsec": 0},
    "avoid_ros_namespace_conventions": False,
}


@dataclass
class _Channel:
    id: int
    type: str
    type_hash: str
    qos: list[dict[str, Any]]
    count: int = 0


class McapWriter:
    """Whatever was written before a `flush` survives a kill or a full disk.

    When the disk refuses a write, that call and all later ones raise OSError, and the bag is left as it stands.
    Compression is by chunk, inside the MCAP file, which `ros2 bag play` reads with no option.
    """

    def __init__(self, folder: Path, compress: bool = True) -> None:
        folder.mkdir(parents=True)
        self.path = folder / f"{folder.name}.mcap"
        self._file = self.path.open("xb")
        self._writer = Writer(self._file, compression=CompressionType.ZSTD if compress else CompressionType.NONE)
        self._writer.start(profile="ros2")
        self._channels: dict[str, _Channel] = {}
        self._first_ns, self._last_ns = 2**63 - 1, 0
        self._failure: OSError | None = None

    def write(self, topic: str, kind: str, time_ns: int, data: bytes, latched: bool = False) -> None:
        """`kind` is the message's type. A player repeats a latched topic's last message to late subscribers."""
        large = len(data) > OWN_CHUNK_BYTES
        with self._writing():
            channel = self._channels.get(topic) or self._add_channel(topic, kind, latched)
            if large:
                self._writer.flush()
            self._writer.add_message(channel.id, log_time=time_ns, publish_time=time_ns, data=data)
            if large:
                self._writer.flush()
        channel.count += 1
        self._first_ns, self._last_ns = min(self._first_ns, time_ns), max(self._last_ns, time_ns)

    def flush(self) -> None:
        with self._writing():
            self._writer.flush()
            os.fsync(self._file.fileno())

    def close(self) -> None:
        if self._file.closed:
            return
        information = self._information()
        with self._writing():
            self._writer.add_metadata("rosbag2", {"serialized_metadata": yaml.safe_dump(information)})
            self._writer.finish()
            self._file.close()
            draft = self.path.with_name("metadata.yaml.tmp")
            draft.write_text(yaml.safe_dump({"rosbag2_bagfile_information": information}), "utf-8")
            draft.replace(draft.with_suffix(""))

    def _add_channel(self, topic: str, kind: str, latched: bool) -> _Channel:
        definition = type_hash = ""  # a replay passes on types that we have no definition of, such as Livox's
        if kind in typestore().types:
            definition, _ = typestore().generate_msgdef(kind, ros_version=2)
            type_hash = typestore().hash_rihs01(kind)
        schema_id = self._writer.register_schema(kind, "ros2msg", definition.encode())
        qos = [_LATCHED] if latched else []
        metadata = {"offered_qos_profiles": yaml.safe_dump(qos).strip()}
        channel = _Channel(self._writer.register_channel(topic, "cdr", schema_id, metadata), kind, type_hash, qos)
        self._channels[topic] = channel
        return channel

    def _information(self) -> dict[str, Any]:
        """rosbag2's metadata, version 9."""
        topics = [
            {
                "message_count": channel.count,
                "topic_metadata": {
                    "name": topic,
                    "type": channel.type,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": deepcopy(channel.qos),  # YAML would write a shared one as an alias
                    "type_description_hash": channel.type_hash,
                },
            }
            for topic, channel in self._channels.items()
        ]
        extent = {
            "starting_time": {"nanoseconds_since_epoch": min(self._first_ns, self._last_ns)},
            "duration": {"nanoseconds": max(self._last_ns - self._first_ns, 0)},
            "message_count": sum(channel.count for channel in self._channels.values()),
        }
        return extent | {
            "version": 9,
            "storage_identifier": "mcap",
            "relative_file_paths": [self.path.name],
            "files": [{"path": self.path.name, **deepcopy(extent)}],
            "topics_with_message_count": topics,
            "compression_format": "",  # these two are for compression around the storage format
            "compression_mode": "",
            "custom_data": None,
            "ros_distro": "jazzy",
        }

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self._failure:
            raise self._failure
        try:
            yield
        except OSError as error:
            self._failure = OSError(error.errno, error.strerror, str(self.path.parent))
            with suppress(OSError):  # anything written after half a record could not be read
                self._file.close()
            raise self._failure from error
