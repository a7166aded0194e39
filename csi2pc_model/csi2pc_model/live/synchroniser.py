"""Pairs a teacher's observations with packets as both arrive, by the rule that training uses."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.clocks import JUMP_NS
from csi2pc_model.csi.packet import Packet, Stream
from csi2pc_model.csi.streams import choose_streams, is_usable, usable_stamps
from csi2pc_model.dataset.pairing import SILENT_NS, TOLERANCE_S, Stamps, pair_scans
from csi2pc_model.live.placing import WAIT_NS, Drops, Placed

LEAD_IN_NS = 1_000_000_000  # of CSI from before a take, so that its first scans have a window

# Gives the recent packets whose stamps lie between two times, in the order in which they arrived.
PacketsBetween = Callable[[int, int], list[Packet]]


class Settled(NamedTuple):
    placed: Placed
    paired: bool


class Synchroniser:
    """Holds each observation until its packets have come, or cannot come any more.

    The packets themselves are kept by the caller's cache. Arrival times are from any one clock. Waiting is timed by
    them, never by stamps, so nothing needs a reset when time jumps back.
    """

    def __init__(self, packets_between: PacketsBetween, tolerance_s: float = TOLERANCE_S) -> None:
        self.pairs = 0
        self.unpaired = Drops()
        self._packets_between = packets_between
        self._tolerance_s = tolerance_s
        self._tolerance_ns = round(tolerance_s * 1e9)
        self._counts = Counter[Stream]()  # of usable packets, since the take began
        self._last_stamps: dict[Stream, int] = {}
        self._last_packet: Packet | None = None
        self._packet_arrival_ns = 0
        self._waiting: deque[Placed] = deque()

    def add_packet(self, packet: Packet, arrival_ns: int) -> None:
        self._last_packet = packet
        self._packet_arrival_ns = arrival_ns
        if is_usable(packet):
            stream = packet.stream
            self._counts[stream] += 1
            self._last_stamps[stream] = packet.stamp_ns

    def settle(self, new: Iterable[Placed], *, wait: bool = True) -> list[Settled]:
        """Add observations, and give those whose pairing is now known, in order. Without `wait`, that is all."""
        self._waiting.extend(new)
        if not self._waiting:
            return []
        now_ns = max(self._packet_arrival_ns, self._waiting[-1].arrival_ns)
        streams = choose_streams(self._counts)
        scan_stamps = [placed.observation.stamp_ns for placed in self._waiting]
        pairing = pair_scans(self._stamps_around(scan_stamps, streams), scan_stamps, tolerance_s=self._tolerance_s)
        settled = []
        for reason in pairing.reasons:
            if reason and wait and self._may_yet_pair(self._waiting[0], streams, now_ns):
                break
            settled.append(Settled(self._waiting.popleft(), paired=not reason))
            if reason:
                self.unpaired.add(reason)
            else:
                self.pairs += 1
                self.unpaired.newest = ""
        return settled

    def start_take(self, now_ns: int) -> list[Packet]:
        """The packets that a new take begins with. From here on, only the streams in the take count, as in training."""
        lead_in = self._lead_in() if now_ns - self._packet_arrival_ns < WAIT_NS else []
        self._counts = Counter(packet.stream for packet in lead_in if is_usable(packet))
        self._last_stamps = {stream: self._last_stamps[stream] for stream in self._counts}
        return lead_in

    def _lead_in(self) -> list[Packet]:
        if not self._last_packet:
            return []
        last_ns = self._last_packet.stamp_ns
        packets = self._packets_between(last_ns - LEAD_IN_NS, last_ns + JUMP_NS)
        # The cache may also hold the same stamps from before a jump back, as when a bag loops.
        for index in range(len(packets) - 1, 0, -1):
            if packets[index - 1].stamp_ns - packets[index].stamp_ns > JUMP_NS:
                return packets[index:]
        return packets

    def _stamps_around(self, scan_stamps: list[int], streams: list[Stream]) -> dict[Stream, Stamps]:
        """Each stream's stamps, as far as they can matter to these scans."""
        start_ns = min(scan_stamps) - self._tolerance_ns - SILENT_NS
        end_ns = max(scan_stamps) + self._tolerance_ns
        found = usable_stamps(iter(self._packets_between(start_ns, end_ns)))
        stamps = {}
        for stream in streams:
            if len(found.get(stream, ())):
                stamps[stream] = found[stream]
            else:  # a receiver that has fallen silent still counts, as it will in training
                stamps[stream] = np.array([self._last_stamps[stream]])
        return stamps

    def _may_yet_pair(self, placed: Placed, streams: list[Stream], now_ns: int) -> bool:
        if abs(now_ns - placed.arrival_ns) >= WAIT_NS:
            return False
        reached_ns = min((self._last_stamps[stream] for stream in streams), default=0)
        return reached_ns <= placed.observation.stamp_ns + self._tolerance_ns
