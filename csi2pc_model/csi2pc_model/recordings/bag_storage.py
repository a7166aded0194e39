"""Raw messages from a bag's MCAP or sqlite3 files: whole or cut, plain or compressed.

A killed recorder leaves no metadata.yaml, so nothing here depends on it.
"""

import shutil
import sqlite3
import struct
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import lz4.frame
from rosbags.interfaces import Connection, ConnectionExtRosbag2, MessageDefinition, MessageDefinitionFormat
from rosbags.rosbag2.storage_mcap import DECOMPRESSORS, McapReader

from csi2pc_model.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RECORD_BYTES = 512 << 20
UNFINISHED = "unfinished bag file, read as far as it goes (csi2pc convert makes it whole)"

Raw = tuple[Connection, int, bytes]  # with its arrival time, and serialised as CDR

_MCAP_MAGIC, _ZSTD_MAGIC = b"\x89MCAP0\r\n", b"\x28\xb5\x2f\xfd"
_CHUNK, _DATA_END = 0x06, 0x0F


class _Mcap(McapReader):
    """rosbags' reader, which refuses a file with no footer, made to read such a file up to its last whole record."""

    unfinished = False

    def _open(self) -> None:
        assert self.bio
        size = self.bio.seek(0, 2)
        self.bio.seek(max(size - 8, 0))
        self.unfinished = size <= 8 or self.bio.read() != _MCAP_MAGIC
        self.bio.seek(0)
        if not self.unfinished:
            super()._open()
            _check_size(max((max(c.uncompressed_size, c.compressed_size) for c in self.chunks), default=0))
            return
        if self.bio.read(8) != _MCAP_MAGIC:
            raise ValueError("it is not an MCAP file" if size else "it is empty")
        counts, end = Counter[int](), 8
        while len(head := self.bio.read(33)) >= 9:
            kind, length = struct.unpack_from("<BQ", head)
            if not 0 < kind < _DATA_END or end + 9 + length > size:
                break
            _check_size(max(length, int.from_bytes(head[25:], "little") if kind == _CHUNK else 0))
            self.data_start, self.data_end = end, end + 9 + length
            try:
                self.meta_scan()
            except Exception:  # a power cut can leave a record of full length but partly unwritten
                break
            assert self.statistics
            counts.update(self.statistics.channel_message_counts)
            end = self.bio.seek(self.data_end)
        self.data_start, self.data_end = 8, end
        self.connections = [c._replace(msgcount=counts[c.id]) for c in self.connections]

    def messages(self, connections: Collection[Connection], start: Any = None, stop: Any = None) -> Any:
        return super().messages(connections) if self.chunks else self.messages_scan(connections)


class _Sqlite:
    """rosbags' reader fails on names with ?, # or %, and misses what a killed recorder left in the write-ahead log."""

    def __init__(self, path: Path) -> None:
        self.unfinished = Path(f"{path}-wal").exists()
        self.connections: list[Connection] = []
        mode = "mode=ro" if self.unfinished else "immutable=1"
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, check_same_thread=False)

    def open(self) -> None:
        query = self._database.execute
        self._database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RECORD_BYTES)
        counts = dict(query("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        texts = {}
        with suppress(sqlite3.OperationalError):  # older bags have no such table
            texts = dict(query("SELECT topic_type, encoded_message_definition FROM message_definitions"))
        for key, topic, kind in query("SELECT id, name, type FROM topics"):
            definition = MessageDefinition(MessageDefinitionFormat.MSG, texts.get(kind, ""))
            extra = ConnectionExtRosbag2("cdr", [])
            self.connections.append(Connection(key, topic, kind, definition, "", counts.get(key, 0), extra, self))

    def messages(self, connections: Collection[Connection]) -> Iterator[Raw]:
        wanted = {connection.id: connection for connection in connections}
        where = f"WHERE topic_id IN ({','.join('?' * len(wanted))}) ORDER BY timestamp"
        rows = self._database.execute(f"SELECT topic_id, timestamp, data FROM messages {where}", list(wanted))
        return ((wanted[key], arrival_ns, data) for key, arrival_ns, data in rows)

    def close(self) -> None:
        self._database.close()


def _check_size(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"a record is over the limit of {MAX_RECORD_BYTES >> 20} MB")


def _unpack_chunk(codec: Any, packed: bytes, stated_size: int) -> bytes:
    _check_size(stated_size)
    with codec.open(BytesIO(packed)) as chunk:
        return chunk.read(stated_size + 1)


# rosbags unpacks all of a chunk before it compares the size with the one stated.
DECOMPRESSORS.update(zstd=partial(_unpack_chunk, zstd), lz4=partial(_unpack_chunk, lz4.frame))


@contextmanager
def _opened(file: Path) -> Iterator[_Mcap | _Sqlite]:
    with ExitStack() as stack:
        try:
            plain = file
            if file.suffix == ".zstd":
                plain = Path(stack.enter_context(TemporaryDirectory()), file.stem)
                with zstd.open(file) as packed, plain.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
            storage = _Mcap(plain) if plain.suffix == ".mcap" else _Sqlite(plain)
            storage.open()
        except Exception as error:  # rosbags lets through whatever a damaged field causes
            raise InputError(file, f"cannot be read as a bag: {str(error) or 'it is damaged'}") from error
        yield stack.enter_context(closing(storage))


def storages(files: Sequence[Path], skipped: Counter[str]) -> Iterator["Storage"]:
    """Each file that opens, open until the next is asked for. InputError if none does."""
    faults = []
    for file in files:
        try:
            with _opened(file) as reader:
                skipped.update([UNFINISHED] * reader.unfinished)
                yield Storage(file, reader)
        except InputError as error:
            faults.append(error)
            skipped[f"{file.name} {error.cause}"] += 1
    if len(faults) == len(files):
        raise faults[0]


class Storage(NamedTuple):
    file: Path
    reader: _Mcap | _Sqlite

    def messages(self, topics: Collection[str], skipped: Counter[str]) -> Iterator[Raw]:
        """The messages on those topics, in order of arrival."""
        if not (connections := [c for c in self.reader.connections if c.topic in topics and c.msgcount]):
            return
        try:
            for connection, arrival_ns, data in self.reader.messages(connections):
                if data[:4] == _ZSTD_MAGIC:  # CDR starts with a zero
                    data = zstd.ZstdDecompressor().decompress(data, MAX_RECORD_BYTES)
                yield connection, arrival_ns, data
        except Exception:  # as on opening
            skipped[f"{self.file.name} is damaged, and was read as far as the damage"] = 1


def raw_messages(files: Sequence[Path], topics: Collection[str], skipped: Counter[str]) -> Iterator[Raw]:
    for storage in storages(files, skipped) if topics else ():
        yield from storage.messages(topics, skipped)
