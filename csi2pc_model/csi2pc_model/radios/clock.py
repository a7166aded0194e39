"""From a radio's counter to stamps that only go forward, and from those to the host's time."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import Packet

Times = NDArray[np.int64]

TICK_NS = 1000
SECOND = 1_000_000_000
WRAP_NS = 2**32 * 1000  # every radio here counts microseconds in 32 bits, or has done
LONGEST_WRAPPING_GAP_NS = 60 * SECOND
LONGEST_GAP_NS = {True: WRAP_NS // 2, False: 86_400 * SECOND}  # by whether the clock is the radio's own
REORDERED_NS = SECOND // 100
RESTART_GAP_NS = SECOND // 10  # a file does not say how long a restart took
CREDIBLE_WALL_NS = range(10**18, 4 * 10**18)
LAG_WINDOW_NS = SECOND


class DeviceClock:
    """Unwraps a counter, and carries the stamps on when it starts again."""

    def __init__(self, first_ns: int, wall_ns: int, by_device: bool) -> None:
        self.counter = first_ns
        self.longest_gap_ns = LONGEST_GAP_NS[by_device]
        self.wraps = 0
        self.offset = wall_ns - first_ns if wall_ns in CREDIBLE_WALL_NS else 0
        self.stamp = -TICK_NS
        self.before_jump: tuple[int, int, int] | None = None

    def read(self, counters_ns: Times) -> tuple[Times, Times]:
        """Rising stamps, and the unwrapped counter."""
        previous = np.concatenate([[self.counter], counters_ns[:-1]])
        steps = counters_ns - previous
        odd = (steps <= -REORDERED_NS) | (steps >= self.longest_gap_ns)
        odd[1:] |= odd[:-1].copy()
        odd[0] |= self.before_jump is not None
        shifts = [(self.wraps, self.offset)]
        shifts += map(self.jump, previous[odd].tolist(), counters_ns[odd].tolist())
        wraps, offsets = np.array(shifts).T[:, odd.cumsum()]
        unwrapped, ticks = counters_ns + wraps, np.arange(len(steps)) * TICK_NS
        stamps = np.maximum.accumulate(np.maximum(unwrapped + offsets - ticks, self.stamp + TICK_NS)) + ticks
        self.counter, self.stamp = counters_ns.item(-1), stamps.item(-1)
        return stamps, unwrapped

    def jump(self, previous: int, counter: int) -> tuple[int, int]:
        """The wraps and the offset from this reading on."""
        before, self.before_jump = self.before_jump, None
        step = counter - previous
        if before and 0 < counter - before[0] < SECOND:  # one damaged reading, and no restart
            _, self.wraps, self.offset = before
        elif 0 < step + WRAP_NS < LONGEST_WRAPPING_GAP_NS:
            self.wraps += WRAP_NS
        elif not -REORDERED_NS < step < self.longest_gap_ns:
            self.before_jump = previous, self.wraps, self.offset
            self.wraps, self.offset = 0, self.wraps + self.offset + RESTART_GAP_NS - step
        return self.wraps, self.offset


class HostClock:
    """Moves stamps to the host's clock while keeping the radio's spacing.

    Delay only ever adds to arrival times, so the least lag of the last second is the best offset.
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
        restarted = newest.device_time_ns < self.device_time_ns - REORDERED_NS
        if restarted or now_ns < self.arrival_ns or 0 < newest.device_time_ns == self.device_time_ns:  # or it stands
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
