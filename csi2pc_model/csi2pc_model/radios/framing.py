"""Finds whole records in a byte stream that arrives in pieces and may be damaged."""

import re
from collections import Counter
from collections.abc import Callable
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

Offsets = NDArray[np.int64]

CUT = "record cut short"
STRAY = "stray bytes between records"


class Sizes(dict[tuple[Any, ...], int]):
    """Remembers the size that goes with each header. It is looked up for every record, and beats lru_cache."""

    def __init__(self, size: Callable[..., int]) -> None:
        self.size = size

    def __missing__(self, header: tuple[Any, ...]) -> int:
        if len(self) > 4096:
            self.clear()
        return self.setdefault(header, self.size(*header))


class Framing:
    """How one format marks its records.

    `size` takes the fields of `header` and gives the record's length, or 0 if no record begins so.
    `mark` is a pattern that stands `mark_at` bytes into a header; it makes the search quick after damage.
    Up to `preamble` bytes may come before the first record.
    """

    def __init__(self, header: str, size: Callable[..., int], mark: bytes, mark_at: int, preamble: int = 0) -> None:
        self.header = Struct(header)
        self.sizes = Sizes(size)
        self.mark = re.compile(mark, re.DOTALL)
        self.mark_at = mark_at
        self.preamble = preamble

    def begins(self, data: bytes) -> bool:
        return len(data) >= self.header.size and self.sizes[self.header.unpack_from(data)] > 0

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
    """A record is released once the next header confirms its length, or the stream rests exactly at its end."""

    def __init__(self, framing: Framing, skipped: Counter[str]) -> None:
        self.framing = framing
        self.skipped = skipped
        self.rest = b""
        self.passed = 0  # bytes of the stream before `rest`
        self.lost = False

    def split(self, chunk: bytes, resting: bool, ended: bool) -> tuple[bytes, Offsets]:
        """A buffer, and where each released record begins in it."""
        data = self.rest + chunk
        starts: list[int] = []
        framing, at = self.framing, 0
        sizes, unpack, last = framing.sizes, framing.header.unpack_from, len(data) - framing.header.size
        while True:
            if self.lost:
                found = framing.find(data, at, len(data))
                if found is None:
                    at = max(at, last + 1)
                    self.skipped.update([STRAY] * ended)
                    break
                self.skipped.update([STRAY] * (self.passed + found > framing.preamble))
                at, self.lost = found, False
            run = len(starts)
            while at <= last and (size := sizes[unpack(data, at)]):
                starts.append(at)
                at += size
            if at == len(data) and resting:
                break
            unconfirmed = len(starts) > run
            if at > last and not ended:
                at = starts.pop() if unconfirmed else at
                break
            inside = framing.find(data, starts[-1] + 1, at) if unconfirmed else None
            if inside is None and at <= last:
                self.lost = True
                continue
            self.skipped[CUT] += 1
            if inside is not None or at > len(data):
                starts.pop()
            if inside is None:
                break
            at = inside
        self.rest = data[at:]
        self.passed += at
        return data, np.array(starts, np.int64)
