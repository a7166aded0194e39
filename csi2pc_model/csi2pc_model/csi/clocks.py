"""Clocks that jump back, and LiDARs that keep a clock of their own. Everything here works on a stream."""

from collections import defaultdict, deque

JUMP_NS = 250_000_000  # a smaller step back is only packets out of order
BREAK_NS = 10_000_000_000  # left where time jumped; longer than any window
OWN_CLOCK_NS = 1_000_000_000  # no driver takes this long to deliver a scan
SUSPECT_NS = 300_000_000  # few take this long
BACKLOG_NS = 10_000_000_000  # a first scan may be this late on a shared clock
PTP_NS = 37_000_000_000  # PTP counts TAI, which is this far ahead of UTC
STEADY_NS = 250_000_000
SCANS_TO_CONFIRM = 8


class JumpWatch:
    """Tells a jump back in time from one late message: it takes two in a row."""

    def __init__(self) -> None:
        self._newest = 0
        self._behind = False

    def jumped(self, stamp_ns: int) -> bool:
        behind = stamp_ns < self._newest - JUMP_NS
        jumped, self._behind = behind and self._behind, behind and not self._behind
        if jumped or stamp_ns > self._newest:
            self._newest = stamp_ns
        return jumped


class JumpRemover:
    """Moves what follows a jump back to after what came before it, with a break that no window spans."""

    def __init__(self) -> None:
        self._watches: defaultdict[str, JumpWatch] = defaultdict(JumpWatch)
        self._receiver_shifts: dict[str, int] = {}
        self._earlier_shift = self._shift = self._newest = 0

    def packet(self, receiver: str, stamp_ns: int) -> int:
        shift = self._receiver_shifts.setdefault(receiver, self._shift)
        if self._watches[receiver].jumped(stamp_ns):
            if shift == self._shift:  # the first receiver to show this jump
                self._earlier_shift, self._shift = shift, self._newest + BREAK_NS - stamp_ns
            shift = self._receiver_shifts[receiver] = self._shift
        self._newest = max(self._newest, stamp_ns + shift)
        return stamp_ns + shift

    def scan(self, stamp_ns: int) -> int:
        """A scan from before the jump may arrive after it."""
        return min(stamp_ns + self._shift, stamp_ns + self._earlier_shift, key=lambda at: abs(at - self._newest))


class LidarClock:
    """Puts scans on the CSI's clock. Give it both kinds of message as they arrive, with arrival times from any clock.

    On a shared clock, a scan and a packet that arrive together have about the same stamp. A steady difference
    of over a second is a clock of the LiDAR's own, such as time since boot, or PTP's 37 s.
    """

    def __init__(self) -> None:
        self.offset_ns = 0  # added to the LiDAR's stamps; 0 on a shared clock
        self.lag_ns = 0  # how far the promptest recent scan's stamp was behind the CSI's
        self.steady = True  # whether the last scan's place can be trusted
        self._packet_lags: deque[int] = deque(maxlen=8)
        self._packet_arrival_ns = 0
        self._scan_stamp_ns = 0
        self._lags: deque[int] = deque(maxlen=100)  # short enough to follow a drifting crystal
        self._doubts: deque[int] = deque(maxlen=SCANS_TO_CONFIRM)

    def add_packet(self, stamp_ns: int, arrival_ns: int) -> None:
        self._packet_lags.append(arrival_ns - stamp_ns)
        self._packet_arrival_ns = arrival_ns

    def place(self, stamp_ns: int, arrival_ns: int) -> int:
        """The scan's stamp on the CSI's clock."""
        unstamped, self._scan_stamp_ns = stamp_ns in (0, self._scan_stamp_ns), stamp_ns
        if not self._packet_lags:
            self.steady = False
            return stamp_ns
        now_ns = arrival_ns - min(self._packet_lags)
        if unstamped and abs(now_ns - stamp_ns) > STEADY_NS:
            self.offset_ns = self.lag_ns = now_ns - stamp_ns
            self.steady = True
        elif not self._lags or abs(arrival_ns - self._packet_arrival_ns) < OWN_CLOCK_NS:
            self._observe(now_ns - stamp_ns)
        return stamp_ns + self.offset_ns

    def _observe(self, lag_ns: int) -> None:
        self.steady = abs(lag_ns - self.lag_ns) < OWN_CLOCK_NS or (not self._lags and abs(lag_ns) > BACKLOG_NS)
        if self.steady:
            self._lags.append(lag_ns)
        else:
            self._doubts.append(lag_ns)
            if len(self._doubts) < SCANS_TO_CONFIRM or max(self._doubts) - min(self._doubts) > STEADY_NS:
                return
            self._lags.clear()
            self._lags.extend(self._doubts)
            self.steady = True
        self._doubts.clear()
        self.lag_ns = min(self._lags)
        known = (offset for offset in (0, -PTP_NS) if abs(self.lag_ns - offset) < OWN_CLOCK_NS)
        self.offset_ns = next(known, self.lag_ns)

    @property
    def notice(self) -> str:
        """What the user should know about the clocks, if anything."""
        apart = f"{abs(self.lag_ns) / 1e9:.3f} s {'behind' if self.lag_ns > 0 else 'ahead of'} the CSI's"
        if self.offset_ns == -PTP_NS:
            return "the LiDAR has a clock of its own, PTP's, 37 s ahead of the CSI's; its stamps are moved back by that"
        if self.offset_ns:
            return f"the LiDAR has a clock of its own, {apart}; its scans are placed by when they arrived"
        if abs(self.lag_ns) > SUSPECT_NS:
            return f"the LiDAR's stamps are {apart} on arrival; unless a driver is that slow, synchronise the clocks"
        return ""
