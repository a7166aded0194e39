"""Pairs scans with packets as both arrive, by the rule that training uses."""

from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.clocks import JUMP_NS, LidarClock
from csi2pc_model.csi.packet import Packet, Stream
from csi2pc_model.csi.streams import choose_streams, is_usable, usable_stamps
from csi2pc_model.dataset.pairing import NO_CSI, SILENT_NS, TOLERANCE_S, Stamps, pair_scans
from csi2pc_model.truth.scan import Scan

WAIT_NS = 2_000_000_000  # for a scan's packets, which may be on a slower path
LEAD_IN_NS = 1_000_000_000  # of CSI from before a take, so that its first scans have a window
OUT_OF_STEP = "scan has a stamp that is out of step with its arrival"

# Gives the recent packets whose stamps lie between two times, in the order in which they arrived.
PacketsBetween = Callable[[int, int], list[Packet]]


class Arrived(NamedTuple):
    scan: Scan
    arrival_ns: int


class Settled(NamedTuple):
    scan: Scan  # stamped on the CSI's clock
    paired: bool


class Synchroniser:
    """Puts each scan on the CSI's clock, and holds it until its packets have come or cannot come any more.

    The packets themselves are kept by the caller's cache. Arrival times are from any one clock. Waiting is timed by
    arrival, never by stamp, so nothing needs a reset when time jumps back.
    """

    def __init__(
        self, packets_between: PacketsBetween, tolerance_s: float = TOLERANCE_S, lidar_shift_s: float = 0.0
    ) -> None:
        self.clock = LidarClock()
        self.pairs = 0
        self.unpaired = Counter[str]()  # scans, by reason
        self.fault = ""  # why the newest scan to be settled made no pair, if it made none
        self._packets_between = packets_between
        self._tolerance_s = tolerance_s
        self._tolerance_ns = round(tolerance_s * 1e9)
        self._shift_ns = round(lidar_shift_s * 1e9)
        self._counts = Counter[Stream]()  # of usable packets, since the take began
        self._last_stamps: dict[Stream, int] = {}
        self._last_packet: Packet | None = None
        self._packet_arrival_ns = self._scan_arrival_ns = 0
        self._early: deque[Arrived] = deque()  # scans from before the first packet, which shows the CSI's clock
        self._waiting: deque[Arrived] = deque()

    def add_packet(self, packet: Packet, arrival_ns: int) -> None:
        self._last_packet, self._packet_arrival_ns = packet, arrival_ns
        self.clock.add_packet(packet.stamp_ns, arrival_ns)
        if is_usable(packet):
            stream = packet.stream
            self._counts[stream] += 1
            self._last_stamps[stream] = packet.stamp_ns

    def add_scan(self, scan: Scan, arrival_ns: int) -> None:
        self._scan_arrival_ns = arrival_ns
        self._early.append(Arrived(scan, arrival_ns))
        self._place_early()

    def drop(self, reason: str) -> None:
        """Count a scan that makes no pair."""
        self.unpaired[reason] += 1
        self.fault = reason

    def settle(self, *, wait: bool = True) -> list[Settled]:
        """The scans whose pairing is now known, in the order in which they came. Without `wait`, all of them."""
        self._place_early()
        while self._early and (not wait or self._has_waited(self._early[0])):
            self._early.popleft()
            self.drop(NO_CSI)
        if not self._waiting:
            return []
        streams = choose_streams(self._counts)
        scan_stamps = [arrived.scan.stamp_ns for arrived in self._waiting]
        pairing = pair_scans(self._stamps_around(scan_stamps, streams), scan_stamps, tolerance_s=self._tolerance_s)
        settled = []
        for reason in pairing.reasons:
            if reason and wait and self._may_yet_pair(self._waiting[0], streams):
                break
            settled.append(Settled(self._waiting.popleft().scan, paired=not reason))
            if reason:
                self.drop(reason)
            else:
                self.pairs += 1
                self.fault = ""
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

    def _place_early(self) -> None:
        while self._early and self._last_packet:
            scan, arrival_ns = self._early.popleft()
            stamp_ns = self.clock.place(scan.stamp_ns, arrival_ns) + self._shift_ns
            if self.clock.steady:
                self._waiting.append(Arrived(scan._replace(stamp_ns=stamp_ns), arrival_ns))
            else:
                self.drop(OUT_OF_STEP)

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

    def _may_yet_pair(self, arrived: Arrived, streams: list[Stream]) -> bool:
        if self._has_waited(arrived):
            return False
        reached_ns = min((self._last_stamps[stream] for stream in streams), default=0)
        return reached_ns <= arrived.scan.stamp_ns + self._tolerance_ns

    def _has_waited(self, arrived: Arrived) -> bool:
        now_ns = max(self._packet_arrival_ns, self._scan_arrival_ns)
        return now_ns - arrived.arrival_ns >= WAIT_NS
