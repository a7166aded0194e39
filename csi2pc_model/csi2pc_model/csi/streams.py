"""From packets as they come, with transmitters and shapes mixed, to a window that holds one stream a receiver."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.clocks import JUMP_NS
from csi2pc_model.csi.packet import Packet, Stream
from csi2pc_model.errors import InputError

BLOCK_PACKETS = 128  # few enough to stay in the processor's cache
LATE_PACKETS = 16  # a search back through packets ends after this many in a row that are too old


class Trace(NamedTuple):
    """Packets of one stream, in order of time."""

    stream: Stream
    stamps: NDArray[np.int64]  # (packet,)
    values: NDArray[np.complex64]  # (packet, receive * transmit, tone)

    def part(self, packets: slice) -> "Trace":
        return Trace(self.stream, self.stamps[packets], self.values[packets])

    def split(self, stamp_ns: int) -> tuple["Trace", "Trace"]:
        """The packets up to that time, and those after it."""
        count = int(self.stamps.searchsorted(stamp_ns, "right"))
        return self.part(slice(count)), self.part(slice(count, None))


def empty_trace(stream: Stream) -> Trace:
    shape = (0, stream.chains, len(stream.tones))
    return Trace(stream, np.empty(0, np.int64), np.empty(shape, np.complex64))


def joined(old: Trace, new: Trace) -> Trace:
    """The packets of both, in order of time."""
    if not (len(old.stamps) and len(new.stamps)):
        return new if len(new.stamps) else old
    stamps, values = np.concatenate([old.stamps, new.stamps]), np.concatenate([old.values, new.values])
    order = slice(None) if new.stamps[0] >= old.stamps[-1] else np.argsort(stamps, kind="stable")
    return Trace(new.stream, stamps[order], values[order])


def layout(stream: Stream) -> tuple[int, int, tuple[int, ...]]:
    """What a model needs to be the same."""
    return stream.receive_count, stream.transmit_count, stream.tones


def choose_streams(counts: Counter[Stream], wanted: Sequence[Stream] | None = None) -> list[Stream]:
    """The match for each wanted stream or, with none wanted, each receiver's dominant stream."""
    heard = _busiest_first(counts)
    if wanted is None:
        dominant: dict[str, Stream] = {}
        for stream in heard:
            dominant.setdefault(stream.receiver, stream)
        return sorted(dominant.values())
    chosen = []
    for want in wanted:
        match = best_match(counts, want, by_name=len(wanted) > 1)
        if not match:
            raise InputError("CSI", _mismatch(want, heard))
        chosen.append(match)
    return chosen


def best_match(counts: Counter[Stream], want: Stream, *, by_name: bool) -> Stream | None:
    """The busiest stream with the wanted layout, from the wanted transmitter if that is heard.

    A model of one receiver takes any receiver's name. With several, only their names tell them apart.
    """
    fits = [stream for stream in _busiest_first(counts) if layout(stream) == layout(want)]
    if by_name:
        fits = [stream for stream in fits if stream.receiver == want.receiver]
    return min(fits, key=lambda s: (s.transmitter != want.transmitter, s.receiver != want.receiver), default=None)


def _busiest_first(counts: Counter[Stream]) -> list[Stream]:
    return sorted(counts, key=lambda stream: (-counts[stream], stream))


def _mismatch(want: Stream, heard: list[Stream]) -> str:
    def describe(stream: Stream) -> str:
        renumbered = len(stream.tones) == len(want.tones) and stream.tones != want.tones
        return f"{stream} (other subcarriers)" if renumbered else str(stream)

    others = f" and {len(heard) - 4} more" if len(heard) > 4 else ""
    return f"the model needs {want}, but heard {'; '.join(map(describe, heard[:4])) or 'nothing'}{others}"


def by_stream(packets: Iterable[Packet]) -> dict[Stream, list[Packet]]:
    groups: defaultdict[tuple, list[Packet]] = defaultdict(list)
    last_key = None
    for packet in packets:
        # This key is several times cheaper than Packet.stream, and cheaper to compare with the last than to look up.
        key = packet.receiver, packet.transmitter, packet.values.shape, packet.tones.tobytes(), packet.centre_hz
        if key != last_key:
            last_key = key
            group = groups[key]
        group.append(packet)
    return {group[0].stream: group for group in groups.values()}


def stack(stream: Stream, packets: Sequence[Packet]) -> Trace:
    """One or more packets of a stream as arrays."""
    packets = sorted(packets, key=attrgetter("stamp_ns"))
    values = np.ascontiguousarray(np.concatenate([packet.values for packet in packets]), np.complex64)
    stamps = np.array([packet.stamp_ns for packet in packets], np.int64)
    return Trace(stream, stamps, values.reshape(len(packets), -1, len(stream.tones)))


def usable(trace: Trace) -> Trace:
    """Values that are not finite become 0, in place, and packets of only zeros are left out."""
    stream, stamps, values = trace
    parts = values.view(np.float32).reshape(len(values), -1)
    power = np.einsum("ij,ij->i", parts, parts)
    if all(0 < each < math.inf for each in power.tolist()):
        return trace
    values[~np.isfinite(values)] = 0
    power = np.einsum("ij,ij->i", parts, parts)
    kept = np.isfinite(power) & (power > 0)
    return Trace(stream, stamps[kept], values[kept])


def is_usable(packet: Packet) -> bool:
    """Whether `usable` would keep this packet."""
    return len(usable(stack(packet.stream, [packet])).stamps) > 0


def usable_stamps(packets: Iterator[Packet]) -> dict[Stream, NDArray[np.int64]]:
    """The stamps of each stream's usable packets, in ascending order."""
    blocks = defaultdict(list)
    for trace in in_traces(packets):
        blocks[trace.stream].append(usable(trace).stamps)
    return {stream: np.sort(np.concatenate(stamps)) for stream, stamps in blocks.items()}


def in_traces(packets: Iterator[Packet]) -> Iterator[Trace]:
    """Any number of packets, as a succession of short traces."""
    while block := list(islice(packets, BLOCK_PACKETS)):
        for stream, of_stream in by_stream(block).items():
            yield stack(stream, of_stream)


def window(packets: Sequence[Packet], wanted: Sequence[Stream] | None, seconds: float) -> list[Trace]:
    """The newest `seconds` of each chosen stream, ending at the first one's newest packet.

    `packets` are in order of arrival. Those from before a jump back in time are left out.
    """
    if not len(packets):
        raise InputError("CSI", "there are no packets")
    span_ns = round(seconds * 1e9)
    last_ns = packets[-1].stamp_ns
    groups = by_stream(_since(packets, last_ns - span_ns))
    chosen = choose_streams(Counter({stream: len(group) for stream, group in groups.items()}), wanted)
    end_ns = max(packet.stamp_ns for packet in groups[chosen[0]])
    if end_ns < last_ns:
        groups = by_stream(_since(packets, end_ns - span_ns))
    traces = []
    for stream in chosen:
        trace = usable(stack(stream, groups[stream]))
        traces.append(trace.part(window_slice(trace.stamps, end_ns, seconds)))
    if not len(traces[0].stamps):
        raise InputError("CSI", "the newest packets hold only zeros or NaN")
    return traces


def window_slice(stamps: NDArray[np.int64], end_ns: int, seconds: float) -> slice:
    """Where `end - seconds < stamp <= end`."""
    start, stop = stamps.searchsorted((end_ns - round(seconds * 1e9), end_ns), "right").tolist()
    return slice(start, stop)


def _since(packets: Sequence[Packet], start_ns: int) -> list[Packet]:
    """The packets stamped after `start_ns` and since the last jump back. Older ones are not visited."""
    kept = []
    too_old = 0  # in a row
    later: dict[str, tuple[int, int]] = {}  # each receiver's next two stamps
    for packet in reversed(packets):
        stamp = packet.stamp_ns
        following, after_that = later.get(packet.receiver) or (stamp, stamp)
        if stamp - following > JUMP_NS and stamp - after_that > JUMP_NS:  # one early packet is no jump
            break
        later[packet.receiver] = stamp, following
        if stamp > start_ns:
            kept.append(packet)
            too_old = 0
        else:
            too_old += 1
            if too_old == LATE_PACKETS:
                break
    return kept[::-1]
