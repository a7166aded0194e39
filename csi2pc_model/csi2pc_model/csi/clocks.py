"""Clocks that jump back, and LiDARs that keep a clock of their own. Everything here works on a stream."""

from collections import defaultdict, deque

JUMP_NS = 250_000_000  # a smaller step back is only packets out of order
BREAK_NS = 10_000_000_000  # left where time jumped; longer than any window
OWN_CLOCK_NS = 1_000_000_000  # a longer lag is a clock of the LiDAR's own, since no driver is that slow
SUSPECT_NS = 300_000_000  # a longer lag gets a notice
BACKLOG_NS = 10_000_000_000  # the first scan may have waited in a queue this long, even on a shared clock
PTP_NS = 37_000_000_000  # PTP counts TAI, which is this far ahead of UTC
STEADY_NS = 250_000_000  # lags this close together agree
SCANS_TO_CONFIRM = 8  # that must agree on a new lag before it is believed


class JumpWatch:
    """Detects a jump back in time. One old stamp is only a late message; two in a row are a jump."""

    def __init__(self) -> None:
        self._newest = 0
        self._behind = False

    def jumped(self, stamp_ns: int) -> bool:
        behind = stamp_ns < self._newest - JUMP_NS
        jumped = behind and self._behind
        self._behind = behind and not jumped
        if jumped or stamp_ns > self._newest:
            self._newest = stamp_ns
        return jumped


class JumpRemover:
    """Moves what follows a jump back to after what came before it, with a break that no window spans."""

    def __init__(self) -> None:
        self._watches: defaultdict[str, JumpWatch] = defaultdict(JumpWatch)
        self._receiver_shifts: dict[str, int] = {}
        self._shift = 0  # added to stamps since the last jump
        self._earlier_shift = 0  # and to those before it
        self._newest = 0  # of the shifted stamps

    def packet(self, receiver: str, stamp_ns: int) -> int:
        shift = self._receiver_shifts.setdefault(receiver, self._shift)
        if self._watches[receiver].jumped(stamp_ns):
            if shift == self._shift:  # the first receiver to show this jump
                self._earlier_shift = shift
                self._shift = self._newest + BREAK_NS - stamp_ns
            shift = self._receiver_shifts[receiver] = self._shift
        self._newest = max(self._newest, stamp_ns + shift)
        return stamp_ns + shift

    def scan(self, stamp_ns: int) -> int:
        """A scan from before a jump may arrive after it, so it takes whichever shift puts it nearer the CSI."""
        return min(stamp_ns + self._shift, stamp_ns + self._earlier_shift, key=lambda at: abs(at - self._newest))


class LidarClock:
    """Puts scans on the CSI's clock. Give it both kinds of message as they arrive, with arrival times from any clock.

    On a shared clock, a scan and a packet that arrive together have about the same stamp. A steady difference
    of over a second is a clock of the LiDAR's own, such as time since boot, or PTP's 37 s.
    """

    def __init__(self) -> None:
        self.offset_ns = 0  # added to the LiDAR's stamps; 0 on a shared clock
        self.lag_ns = 0  # the least that a recent scan's stamp was behind the CSI's clock on arrival
        self.steady = True  # whether the last scan's place can be trusted
        self._packet_lags: deque[int] = deque(maxlen=8)
        self._packet_arrival_ns = 0
        self._scan_stamp_ns = 0
        self._lags: deque[int] = deque(maxlen=100)  # short enough to follow a drifting crystal
        self._unconfirmed: deque[int] = deque(maxlen=SCANS_TO_CONFIRM)

    def add_packet(self, stamp_ns: int, arrival_ns: int) -> None:
        self._packet_lags.append(arrival_ns - stamp_ns)
        self._packet_arrival_ns = arrival_ns

    def place(self, stamp_ns: int, arrival_ns: int) -> int:
        """The scan's stamp on the CSI's clock."""
        unstamped = stamp_ns in (0, self._scan_stamp_ns)  # a driver that sets no stamp repeats one
        self._scan_stamp_ns = stamp_ns
        if not self._packet_lags:
            self.steady = False
            return stamp_ns
        now_ns = arrival_ns - min(self._packet_lags)  # the scan's arrival, on the CSI's clock
        csi_is_flowing = abs(arrival_ns - self._packet_arrival_ns) < OWN_CLOCK_NS
        if unstamped and abs(now_ns - stamp_ns) > STEADY_NS:
            self.offset_ns = self.lag_ns = now_ns - stamp_ns
            self.steady = True
        elif csi_is_flowing or not self._lags:
            self._observe(now_ns - stamp_ns)
        return stamp_ns + self.offset_ns

    def _observe(self, lag_ns: int) -> None:
        """Take in how far a scan's stamp was behind the CSI's clock when it arrived."""
        first_and_far_off = not self._lags and abs(lag_ns) > BACKLOG_NS
        self.steady = abs(lag_ns - self.lag_ns) < OWN_CLOCK_NS or first_and_far_off
        if self.steady:
            self._lags.append(lag_ns)
        else:
            self._unconfirmed.append(lag_ns)
            if len(self._unconfirmed) < SCANS_TO_CONFIRM or max(self._unconfirmed) - min(self._unconfirmed) > STEADY_NS:
                return
            self._lags.clear()
            self._lags.extend(self._unconfirmed)
            self.steady = True
        self._unconfirmed.clear()
        self.lag_ns = min(self._lags)
        if abs(self.lag_ns) < OWN_CLOCK_NS:
            self.offset_ns = 0
        elif abs(self.lag_ns + PTP_NS) < OWN_CLOCK_NS:
            self.offset_ns = -PTP_NS
        else:
            self.offset_ns = self.lag_ns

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
