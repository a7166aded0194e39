"""Takes the receiver's faults out of packets: each chain's gain and phase, and one phase slope over the tones.

They are far larger than a person's echo and change with every packet, so each is fitted against a known channel.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.phasor import phasor

Channel = NDArray[np.complex64]  # (..., chain, tone)

TINY = np.float32(1e-20)


@cache
def _spacing(tones: tuple[int, ...]) -> tuple[NDArray[np.float32], int, NDArray[np.intp]]:
    """The tones, their usual step, and where the next tone is not that far."""
    steps = np.diff(tones).astype(int)
    step = int(np.bincount([*steps, 1]).argmax())
    return np.array(tones, np.float32), step, np.flatnonzero(steps != step)


def _norms(values: Channel) -> NDArray[np.float32]:
    parts = values.view(np.float32)
    return np.sqrt(np.vecdot(parts, parts)) + TINY


def unit(values: Channel) -> Channel:
    """Each chain scaled to length 1. A dead one stays 0."""
    return values / _norms(values)[..., None]


def align(values: Channel, reference: Channel, tones: tuple[int, ...]) -> Channel:
    """Packets (packet, chain, tone) as near as their faults allow to `reference`, whose chains have length 1."""
    index, step, gaps = _spacing(tones)
    gains = 1 / _norms(values)
    # Against the reference, the room cancels and the slope is left. Neighbouring tones give it without ambiguity.
    against = values * reference.conj()
    pairs = np.vecdot(against[..., :-1], against[..., 1:]) - np.vecdot(against[..., gaps], against[..., gaps + 1])
    slope = np.angle((pairs * gains * gains).sum(1)) / np.float32(step)

    # One Newton step on the whole band then brings it down to the noise.
    power = np.abs(reference) ** 2
    middle = power @ index
    spread = (power @ index**2 - middle**2).sum() + TINY
    ramp = phasor(slope[:, None] * index)[:, None]
    match, moment = np.vecdot(ramp, against) * gains, np.vecdot(ramp * index, against) * gains
    correction = ((moment - middle * match) * match.conj()).imag.sum(1) / spread

    aligned = np.multiply(values, phasor(-(slope + correction)[:, None] * index)[:, None], out=against)
    aligned *= (phasor(correction[:, None] * middle - np.angle(match)) * gains)[..., None]
    return aligned


def without_slope(values: Channel, reference: Channel, tones: tuple[int, ...]) -> Channel:
    """Packets (packet, chain, tone) with their phase slope over the tones made that of `reference`."""
    index, step, gaps = _spacing(tones)
    against = values * reference.conj()
    pairs = np.vecdot(against[..., :-1], against[..., 1:]) - np.vecdot(against[..., gaps], against[..., gaps + 1])
    slope = np.angle(pairs.sum(1)) / np.float32(step)
    power = np.square(np.abs(reference))
    middle = power @ index
    spread = power @ index**2 - middle**2
    for _ in range(2):  # Newton steps; a weak packet needs the second
        ramp = phasor(slope[:, None] * index)[:, None]
        match, moment = np.vecdot(ramp, against), np.vecdot(ramp * index, against)
        slope += ((moment - middle * match) * match.conj()).imag.sum(1) / (np.square(np.abs(match)) @ spread + TINY)
    return values * phasor(-slope[:, None] * index)[:, None]


def mean_channel(values: Channel, tones: tuple[int, ...], start: Channel | None = None) -> Channel:
    """The channel that the packets share. Its phases follow those of `start`, where that is given."""
    reference = unit(values[len(values) // 2]) if start is None else start
    # A chain that is dead in the first guess must still get one.
    reference = np.where(np.any(reference, axis=1)[:, None], reference, unit(values[0]))
    for _ in range(3):
        reference = unit(align(values, reference, tones).mean(0))
    return reference


def mismatch(a: Channel, b: Channel, tones: tuple[int, ...]) -> float:
    """The power of the difference between two mean channels, as a share of their own."""
    return float(np.square(np.abs(align(a[None], b, tones)[0] - b)).sum(1).mean())
