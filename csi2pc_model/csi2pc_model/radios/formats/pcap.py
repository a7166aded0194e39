"""UDP datagrams out of pcap and pcapng streams.

Written here because pcap libraries pull from a whole file, a packet at a time, and stop at the first damage.
"""

import math
import re
import struct
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.radios.columns import fields, gather
from csi2pc_model.radios.framing import Framer, Framing, Offsets

MAX_PACKET = 1 << 18
SHORTEST_PACKET = 18  # an acknowledgement, after the shortest radiotap header
MAGIC = re.compile(
    rb"(?P<little>(?:\xd4\xc3|\x4d\x3c)\xb2\xa1\x02\0\x04\0|\n\r\r\n....\x4d\x3c\x2b\x1a)"
    rb"|\xa1\xb2(?:\xc3\xd4|\x3c\x4d)\0\x02\0\x04|\n\r\r\n....\x1a\x2b\x3c\x4d",
    re.DOTALL,
)
MAGIC_WITHIN = 4096  # bytes: a login banner may come first
SECTION, INTERFACE, PACKET = 0x0A0D0D0A, 1, 6
RESOLUTION_OPTION = 9
MICROSECOND_NS = 1000.0  # the tick of an interface that names none
LINK_HEADERS = (14, 16, 20, 18, 0, 4)  # Ethernet, Linux "any" in both versions, VLAN, raw IP and loopback
IP_UDP = fields(version=("u1", 0), protocol=("u1", 9), size=(">u2", 24))
IP_UDP_BYTES = 28


class Datagrams(NamedTuple):
    data: bytes
    starts: Offsets  # of the payload, or of the whole packet if it is not UDP
    sizes: Offsets  # as captured, and 0 for a packet that is not UDP
    times_ns: Offsets

    def only(self, chosen: slice | NDArray[np.bool_]) -> "Datagrams":
        return Datagrams(self.data, self.starts[chosen], self.sizes[chosen], self.times_ns[chosen])

    def copied(self) -> "Datagrams":
        """With data of their own, so that keeping them does not keep the whole buffer."""
        payloads = [self.data[start : start + size] for start, size in zip(self.starts, self.sizes, strict=True)]
        return Datagrams(b"".join(payloads), np.cumsum(self.sizes) - self.sizes, self.sizes, self.times_ns)

    def followed_by(self, later: "Datagrams") -> "Datagrams":
        if not len(self.starts):
            return later
        return Datagrams(
            self.data + later.data,
            np.concatenate([self.starts, later.starts + len(self.data)]),
            np.concatenate([self.sizes, later.sizes]),
            np.concatenate([self.times_ns, later.times_ns]),
        )


NO_DATAGRAMS = Datagrams(b"", *np.zeros((3, 0), np.int64))


def record_size(captured: int, original: int) -> int:
    return 16 + captured if SHORTEST_PACKET <= captured <= original <= MAX_PACKET else 0


def block_size(kind: int, size: int) -> int:
    known = 1 <= kind <= 10 or kind in (SECTION, 0xBAD, 0x40000BAD)
    return size if known and size % 4 == 0 and (32 if kind == PACKET else 12) <= size <= MAX_PACKET else 0


def framing(order: str, blocks: bool) -> Framing:
    """A packet is marked by its two equal sizes, and in pcap by the IP and UDP header that follows."""
    sizes = rb"(..\0\0)\1" if order == "<" else rb"(\0\0..)\1"
    if blocks:
        return Framing(order + "II20x", block_size, struct.pack(order + "I", PACKET) + rb".{16}" + sizes, 0)
    link_header = b"|".join(b".{%d}" % size for size in LINK_HEADERS)
    return Framing(order + "8xII30x", record_size, sizes + b"(?:" + link_header + rb")\x45.{8}\x11", 8)


def evidence(data: bytes) -> int | None:
    match = MAGIC.search(data, 0, MAGIC_WITHIN)
    return match.end() if match else None


def file_header() -> bytes:
    """The start of a pcap stream of raw IP packets, with times in nanoseconds."""
    return struct.pack("<IHH8xII", 0xA1B23C4D, 2, 4, MAX_PACKET, 101)


def record(payload: bytes, time_ns: int) -> bytes:
    """A datagram as a record of that stream."""
    packet = struct.pack(">B8xB14xH2x", 0x45, 17, min(8 + len(payload), 0xFFFF)) + payload
    return struct.pack("<4I", *divmod(time_ns, 10**9), len(packet), len(packet)) + packet


class Pcap:
    """The first chunk holds the magic number, since that is how the format was recognised."""

    def __init__(self, first: bytes, skipped: Counter[str]) -> None:
        magic = MAGIC.search(first, 0, MAGIC_WITHIN)
        assert magic
        self.order = "<" if magic["little"] else ">"
        self.blocks = magic[0].startswith(b"\n")
        self.tick_ns = 1 if b"\x3c" in magic[0] else 1000
        self.interface_ticks_ns: list[float] = []
        self.framer = Framer(framing(self.order, self.blocks), skipped)
        self.unread = magic.start() + (0 if self.blocks else 24)

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Datagrams:
        chunk, self.unread = chunk[self.unread :], max(0, self.unread - len(chunk))
        data, starts = self.framer.split(chunk, quiet, ended)
        words = gather(data, starts, (self.order + "u4", 6)).astype(np.int64).T
        if self.blocks:
            starts, sizes, times_ns = self.packet_blocks(data, starts, words)
        else:
            starts, sizes, times_ns = starts + 16, words[2], words[0] * 10**9 + words[1] * self.tick_ns
        payloads, payload_sizes = starts.copy(), np.zeros_like(sizes)
        for link in LINK_HEADERS:
            if payload_sizes.all():
                break
            header, room = gather(data, starts + link, IP_UDP), sizes - link - IP_UDP_BYTES
            udp = (header["version"] == 0x45) & (header["protocol"] == 17) & (room > 0) & (payload_sizes == 0)
            np.copyto(payloads, starts + link + IP_UDP_BYTES, where=udp)
            np.copyto(payload_sizes, room, where=udp)
        return Datagrams(data, payloads, payload_sizes, times_ns)

    def packet_blocks(self, data: bytes, starts: Offsets, words: Offsets) -> tuple[Offsets, Offsets, Offsets]:
        kinds, sizes, interfaces, high, low, captured = words
        ticks_ns = np.empty(len(starts))
        changes = np.flatnonzero((kinds == SECTION) | (kinds == INTERFACE)).tolist()
        for start, stop in zip([0, *changes], [*changes, len(starts)], strict=True):
            known = np.array([*self.interface_ticks_ns, MICROSECOND_NS])
            ticks_ns[start:stop] = known.take(interfaces[start:stop], mode="clip")
            if stop < len(starts) and kinds[stop] == SECTION:
                self.interface_ticks_ns.clear()
            elif stop < len(starts) and len(self.interface_ticks_ns) < 256:
                self.interface_ticks_ns.append(self.interface_tick_ns(data[starts[stop] : starts[stop] + sizes[stop]]))
        ticks = (high & 0x3FFFFFFF) << 32 | low
        # Whole nanoseconds are multiplied as integers, since a float has too few digits for a date.
        times_ns = ticks * (ticks_ns // 1).astype(np.int64) + (ticks * (ticks_ns % 1)).astype(np.int64)
        times_ns &= 2**62 - 1  # so that a damaged time cannot overflow later
        packets = kinds == PACKET
        return starts[packets] + 28, np.minimum(captured, sizes - 32)[packets], times_ns[packets]

    def interface_tick_ns(self, block: bytes) -> float:
        at = 16
        while at + 8 <= len(block):
            code, size, exponent = struct.unpack_from(self.order + "HHB", block, at)
            if code == RESOLUTION_OPTION:
                base = 2 if exponent & 0x80 else 10
                return 1e9 / base ** (exponent & 0x7F)
            at += 4 + 4 * math.ceil(size / 4)  # options are padded to whole words
        return MICROSECOND_NS
