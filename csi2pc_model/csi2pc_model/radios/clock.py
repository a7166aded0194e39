"""From a radio's counter to stamps that only go forward, and from those to the host's time."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import Packet

Times = NDArray[np.int64]

TICK_NS = 1000
SECOND = 1_000_000_000
WRAP_NS = 2**32 * 1000  # every radio here counts microseconds in 32 bits, at least in some versions
LONGEST_WRAPPING_GAP_NS = 60 * SECOND
LONGEST_DEVICE_GAP_NS = WRAP_NS // 2  # a longer step of a radio's counter means that it started again
LONGEST_HOST_GAP_NS = 86_400 * SECOND
REORDERED_NS = SECOND // 100  # a smaller step back is two packets that changed places
RESTART_GAP_NS = SECOND // 10  # a file does not say how long a restart took
CREDIBLE_WALL_NS = range(10**18, 4 * 10**18)  # the years 2001 to 2096
LAG_WINDOW_NS = SECOND


class Correction(NamedTuple):
    """What is added to a reading of the counter."""

    wraps_ns: int  # gives the unwrapped counter
    offset_ns: int  # added to that, gives the stamp


class DeviceClock:
    """Unwraps a counter, and carries the stamps on when it starts again."""

    def __init__(self, first_ns: int, wall_ns: int, by_device: bool) -> None:
        self.last_counter = first_ns
        self.last_stamp = -TICK_NS
        self.longest_gap_ns = LONGEST_DEVICE_GAP_NS if by_device else LONGEST_HOST_GAP_NS
        self.correction = Correction(0, wall_ns - first_ns if wall_ns in CREDIBLE_WALL_NS else 0)
        self.steps_forward = 0
        self.steps_back = 0
        self.restarts = 0
        # The counter and correction before the last reading, if that reading looked like a restart.
        self.before_jump: tuple[int, Correction] | None = None

    def read(self, counters_ns: Times) -> tuple[Times, Times]:
        """Rising stamps, and the unwrapped counter."""
        previous = np.concatenate([[self.last_counter], counters_ns[:-1]])
        steps = counters_ns - previous
        self.steps_forward += int(np.count_nonzero(steps > 0))
        self.steps_back += int(np.count_nonzero(steps < 0))
        # Only jumps, and the readings that follow them, are looked at one by one.
        suspect = (steps <= -REORDERED_NS) | (steps >= self.longest_gap_ns)
        suspect[1:] |= suspect[:-1].copy()
        suspect[0] |= self.before_jump is not None
        corrections = [self.correction]
        for before, counter in zip(previous[suspect].tolist(), counters_ns[suspect].tolist(), strict=True):
            self._follow_jump(before, counter)
            corrections.append(self.correction)
        wraps, offsets = np.array(corrections).T[:, suspect.cumsum()]
        unwrapped = counters_ns + wraps
        # Push each stamp to at least one tick after the one before.
        ticks = np.arange(len(steps)) * TICK_NS
        earliest = np.maximum(unwrapped + offsets - ticks, self.last_stamp + TICK_NS)
        stamps = np.maximum.accumulate(earliest) + ticks
        self.last_counter = counters_ns.item(-1)
        self.last_stamp = stamps.item(-1)
        return stamps, unwrapped

    def _follow_jump(self, previous: int, counter: int) -> None:
        """Set the correction that holds from this reading on."""
        before_jump, self.before_jump = self.before_jump, None
        wraps_ns, offset_ns = self.correction
        step = counter - previous
        if before_jump and 0 < counter - before_jump[0] < SECOND:  # it was one damaged reading, and no restart
            self.correction = before_jump[1]
            self.restarts -= 1
        elif 0 < step + WRAP_NS < LONGEST_WRAPPING_GAP_NS:
            self.correction = Correction(wraps_ns + WRAP_NS, offset_ns)
        elif not -REORDERED_NS < step < self.longest_gap_ns:
            self.before_jump = previous, self.correction
            self.restarts += 1
            self.correction = Correction(0, wraps_ns + offset_ns + RESTART_GAP_NS - step)


class Lag(NamedTuple):
    arrival_ns: int
    lag_ns: int  # the host's time at arrival, less the packet's stamp


class HostClock:
    """Moves stamps to the host's clock while keeping the radio's spacing.

    Delay only ever adds to arrival times, so the least lag of the last second is the best offset.
    It follows a drifting crystal, and a step in the host's time.
    """

    def __init__(self) -> None:
        self.lags: deque[Lag] = deque()  # ascending, so the first is the least
        self.last_device_time_ns = 0
        self.last_own_stamp_ns = 0  # as it came
        self.last_arrival_ns = 0
        self.last_stamp_ns = 0

    def forget(self) -> None:
        self.lags.clear()

    def restamp(self, packets: list[Packet], now_ns: int, held_ns: int = 0) -> list[Packet]:
        """The newest of `packets` arrived `held_ns` before now."""
        if not packets:
            return packets
        newest = packets[-1]
        host_went_back = now_ns < self.last_arrival_ns
        radio_restarted = newest.device_time_ns < self.last_device_time_ns - REORDERED_NS
        # With no clock, or one that stands still, each packet's stamp is only a tick after the one before.
        stands_still = 0 <= newest.stamp_ns - self.last_own_stamp_ns <= TICK_NS * len(packets)
        if host_went_back:
            self.last_stamp_ns = 0
        if host_went_back or radio_restarted or stands_still:
            self.forget()
        self.last_device_time_ns = newest.device_time_ns
        self.last_own_stamp_ns = newest.stamp_ns
        self.last_arrival_ns = now_ns
        offset_ns = self._least_lag(Lag(now_ns, now_ns - held_ns - newest.stamp_ns))
        moved = []
        for packet in packets:
            self.last_stamp_ns = max(packet.stamp_ns + offset_ns, self.last_stamp_ns + 1)
            moved.append(packet._replace(stamp_ns=self.last_stamp_ns))
        return moved

    def _least_lag(self, newest: Lag) -> int:
        while self.lags and self.lags[-1].lag_ns >= newest.lag_ns:
            self.lags.pop()
        self.lags.append(newest)
        while self.lags[0].arrival_ns < newest.arrival_ns - LAG_WINDOW_NS:
            self.lags.popleft()
        return self.lags[0].lag_ns
