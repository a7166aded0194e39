"""Tells whether something moves near a radio link, with no calibration and no empty room.

Noise is new in every packet, while movement lasts. So take how a packet's amplitudes have changed in the last 0.15 s,
and multiply that by the same change for the packet before it. Noise makes the product as often negative as positive.
Movement makes it positive, and its mean is then the power of the movement alone.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.clocks import JUMP_NS
from csi2pc_model.csi.packet import Packet, Stream
from csi2pc_model.csi.rate_limiter import RateLimiter
from csi2pc_model.csi.streams import Trace, by_stream, stack, usable

VERDICTS_HZ = 10
LAG_NS = 150_000_000  # in this time a slow walk changes an echo's path by a wavelength, and breathing or drift does not
LAG_PACKETS = 10  # at least, so that at a low rate the lag is still much longer than the step between two packets
WINDOW_NS = 1_300_000_000
WINDOW_PACKETS = 64  # at under 50 a second, the window grows to hold this many, and the verdict comes later
LONGEST_WINDOW_NS = 4_000_000_000
LONGEST_GAP_NS = 500_000_000  # after a longer silence, a stream starts afresh
MOST_WAITING = 20_000  # packets between two verdicts; only stamps that stand still give more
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
        self._streams: dict[Stream, _StreamMotion] = {}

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
                verdicts.append(self._judge(packet.stamp_ns))
            elif len(self._waiting) > MOST_WAITING:
                self._waiting.clear()
        return verdicts

    def at(self, now_ns: int) -> Motion:
        """The newest verdict, or "cannot judge" if the packets have stopped. `now_ns` is on the packets' clock."""
        return self._newest if abs(now_ns - self._newest.stamp_ns) <= LONGEST_GAP_NS else Motion(now_ns, None)

    def _judge(self, stamp_ns: int) -> Motion:
        for stream, packets in by_stream(self._waiting).items():
            trace = usable(stack(stream, packets))
            if len(trace.stamps):
                self._streams.setdefault(stream, _StreamMotion()).add(trace)
        self._waiting = []
        self._streams = {
            stream: motion
            for stream, motion in self._streams.items()
            if abs(stamp_ns - motion.newest_ns) <= LONGEST_GAP_NS
        }
        busiest_last = sorted(self._streams.items(), key=lambda entry: entry[1].packet_count)
        by_receiver = {stream.receiver: motion for stream, motion in busiest_last}
        judged = [(motion.moving, motion.level) for motion in by_receiver.values() if motion.moving is not None]
        self._newest = Motion(stamp_ns, *max(judged)) if judged else Motion(stamp_ns, None)
        self.judged += bool(judged)
        self.moved += bool(self._newest.moving)
        return self._newest


class _StreamMotion:
    def __init__(self) -> None:
        self.moving: bool | None = None
        self.level = 0.0
        self.newest_ns = 0
        self._started_ns = 0
        self._stamps = np.empty(0, np.int64)  # of the packets that newer ones will be compared with
        self._amplitudes: NDArray[np.float32] | None = None  # (packet, chain, tone), of the same packets
        self._product_stamps = np.empty(0, np.int64)  # of the window
        self._products = np.empty(0, np.float32)

    @property
    def packet_count(self) -> int:
        return len(self._products)

    def add(self, trace: Trace) -> None:
        stamps, amplitudes = trace.stamps, _without_gain(trace.values)
        steps = np.diff(stamps, prepend=self.newest_ns)
        breaks = np.flatnonzero((steps > LONGEST_GAP_NS) | (steps < -JUMP_NS))
        if self._amplitudes is None or len(breaks):
            start = breaks.max(initial=0)
            stamps, amplitudes = stamps[start:], amplitudes[start:]
            self._started_ns, first_new = int(stamps[0]), 1
            self._product_stamps, self._products = self._product_stamps[:0], self._products[:0]
        else:
            first_new = len(self._stamps)
            stamps = np.concatenate([self._stamps, stamps.clip(min=self.newest_ns)])
            amplitudes = np.concatenate([self._amplitudes, amplitudes])
        self.newest_ns = int(stamps[-1])

        new_stamps, new_products = _products(stamps, amplitudes, first_new)
        product_stamps = np.concatenate([self._product_stamps, new_stamps])
        ages_ns = self.newest_ns - product_stamps
        in_window = ages_ns < WINDOW_NS
        in_window[-WINDOW_PACKETS:] = ages_ns[-WINDOW_PACKETS:] < LONGEST_WINDOW_NS
        self._product_stamps = product_stamps[in_window]
        self._products = np.concatenate([self._products, new_products])[in_window]
        oldest_needed = max(int(_older(stamps, np.array(len(stamps) - 1))) - 1, 0)
        self._stamps, self._amplitudes = stamps[oldest_needed:], amplitudes[oldest_needed:]
        self._decide()

    def _decide(self) -> None:
        count = len(self._products)
        if count < WINDOW_PACKETS or self.newest_ns - self._started_ns < LAG_NS + WINDOW_NS:
            self.moving, self.level = None, 0.0
            return
        self.level = math.sqrt(max(float(_trimmed_mean(self._products, int(TRIMMED_SHARE * count))), 0))
        sigmas = float(np.sign(self._products).sum()) / math.sqrt(count)
        threshold = TO_GO_ON if self.moving else TO_START
        self.moving = self.level > threshold.level and sigmas > threshold.sigmas


def _products(
    stamps: NDArray[np.int64], amplitudes: NDArray[np.float32], first_new: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The stamps of the new packets that have a product, and those products."""
    new = np.arange(first_new, len(stamps))
    older = _older(stamps, new)
    is_fresh = (amplitudes[new] != amplitudes[new - 1]).any(axis=(1, 2))  # a stuck radio repeats its last packet
    kept = (older > 0) & is_fresh
    new, older = new[kept], older[kept]
    change, last_change = amplitudes[new] - amplitudes[older], amplitudes[new - 1] - amplitudes[older - 1]
    # The mean over the tones is halved, since a change holds the variance of both its ends.
    by_chain = np.einsum("pct,pct->pc", change, last_change) / (2 * change.shape[-1])
    by_chain = by_chain[:, amplitudes.any(axis=(0, 2))]  # without dead antennas
    median = _trimmed_mean(by_chain, (by_chain.shape[1] - 1) // 2)  # since a weak antenna drifts far more than the rest
    return stamps[new], median


def _older(stamps: NDArray[np.int64], packets: NDArray[np.intp]) -> NDArray[np.intp]:
    """The packet that each is compared with. It is negative where there is none yet."""
    return np.minimum(stamps.searchsorted(stamps[packets] - LAG_NS, "right") - 1, packets - LAG_PACKETS)


def _without_gain(values: NDArray[np.complex64]) -> NDArray[np.float32]:
    """Amplitudes with a mean of 1 in each packet and chain, since a radio's gain jumps."""
    amplitudes = np.abs(values)
    return amplitudes / np.maximum(amplitudes.mean(axis=-1, keepdims=True), np.finfo(np.float32).tiny)


def _trimmed_mean(values: NDArray[np.float32], cut: int) -> NDArray[np.float32]:
    """Along the last axis, without the `cut` least and the `cut` greatest."""
    return np.sort(values)[..., cut : values.shape[-1] - cut].mean(axis=-1)
