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
def _spacing(tones: tuple[int, ...]) -> tuple[NDArray[np.float32], int, NDArray[np.complex64]]:
    """The tones, their usual step, and for each but the last a 1 if the next is that far, or else a 0."""
    steps = np.diff(tones).astype(int)
    step = int(np.bincount([*steps, 1]).argmax())
    return np.array(tones, np.float32), step, (steps == step).astype(np.complex64)


def _norms(values: Channel) -> NDArray[np.float32]:
    parts = values.view(np.float32)
    return np.sqrt(np.vecdot(parts, parts)) + TINY


def unit(values: Channel) -> Channel:
    """Each chain scaled to length 1. A dead one stays 0."""
    return values / _norms(values)[..., None]


def _moments(reference: Channel, index: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The mean and the variance of each chain's tones, weighted by their power."""
    power = np.square(np.abs(reference))
    middle = power @ index
    return middle, power @ (index * index) - middle * middle


def align(values: Channel, reference: Channel, tones: tuple[int, ...]) -> Channel:
    """Packets (packet, chain, tone) as near as their faults allow to `reference`, whose chains have length 1."""
    index, step, neighbours = _spacing(tones)
    gains = 1 / _norms(values)
    # Against the reference, the room cancels and the slope is left. Neighbouring tones give it without ambiguity.
    against = values * reference.conj()
    pairs = np.vecdot(gains, gains * np.vecdot(against[..., :-1] * neighbours, against[..., 1:]))
    slope = np.arctan2(pairs.imag, pairs.real) / step

    # One Newton step on the whole band then brings it down to the noise.
    middle, spread = _moments(reference, index)
    ramp = phasor(slope[:, None, None] * index)
    match, moment = np.vecdot(ramp, against) * gains, np.vecdot(ramp * index, against) * gains
    correction = np.vecdot(match, moment - middle * match).imag / (spread.sum() + TINY)

    aligned = np.multiply(values, phasor((-slope - correction)[:, None, None] * index), out=against)
    aligned *= (phasor(correction[:, None] * middle - np.arctan2(match.imag, match.real)) * gains)[..., None]
    return aligned


def without_slope(values: Channel, reference: Channel, tones: tuple[int, ...]) -> Channel:
    """Packets (packet, chain, tone) with their phase slope over the tones made that of `reference`."""
    index, step, neighbours = _spacing(tones)
    against = values * reference.conj()
    pairs = np.vecdot(against[..., :-1] * neighbours, against[..., 1:]).sum(1)
    slope = np.arctan2(pairs.imag, pairs.real) / step
    middle, spread = _moments(reference, index)
    about_middle = against * (index - middle[:, None])
    for _ in range(2):  # Newton steps; a weak packet needs the second
        ramp = phasor(slope[:, None, None] * index)
        match, moment = np.vecdot(ramp, against), np.vecdot(ramp, about_middle)
        slope += np.vecdot(match, moment).imag / (np.vecdot(match, match * spread).real + TINY)
    return values * phasor(-slope[:, None, None] * index)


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
