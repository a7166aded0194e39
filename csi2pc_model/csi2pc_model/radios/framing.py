"""Finds whole records in a byte stream that arrives in pieces and may be damaged."""

import re
from collections import Counter
from collections.abc import Callable
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

Offsets = NDArray[np.int64]

RUN_RECORDS = 32  # after this many of one size, the next are checked all at once
MAX_REPEATS = 1024
CUT = "record cut short"
STRAY = "stray bytes between records"


class Sizes(dict[tuple[Any, ...], int]):
    """Remembers the size that goes with each header. It is looked up for every record, and beats lru_cache."""

    def __init__(self, size: Callable[..., int]) -> None:
        self.size = size

    def __missing__(self, header: tuple[Any, ...]) -> int:
        if len(self) > 4096:
            self.clear()
        self[header] = self.size(*header)
        return self[header]


class Framing:
    """How one format marks its records.

    `size` takes the fields of `header` and gives the record's length, or 0 if no record begins so.
    `mark` is a pattern that stands `mark_at` bytes into a header; it makes the search quick after damage.
    Up to `preamble` bytes may come before the first record.
    """

    def __init__(self, header: str, size: Callable[..., int], mark: bytes, mark_at: int, preamble: int = 0) -> None:
        self.header = Struct(header)
        all_set = self.header.pack(*self.header.unpack(b"\xff" * self.header.size))
        self.field_bytes = np.flatnonzero(list(all_set))  # those of a header that are not skipped
        self.sizes = Sizes(size)
        self.mark = re.compile(mark, re.DOTALL)
        self.mark_at = mark_at
        self.preamble = preamble

    def begins(self, data: bytes) -> bool:
        return len(data) >= self.header.size and self.sizes[self.header.unpack_from(data)] > 0

    def count_repeats(self, data: bytes, start: int, size: int) -> int:
        """How many records in a row, after the one of `size` bytes at `start`, have the same fields as it has."""
        count = min(MAX_REPEATS, 1 + (len(data) - self.header.size - start) // size)
        headers = np.ndarray((count, self.header.size), np.uint8, data, start, (size, 1))[:, self.field_bytes]
        differing = np.flatnonzero(headers != headers[0])
        alike = int(differing[0]) // len(self.field_bytes) if len(differing) else count
        return alike - 1

    def find(self, data: bytes, start: int, stop: int) -> int | None:
        """The first whole, valid header that begins in start..stop."""
        stop = min(stop, len(data) - self.header.size + 1)
        while match := self.mark.search(data, start + self.mark_at, stop + self.header.size):
            start = match.start() - self.mark_at
            if start >= stop:
                break
            if self.sizes[self.header.unpack_from(data, start)]:
                return start
            start += 1
        return None

    def evidence(self, data: bytes) -> int | None:
        """How many bytes it takes to see that `data` is in this format."""
        start = self.find(data, 0, len(data))
        return None if start is None else start + self.header.size


class Framer:
    """A record is released once the next header confirms its length, or the stream goes quiet exactly at its end."""

    def __init__(self, framing: Framing, skipped: Counter[str]) -> None:
        self.framing = framing
        self.skipped = skipped
        self.rest = b""  # not released yet
        self.passed = 0  # bytes of the stream before `rest`
        self.lost = False  # whether the next header has to be searched for

    def split(self, chunk: bytes, quiet: bool, ended: bool) -> tuple[bytes, Offsets]:
        """A buffer, and where each released record begins in it."""
        data = self.rest + chunk
        last_header = len(data) - self.framing.header.size  # the last place where a whole header fits
        starts: list[int] = []
        at = 0
        while True:
            if self.lost:
                at = self._search(data, at, ended)
                if self.lost:
                    break
            count_before = len(starts)
            at = self._follow_lengths(data, at, starts)
            if at == len(data) and quiet:
                break
            newest_unconfirmed = len(starts) > count_before
            if at > last_header and not ended:  # wait for more bytes
                if newest_unconfirmed:
                    at = starts.pop()
                break
            # No header is where the newest record ends. A header inside that record shows that it was cut short.
            inside = self.framing.find(data, starts[-1] + 1, at) if newest_unconfirmed else None
            if inside is not None:
                self.skipped[CUT] += 1
                starts.pop()
                at = inside
            elif at <= last_header:
                self.lost = True
            else:  # the stream has ended inside a record or a header
                self.skipped[CUT] += 1
                if at > len(data):
                    starts.pop()
                break
        self.rest = data[at:]
        self.passed += at
        return data, np.array(starts, np.int64)

    def _follow_lengths(self, data: bytes, at: int, starts: list[int]) -> int:
        """Add to `starts` each record that follows the last without a break. Gives the end of the newest."""
        sizes, unpack = self.framing.sizes, self.framing.header.unpack_from
        last_header = len(data) - self.framing.header.size
        while True:
            first = at
            for _ in range(RUN_RECORDS):
                if at > last_header or not (size := sizes[unpack(data, at)]):
                    return at
                starts.append(at)
                at += size
            if at - first == RUN_RECORDS * size:  # they seem to be of one size, so many more may be
                end = at + size * self.framing.count_repeats(data, at - size, size)
                starts.extend(range(at, end, size))
                at = end

    def _search(self, data: bytes, at: int, ended: bool) -> int:
        """The next header or, with `lost` still set, the place from which to search when more bytes have come."""
        found = self.framing.find(data, at, len(data))
        if found is None:
            if ended:
                self.skipped[STRAY] += 1
            return max(at, len(data) - self.framing.header.size + 1)
        if self.passed + found > self.framing.preamble:
            self.skipped[STRAY] += 1
        self.lost = False
        return found
