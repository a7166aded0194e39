"""From a radio's counter to stamps that only go forward, and from those to the host's time."""

from collections import deque

from csi2pc_model.radios.packet import Packet

SECOND = 1_000_000_000
WRAP_NS = 2**32 * 1000  # every radio here counts microseconds in 32 bits, or has done
LONGEST_WRAPPING_GAP_NS = 60 * SECOND
REORDERED_NS = SECOND // 100
RESTART_GAP_NS = SECOND // 10  # a file does not say how long a restart took
CREDIBLE_WALL_NS = range(10**18, 4 * 10**18)
LAG_WINDOW_NS = 2 * SECOND


class DeviceClock:
    """Unwraps a counter, and carries the stamps on when it starts again."""

    def __init__(self, first_ns: int, wall_ns: int) -> None:
        self.counter = first_ns
        self.wraps = 0
        self.offset = wall_ns - first_ns if wall_ns in CREDIBLE_WALL_NS else 0
        self.stamp = -1
        self.before_jump: tuple[int, int, int] | None = None

    def read(self, counters_ns: list[int]) -> tuple[list[int], list[int]]:
        """Rising stamps, and the unwrapped counter."""
        stamps, unwrapped = [], []
        previous, stamp = self.counter, self.stamp
        for counter in counters_ns:
            if self.before_jump or not -REORDERED_NS < counter - previous < WRAP_NS // 2:
                self.jump(previous, counter, stamp)
            previous = counter
            counter += self.wraps
            stamp = moved if (moved := counter + self.offset) > stamp else stamp + 1000
            stamps.append(stamp)
            unwrapped.append(counter)
        self.counter, self.stamp = previous, stamp
        return stamps, unwrapped

    def jump(self, previous: int, counter: int, stamp: int) -> None:
        before, self.before_jump = self.before_jump, None
        step = counter - previous
        if before and 0 < counter - before[0] < SECOND:  # one damaged reading, and no restart
            _, self.wraps, self.offset = before
        elif 0 < step + WRAP_NS < LONGEST_WRAPPING_GAP_NS:
            self.wraps += WRAP_NS
        elif not -REORDERED_NS < step < WRAP_NS // 2:
            self.before_jump = previous, self.wraps, self.offset
            self.wraps, self.offset = 0, stamp + RESTART_GAP_NS - counter


class HostClock:
    """Moves stamps to the host's clock while keeping the radio's spacing.

    Delay only ever adds to arrival times, so the least lag of the last two seconds is the best offset.
    It follows a drifting crystal, and a step in the host's time.
    """

    def __init__(self) -> None:
        self.lags: deque[tuple[int, int]] = deque()  # (arrival, lag), with lags ascending
        self.device_time_ns = self.arrival_ns = self.stamp_ns = 0

    def forget(self) -> None:
        self.lags.clear()

    def restamp(self, packets: list[Packet], now_ns: int, held_ns: int = 0) -> list[Packet]:
        """The newest of `packets` arrived `held_ns` before now."""
        if not packets:
            return packets
        if now_ns < self.arrival_ns:
            self.stamp_ns = 0
        newest = packets[-1]
        if now_ns < self.arrival_ns or newest.device_time_ns < self.device_time_ns - REORDERED_NS:
            self.forget()
        self.device_time_ns, self.arrival_ns = newest.device_time_ns, now_ns
        lag = now_ns - held_ns - newest.stamp_ns
        while self.lags and self.lags[-1][1] >= lag:
            self.lags.pop()
        self.lags.append((now_ns, lag))
        while self.lags[0][0] < now_ns - LAG_WINDOW_NS:
            self.lags.popleft()
        moved = []
        for packet in packets:
            self.stamp_ns = max(packet.stamp_ns + self.lags[0][1], self.stamp_ns + 1)
            moved.append(packet._replace(stamp_ns=self.stamp_ns))
        return moved
