"""Raw messages from a bag's MCAP or sqlite3 files: whole or cut, plain or compressed.

A killed recorder leaves no metadata.yaml, so nothing here depends on it.
"""

import shutil
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.mcap_reader import McapReader
from csi2pc_model.recordings.sqlite_reader import SqliteReader
from csi2pc_model.recordings.topics import MAX_RECORD_BYTES, RawMessage

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

UNFINISHED = "unfinished bag file, read as far as it goes (csi2pc convert makes it whole)"

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # CDR starts with a zero, so a message that starts with this is compressed


class Storage(NamedTuple):
    """One open file of a bag."""

    file: Path
    reader: McapReader | SqliteReader

    def messages(self, topics: Collection[str], skipped: Counter[str]) -> Iterator[RawMessage]:
        """The messages on those topics, in order of arrival."""
        damaged = self.reader.damaged
        try:
            for raw in self.reader.messages(topics):
                if raw.data[:4] == _ZSTD_MAGIC:
                    raw = raw._replace(data=zstd.ZstdDecompressor().decompress(raw.data, MAX_RECORD_BYTES))
                yield raw
        except Exception:  # the libraries raise whatever a damaged field causes
            damaged = True
        if damaged:
            skipped[f"{self.file.name} is damaged, and was read as far as the damage"] = 1


def storages(files: Sequence[Path], skipped: Counter[str]) -> Iterator[Storage]:
    """Each file that opens, kept open until the next is asked for. InputError if none opens."""
    faults = []
    for file in files:
        with ExitStack() as stack:
            try:
                reader = _open(file, stack)
            except InputError as error:
                faults.append(error)
                skipped[f"{file.name} {error.cause}"] += 1
                continue
            if reader.unfinished:
                skipped[UNFINISHED] += 1
            yield Storage(file, reader)
    if len(faults) == len(files):
        raise faults[0]


def raw_messages(files: Sequence[Path], topics: Collection[str], skipped: Counter[str]) -> Iterator[RawMessage]:
    if not topics:
        return
    for storage in storages(files, skipped):
        yield from storage.messages(topics, skipped)


def _open(file: Path, stack: ExitStack) -> McapReader | SqliteReader:
    reader: McapReader | SqliteReader
    try:
        plain = file
        if file.suffix == ".zstd":
            plain = Path(stack.enter_context(TemporaryDirectory()), file.stem)
            with zstd.open(file) as packed, plain.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        if plain.suffix == ".mcap":
            reader = McapReader(stack.enter_context(plain.open("rb")))
        else:
            reader = stack.enter_context(closing(SqliteReader(plain)))
    except Exception as error:  # the libraries raise whatever a damaged field causes
        raise InputError(file, f"cannot be read as a bag: {str(error) or 'it is damaged'}") from error
    if "ros1" in reader.encodings:
        advice = "make a ROS 2 bag from the original .bag with rosbags-convert --src FILE --dst FOLDER"
        raise InputError(file, f"is a ROS 1 recording in MCAP; {advice}")
    if reader.encodings and "cdr" not in reader.encodings:
        raise InputError(file, f"holds {' and '.join(sorted(reader.encodings))} messages, and none of ROS 2")
    return reader
