"""Sorts packets as they come into the streams that a model listens to, and notices what is wrong with them."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence

from csi2pc_model.csi.clocks import JUMP_NS, JumpWatch
from csi2pc_model.csi.packet import Packet, Stream
from csi2pc_model.csi.streams import Trace, best_match, by_stream, choose_streams, empty_trace, stack, usable
from csi2pc_model.dataset.pairing import SILENT_NS
from csi2pc_model.errors import InputError

FORGOTTEN_NS = 3_000_000_000  # a stream that was not heard for this long gives way to another of its layout
RATE_SPAN_NS = 2_000_000_000


class Sorter:
    def __init__(self, wanted: Sequence[Stream]) -> None:
        self._wanted = wanted
        self._watches: defaultdict[str, JumpWatch] = defaultdict(JumpWatch)
        self._previous: dict[str, Packet] = {}  # each receiver's
        self._counts = Counter[Stream]()
        self._heard_ns: dict[Stream, int] = {}

    def since_last_jump(self, packets: Iterable[Packet]) -> tuple[list[Packet], bool]:
        """The packets after the last jump back in time, and whether there was one."""
        kept: list[Packet] = []
        jumped = False
        for packet in packets:
            if self._watches[packet.receiver].jumped(packet.stamp_ns):
                self._watches.clear()
                self._heard_ns.clear()
                self._counts.clear()
                # A jump is believed only at a receiver's second packet, so the first ones have already passed.
                kept = [first for first in self._previous.values() if abs(first.stamp_ns - packet.stamp_ns) < JUMP_NS]
                jumped = True
            kept.append(packet)
            self._previous[packet.receiver] = packet
        return kept, jumped

    def traces(self, packets: Sequence[Packet]) -> list[Trace]:
        """One for each wanted stream, which may be empty. InputError if nothing that is heard suits the model."""
        groups = by_stream(packets)
        for stream, group in groups.items():
            self._counts[stream] += len(group)
            self._heard_ns[stream] = group[-1].stamp_ns
        newest_ns = packets[-1].stamp_ns
        for stream in [stream for stream, heard_ns in self._heard_ns.items() if newest_ns - heard_ns >= FORGOTTEN_NS]:
            del self._heard_ns[stream], self._counts[stream]

        matches = [best_match(self._counts, want, by_name=len(self._wanted) > 1) for want in self._wanted]
        if not any(matches):
            raise self.mismatch()
        return [
            usable(stack(match, groups[match])) if match in groups else empty_trace(match or want)
            for match, want in zip(matches, self._wanted, strict=True)
        ]

    def mismatch(self) -> InputError:
        """Why the packets so far give no estimate."""
        if not self._counts:
            return InputError("CSI", "there are no packets")
        try:
            choose_streams(self._counts, self._wanted)
        except InputError as error:
            return error
        return InputError("CSI", "the newest packets hold only zeros or NaN, or are not of the model's stream")


class Reception:
    """How one receiver has been heard lately."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._stamps: deque[int] = deque()

    def add(self, trace: Trace) -> None:
        if not len(trace.stamps):
            return
        self.stream = trace.stream
        self._stamps.extend(trace.stamps.tolist())
        while len(self._stamps) > 2 and self._stamps[-1] - self._stamps[0] > RATE_SPAN_NS:
            self._stamps.popleft()

    def silent(self, now_ns: int) -> bool:
        return not self._stamps or now_ns - self._stamps[-1] >= SILENT_NS

    @property
    def rate_hz(self) -> float:
        """Infinite until there has been time to tell."""
        span_ns = self._stamps[-1] - self._stamps[0] if self._stamps else 0
        return (len(self._stamps) - 1) * 1e9 / span_ns if span_ns >= SILENT_NS else float("inf")
