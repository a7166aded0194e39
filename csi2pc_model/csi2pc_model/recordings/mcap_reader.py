"""Reads an MCAP file through its index, or record by record where a killed recorder left none."""

import heapq
import io
import itertools
import sys
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import lz4.frame
from mcap.exceptions import RecordLengthLimitExceeded
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, DataEnd, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.summary import Summary

from csi2pc_model.recordings.topics import MAX_RECORD_BYTES, RawMessage, Topic

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAGIC = b"\x89MCAP0\r\n"  # at both ends of a finished file
SPAN_BYTES = 1 << 20
OVER_LIMIT = f"a record is over the limit of {MAX_RECORD_BYTES >> 20} MB"


@dataclass
class Span:
    """A run of whole records that is read at once: a chunk or so."""

    start: int  # in bytes from the start of the file
    end: int
    first_ns: int  # the earliest arrival of its messages
    channels: set[int]  # that it has messages on; empty if the index does not say


class McapReader:
    """ValueError, or whatever the library raises for a damaged field, if the file cannot be opened."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._counts = Counter[int]()
        self._spans: list[Span] = []

        start = file.read(len(MAGIC))
        if start != MAGIC:
            raise ValueError("it is not an MCAP file" if start else "it is empty")
        end = file.seek(-len(MAGIC), io.SEEK_END)
        self.unfinished = end == 0 or file.read() != MAGIC
        file.seek(0)
        summary = None if self.unfinished else SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        self.damaged = False
        if summary and summary.statistics and summary.chunk_indexes and summary.channels:
            self._take_index(summary, summary.statistics.channel_message_counts)
        else:
            self._make_index()
        self._topics = {key: self._topic(channel) for key, channel in self._channels.items()}
        self.topics = list(self._topics.values())
        self.encodings = {channel.message_encoding for channel in self._channels.values()}

    def messages(self, names: Collection[str]) -> Iterator[RawMessage]:
        """The messages on those topics in order of arrival, even where chunks overlap in time."""
        wanted = {key: topic for key, topic in self._topics.items() if topic.name in names}
        spans = [span for span in self._spans if not span.channels or not span.channels.isdisjoint(wanted)]
        waiting: list[tuple[int, int, RawMessage]] = []
        order = itertools.count()  # keeps messages of one time in the file's order
        for span in sorted(spans, key=lambda span: span.first_ns):
            while waiting and waiting[0][0] <= span.first_ns:
                yield heapq.heappop(waiting)[2]
            self._file.seek(span.start)
            for record in _records(self._file, span.end):
                for message in _contents(record):
                    if isinstance(message, Message) and message.channel_id in wanted:
                        raw = RawMessage(wanted[message.channel_id], message.log_time, message.data)
                        heapq.heappush(waiting, (raw.arrival_ns, next(order), raw))
        while waiting:
            yield heapq.heappop(waiting)[2]

    def _topic(self, channel: Channel) -> Topic:
        schema = self._schemas.get(channel.schema_id)
        kind, definition = (schema.name, schema.data.decode()) if schema else ("", "")
        return Topic(channel.topic, kind, definition, self._counts[channel.id])

    def _take_index(self, summary: Summary, counts: dict[int, int]) -> None:
        self._schemas, self._channels, self._counts = summary.schemas, summary.channels, Counter(counts)
        for chunk in summary.chunk_indexes:
            if max(chunk.uncompressed_size, chunk.chunk_length) > MAX_RECORD_BYTES:
                raise ValueError(OVER_LIMIT)
            start, channels = chunk.chunk_start_offset, set(chunk.message_index_offsets)
            self._spans.append(Span(start, start + chunk.chunk_length, chunk.message_start_time, channels))

    def _make_index(self) -> None:
        """Read up to the last whole record. After a power cut, one can be of full length but partly unwritten."""
        size = self._file.seek(0, io.SEEK_END)
        start = self._file.seek(len(MAGIC))
        try:
            for record in _records(self._file, size):
                if isinstance(record, DataEnd):
                    return
                self._index_record(_contents(record), start, self._file.tell())
                start = self._file.tell()
        except RecordLengthLimitExceeded as error:
            raise ValueError(OVER_LIMIT) from error
        except Exception:  # the library raises whatever a damaged field causes
            self.damaged = not self.unfinished

    def _index_record(self, contents: list[McapRecord], start: int, end: int) -> None:
        for record in contents:
            if isinstance(record, Schema):
                self._schemas[record.id] = record
            elif isinstance(record, Channel):
                self._channels[record.id] = record
            elif isinstance(record, Message):
                if not self._spans or start - self._spans[-1].start > SPAN_BYTES:
                    self._spans.append(Span(start, end, record.log_time, set()))
                span = self._spans[-1]
                span.end, span.first_ns = end, min(span.first_ns, record.log_time)
                span.channels.add(record.channel_id)
                self._counts[record.channel_id] += 1


def _records(stream: BinaryIO, end: int) -> Iterator[McapRecord]:
    """The records from the stream's position to `end`, with chunks still packed."""
    for record in StreamReader(stream, skip_magic=True, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES).records:
        yield record
        if stream.tell() >= end:
            return


def _contents(record: McapRecord) -> list[McapRecord]:
    """A chunk's records, or else the record itself.

    The library would unpack all of a chunk before comparing its size with the stated one, so that is done here.
    """
    if not isinstance(record, Chunk):
        return [record]
    size, data = record.uncompressed_size, record.data
    if size > MAX_RECORD_BYTES:
        raise RecordLengthLimitExceeded(0, size, MAX_RECORD_BYTES)
    if record.compression:
        codec = {"zstd": zstd, "lz4": lz4.frame}[record.compression]
        with codec.open(io.BytesIO(data)) as packed:
            data = packed.read(size + 1)
    if len(data) != size or (record.uncompressed_crc and record.uncompressed_crc != zlib.crc32(data)):
        raise ValueError("a chunk is damaged")
    return list(_records(io.BytesIO(data), size)) if size else []
