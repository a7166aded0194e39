"""The newest packets of a running stream: when they are due a cloud, and when they are too old for one."""

from collections import deque
from itertools import islice

from csi2pc_model.csi.clocks import JumpWatch
from csi2pc_model.csi.packet import Packet
from csi2pc_model.csi.rate_limiter import RateLimiter
from csi2pc_model.dataset.pairing import SILENT_NS

KEPT_NS = 4_000_000_000  # more than the longest window, so that another model can take over at once
KEPT_PACKETS = 20_000
AHEAD_NS = 25_000_000  # how long before a cloud is due its work may begin
AHEAD_EVERY_NS = 7_000_000


class LiveBuffer:
    """Times are in nanoseconds: `now_ns` on the clock that stamps should be on, `steady_ns` on one that never jumps."""

    def __init__(self, rate_hz: float, timeout_s: float, live_only: bool = False) -> None:
        self.packets: deque[Packet] = deque(maxlen=KEPT_PACKETS)
        self._unread = 0
        self.set_rate(rate_hz)
        self.nearly_due = False  # whether the last packet is a good moment to work ahead for the next cloud
        self._due_ns = self._ahead_ns = 0  # the stamps of the last packets that were due, and nearly due
        # An estimate is for a packet of the model's first receiver, so only those are due while it is heard.
        self.first_receiver = ""
        self._first_heard_ns = 0  # its newest stamp
        self.age_s = 0.0  # of the last due packet, when it was judged
        self._timeout_s, self._live_only = timeout_s, live_only
        self._watch = JumpWatch()
        self._was_current = False  # whether the stamps have kept up with the clock at some time since their last jump
        self._arrived_ns = 0  # when the last packet came
        self._advanced_ns = 0  # when the last packet came whose stamp was new

    def set_rate(self, rate_hz: float) -> None:
        self._rate_limiter, self._period_ns = RateLimiter(rate_hz), round(1e9 / rate_hz)

    def add(self, packet: Packet, steady_ns: int) -> bool:
        """Whether this packet is due a cloud."""
        stamp_ns = packet.stamp_ns
        if not self.packets or stamp_ns != self.packets[-1].stamp_ns:
            self._advanced_ns = steady_ns
        self._arrived_ns = steady_ns
        self.packets.append(packet)
        self._unread += 1
        if self._watch.jumped(stamp_ns):
            self._was_current = False
        is_first = self.first_receiver in ("", packet.receiver)
        if is_first:
            self._first_heard_ns = stamp_ns
        due = (is_first or abs(stamp_ns - self._first_heard_ns) >= SILENT_NS) and self._rate_limiter.due(stamp_ns)
        is_near = stamp_ns - self._due_ns >= self._period_ns - AHEAD_NS
        self.nearly_due = is_first and is_near and not due and abs(stamp_ns - self._ahead_ns) >= AHEAD_EVERY_NS
        if self.nearly_due:
            self._ahead_ns = stamp_ns
        if due:
            self._due_ns = stamp_ns
            while len(self.packets) > self._unread and abs(self.packets[0].stamp_ns - stamp_ns) > KEPT_NS:
                self.packets.popleft()
        return due

    def read(self, *, again: bool = False) -> list[Packet]:
        """The packets since the last call or, `again`, all that are kept."""
        packets = list(self.packets) if again else list(islice(reversed(self.packets), self._unread))[::-1]
        self._unread = 0
        return packets

    def stale(self, now_ns: int) -> str:
        """Why the packets are too old to show, if they are.

        Stamps that have never kept up with the clock are a replay, or another clock, and nothing says that they are
        late. Those that kept up and then fell behind are a backlog.
        """
        self.age_s = (now_ns - self.packets[-1].stamp_ns) / 1e9
        if not self.off_clock:
            self._was_current = True
        elif self._live_only or (self._was_current and self.age_s > 0):
            return f"stale CSI: {self.clock_notice}; look for a slow link, or synchronise the clocks"
        return ""

    @property
    def off_clock(self) -> bool:
        return abs(self.age_s) > self._timeout_s

    @property
    def clock_notice(self) -> str:
        side = "behind" if self.age_s > 0 else "ahead of"
        return f"its stamps are {abs(self.age_s):.1f} s {side} the node's clock"

    def stalled(self, steady_ns: int) -> str:
        """Why no packet is due a cloud any more, if that is so."""
        if not self.packets:
            return "no CSI yet; start a driver, and check the topic's name"
        silent_s = (steady_ns - self._arrived_ns) / 1e9
        if silent_s > self._timeout_s:
            return f"silent CSI: no packet for {silent_s:.0f} s; see the driver's diagnostics"
        if (steady_ns - self._advanced_ns) / 1e9 > self._timeout_s:
            return "stale CSI: packets arrive, but their stamps stand still"
        return ""
