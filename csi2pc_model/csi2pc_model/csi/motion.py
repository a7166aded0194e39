"""Tells whether something moves near a radio link, with no calibration and no empty room.

Noise is new in every packet, while movement lasts. So take how a packet's amplitudes have changed in the last 0.15 s,
and multiply that by the same change for the packet before it. Noise makes the product as often negative as positive.
Movement makes it positive, and its mean is then the power of the movement alone.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.clocks import JUMP_NS
from csi2pc_model.csi.packet import Packet, Stream
from csi2pc_model.csi.rate_limiter import RateLimiter
from csi2pc_model.csi.streams import by_stream

VERDICTS_HZ = 10
LAG_NS = 150_000_000  # in this time a slow walk changes an echo's path by a wavelength, and breathing or drift does not
LAG_PACKETS = 10  # at least, so that at a low rate the lag is still much longer than the step between two packets
WINDOW_NS = 1_300_000_000
WINDOW_PACKETS = 64  # at under 50 a second, the window grows to hold this many, and the verdict comes later
LONGEST_WINDOW_NS = 4_000_000_000
LONGEST_GAP_NS = 500_000_000  # after a longer silence, a stream starts afresh
MOST_LAG_PACKETS = 3_000  # these two bound the memory where stamps stand still
MOST_WINDOW_PACKETS = 30_000
BLOCK_PACKETS = 512  # NumPy's cost for each call is spread over up to this many
TRIMMED_SHARE = 0.2  # at each end of a window's products: room for damaged packets, and for a step in the radio's state


class Threshold(NamedTuple):
    level: float  # the amplitudes' change with the noise taken out, as a share of their mean
    sigmas: float  # by how many standard deviations the positive products must outnumber the negative ones


# It takes more to start than to go on, so that a weak echo does not flicker.
TO_START = Threshold(level=0.018, sigmas=3.5)
TO_GO_ON = Threshold(level=0.014, sigmas=1.0)


class Motion(NamedTuple):
    stamp_ns: int
    moving: bool | None  # None when it cannot be judged: in the first moments, after a gap, or at too low a rate
    level: float = 0.0  # as in Threshold; a walker gives about 0.02 to 0.2

    @property
    def state(self) -> str:
        if self.moving is None:
            return "cannot judge"
        return "moving" if self.moving else "quiet"


class MotionDetector:
    """Judges each receiver's busiest stream, and reports motion if any of them shows it.

    The verdicts do not depend on how the packets are split among calls.
    """

    def __init__(self) -> None:
        self.judged = 0  # verdicts so far that said moving or quiet
        self.moved = 0  # and those that said moving
        self._newest = Motion(0, None)
        self._limiter = RateLimiter(VERDICTS_HZ)
        self._waiting: list[Packet] = []
        self._due_after: list[int] = []  # for each verdict that is due, how many of the waiting packets it follows
        self._streams: defaultdict[Stream, _StreamMotion] = defaultdict(_StreamMotion)

    @property
    def share(self) -> float | None:
        """Of the time that could be judged, how much had motion."""
        return self.moved / self.judged if self.judged else None

    def push(self, packets: Iterable[Packet]) -> list[Motion]:
        """The verdicts that fall due within these new packets: ten a second, by their stamps."""
        verdicts = []
        for packet in packets:
            self._waiting.append(packet)
            if self._limiter.due(packet.stamp_ns):
                self._due_after.append(len(self._waiting))
            if len(self._waiting) == BLOCK_PACKETS:
                verdicts += self._judge_waiting()
        if self._due_after:
            verdicts += self._judge_waiting()
        return verdicts

    def at(self, now_ns: int) -> Motion:
        """The newest verdict, or "cannot judge" if the packets have stopped. `now_ns` is on the packets' clock."""
        return self._newest if abs(now_ns - self._newest.stamp_ns) <= LONGEST_GAP_NS else Motion(now_ns, None)

    def _judge_waiting(self) -> list[Motion]:
        """Work out the products of all the waiting packets at once. Then move the windows on, a verdict at a time."""
        packets, self._waiting = self._waiting, []
        due_after, self._due_after = self._due_after, []
        products = {stream: self._streams[stream].products.of(alike) for stream, alike in by_stream(packets).items()}
        verdicts = []
        start = 0
        for stop in due_after:
            self._move_windows(packets[start:stop], products)
            verdicts.append(self._judge(packets[stop - 1].stamp_ns))
            start = stop
        self._move_windows(packets[start:], products)
        for stream, motion in list(self._streams.items()):
            if abs(packets[-1].stamp_ns - motion.newest_ns) > LONGEST_WINDOW_NS:
                del self._streams[stream]
        return verdicts

    def _move_windows(self, packets: list[Packet], products: dict[Stream, Iterator[float | None]]) -> None:
        for stream, alike in by_stream(packets).items():
            self._streams[stream].add(alike, products[stream])

    def _judge(self, stamp_ns: int) -> Motion:
        busiest: dict[str, _StreamMotion] = {}  # by receiver
        for stream, motion in self._streams.items():
            if motion.packet_count and abs(stamp_ns - motion.newest_ns) <= LONGEST_GAP_NS:
                motion.decide()
                if motion.packet_count >= busiest.get(stream.receiver, motion).packet_count:
                    busiest[stream.receiver] = motion
        judged = [(motion.moving, motion.level) for motion in busiest.values() if motion.moving is not None]
        self._newest = Motion(stamp_ns, *max(judged)) if judged else Motion(stamp_ns, None)
        self.judged += bool(judged)
        self.moved += bool(self._newest.moving)
        return self._newest


class _StreamMotion:
    """The window of one stream's products, and what it shows."""

    def __init__(self) -> None:
        self.products = _Products()
        self.moving: bool | None = None
        self.level = 0.0
        self.newest_ns = 0
        self._last_ns: int | None = None  # the last packet's stamp, which is not the newest if it came late
        self._started_ns = 0
        self._window: deque[float] = deque(maxlen=MOST_WINDOW_PACKETS)
        self._window_stamps: deque[int] = deque(maxlen=MOST_WINDOW_PACKETS)

    @property
    def packet_count(self) -> int:
        return len(self._window)

    def add(self, packets: list[Packet], products: Iterator[float | None]) -> None:
        """Takes one of `products` for each packet."""
        for packet, product in zip(packets, products, strict=False):
            if product is None:
                continue
            stamp_ns = packet.stamp_ns
            if self._last_ns is None or _is_break(stamp_ns - self._last_ns):
                self._start_afresh(stamp_ns)
            self._last_ns = stamp_ns
            if stamp_ns > self.newest_ns:
                self.newest_ns = stamp_ns
            if not math.isnan(product):
                self._window.append(product)
                self._window_stamps.append(self.newest_ns)
        while self._window:
            longest_ns = WINDOW_NS if len(self._window) > WINDOW_PACKETS else LONGEST_WINDOW_NS
            if self.newest_ns - self._window_stamps[0] < longest_ns:
                break
            self._window.popleft()
            self._window_stamps.popleft()

    def _start_afresh(self, stamp_ns: int) -> None:
        self._started_ns = self.newest_ns = stamp_ns
        self._window.clear()
        self._window_stamps.clear()
        self.moving = None

    def decide(self) -> None:
        count = len(self._window)
        if count < WINDOW_PACKETS or self.newest_ns - self._started_ns < LAG_NS + WINDOW_NS:
            self.moving, self.level = None, 0.0
            return
        ascending = sorted(self._window)
        cut = int(TRIMMED_SHARE * count)
        trimmed = ascending[cut : count - cut]
        self.level = math.sqrt(max(sum(trimmed) / len(trimmed), 0))
        negative, positive = bisect_left(ascending, 0), count - bisect_right(ascending, 0)
        sigmas = (positive - negative) / math.sqrt(count)
        threshold = TO_GO_ON if self.moving else TO_START
        self.moving = self.level > threshold.level and sigmas > threshold.sigmas


class _Products:
    """Compares one stream's packets with older ones, and keeps those that the next will be compared with."""

    def __init__(self) -> None:
        self._stamps = np.empty(0, np.int64)
        self._amplitudes: NDArray[np.float32] | None = None  # (packet, chain, tone)

    def of(self, packets: list[Packet]) -> Iterator[float | None]:
        """Each packet's product. It is NaN where there is nothing to compare, and None for a packet of only zeros."""
        amplitudes = _without_gain(packets)
        usable = amplitudes.any(axis=(1, 2))
        products = np.full(len(packets), None)
        if usable.any():
            stamps = np.array([packet.stamp_ns for packet in packets], np.int64)
            products[usable] = self._compare(stamps[usable], amplitudes[usable])
        return iter(products.tolist())

    def _compare(self, stamps: NDArray[np.int64], amplitudes: NDArray[np.float32]) -> NDArray[np.float32]:
        first_new = len(self._stamps)
        if self._amplitudes is not None:
            stamps, amplitudes = np.concatenate([self._stamps, stamps]), np.concatenate([self._amplitudes, amplitudes])
        older, run_starts = _older_packets(stamps)
        oldest_needed = max(older[-1] - 1, run_starts[-1])
        self._stamps, self._amplitudes = stamps[oldest_needed:], amplitudes[oldest_needed:]

        compared = first_new + np.flatnonzero(older[first_new:] > run_starts[first_new:])
        is_repeat = (amplitudes[compared] == amplitudes[compared - 1]).all(axis=(1, 2))  # as from a stuck radio
        compared = compared[~is_repeat]
        change = amplitudes[compared] - amplitudes[older[compared]]
        last_change = amplitudes[compared - 1] - amplitudes[older[compared] - 1]
        # The mean over the tones is halved, since a change holds the variance of both its ends.
        by_chain = np.einsum("pct,pct->pc", change, last_change) / (2 * change.shape[-1])
        products = np.full(len(stamps), np.nan, np.float32)
        # The median of the antennas that are not dead, since a weak one drifts far more than the rest.
        products[compared] = _median(by_chain, where=np.asarray(amplitudes[compared].any(axis=2)))
        return products[first_new:]


def _is_break(step_ns: Any) -> Any:
    """Whether a step between two stamps, or each of an array of them, is a long silence or a jump back."""
    return (step_ns > LONGEST_GAP_NS) | (step_ns < -JUMP_NS)


def _older_packets(stamps: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each packet, the one that is a lag older, and the first since the last break. The former may be negative."""
    packets = np.arange(len(stamps))
    steps = stamps - stamps[np.maximum(packets - 1, 0)]
    breaks = _is_break(steps)
    times = np.maximum.accumulate(np.where(breaks, 0, steps).cumsum())  # without the breaks, and never going back
    by_time = times.searchsorted(times - LAG_NS, "right") - 1
    older = np.maximum(np.minimum(by_time, packets - LAG_PACKETS), packets - MOST_LAG_PACKETS)
    return older, np.maximum.accumulate(np.where(breaks, packets, 0))


def _without_gain(packets: list[Packet]) -> NDArray[np.float32]:
    """Amplitudes as (packet, chain, tone), with a mean of 1 in each packet and chain, since a radio's gain jumps."""
    values = np.concatenate([packet.values for packet in packets], dtype=np.complex64)
    with np.errstate(over="ignore", invalid="ignore"):
        amplitudes = np.abs(values.reshape(len(packets), -1, values.shape[-1]))
        amplitudes[~np.isfinite(amplitudes)] = 0
        return amplitudes / np.maximum(amplitudes.mean(axis=-1, keepdims=True), np.finfo(np.float32).tiny)


def _median(values: NDArray[np.float32], where: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Of each row's chosen values. np.nanmedian takes several times as long."""
    ascending = np.sort(np.where(where, values, np.inf))
    rows, counts = np.arange(len(values)), where.sum(axis=1)
    return (ascending[rows, (counts - 1) // 2] + ascending[rows, counts // 2]) / 2
