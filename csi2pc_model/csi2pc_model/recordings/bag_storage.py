"""Raw messages from a bag's MCAP or sqlite3 files: whole or cut, plain or compressed.

A killed recorder leaves no metadata.yaml, so nothing here depends on it.
"""

import shutil
import struct
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import apsw
from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from csi2pc_model.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RECORD_BYTES = 512 << 20
UNFINISHED = "unfinished bag file, read as far as it goes (csi2pc convert makes it whole)"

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
            _check_size(max((chunk.uncompressed_size for chunk in self.chunks), default=0))
            return
        if self.bio.read(8) != _MCAP_MAGIC:
            raise ValueError("it is not an MCAP file" if size else "it is empty")
        self.data_start = self.data_end = 8
        while len(head := self.bio.read(9)) == 9:
            kind, length = struct.unpack("<BQ", head)
            if not 0 < kind < _DATA_END or self.data_end + 9 + length > size:
                break
            _check_size(int.from_bytes(self.bio.read(24)[16:], "little") if kind == _CHUNK else length)
            self.data_end = self.bio.seek(self.data_end + 9 + length)
        self.meta_scan()
        assert self.statistics
        counts = self.statistics.channel_message_counts
        self.connections = [c._replace(msgcount=counts.get(c.id, 0)) for c in self.connections]

    def messages(self, connections: Collection[Connection], start: Any = None, stop: Any = None) -> Any:
        return super().messages(connections) if self.chunks else self.messages_scan(connections)


class _Sqlite(Sqlite3Reader):
    """rosbags' reader, made to take any file name and to see the write-ahead log of a killed recorder."""

    unfinished = False

    def open(self) -> None:
        path = Path(str(self.path)).absolute()
        self.unfinished = Path(f"{path}-wal").exists()
        uri = path.as_uri() + ("" if self.unfinished else "?immutable=1")
        self.dbconn = apsw.Connection(uri, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
        self._open()


def _check_size(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"a record is over the limit of {MAX_RECORD_BYTES >> 20} MB")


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
            raise InputError(file, f"cannot be read as a bag: {error or 'it is damaged'}") from error
        yield stack.enter_context(closing(storage))


def readable_files(files: Sequence[Path], skipped: Counter[str]) -> tuple[list[Path], list[Connection]]:
    """The files that open, and their topics. InputError if none does."""
    readable, connections, faults = [], [], []
    for file in files:
        try:
            with _opened(file) as storage:
                readable.append(file)
                connections += storage.connections
                skipped.update([UNFINISHED] * storage.unfinished)
        except InputError as error:
            faults.append(error)
            skipped[f"{file.name} {error.cause}"] += 1
    if not readable:
        raise faults[0]
    return readable, connections


def raw_messages(
    files: Sequence[Path], topics: Collection[str], skipped: Counter[str]
) -> Iterator[tuple[Connection, int, bytes]]:
    """Each message on those topics as (connection, arrival time, CDR bytes), in order of arrival."""
    for file in files if topics else ():
        with _opened(file) as storage:
            try:
                for connection, time_ns, data in storage.messages(
                    [c for c in storage.connections if c.topic in topics]
                ):
                    if data[:4] == _ZSTD_MAGIC:  # CDR starts with a zero
                        data = zstd.ZstdDecompressor().decompress(data, MAX_RECORD_BYTES)
                    yield connection, time_ns, data
            except Exception:  # as above
                skipped[f"{file.name} is damaged, and was read as far as the damage"] = 1
