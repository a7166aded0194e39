"""Which tones of a Nexmon channel a frame fills.

The firmware reports every bin of the channel, whatever the frame, and does not say what kind of frame it was. A beacon
fills 20 MHz of an 80 MHz channel, and a legacy frame leaves out the outer tones of each 20 MHz. The other bins hold
noise. So the values have to tell, and frames of different kinds get different tones, which makes them separate streams.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.tones import HT20, HT40, LEGACY, VHT80, Tones, mirrored, tone_array
from csi2pc_model.radios.columns import Values, groups
from csi2pc_model.radios.framing import Offsets

SUBBAND_BINS = 64  # 20 MHz
PLANS = {64: HT20, 128: HT40, 256: VHT80}  # by the number of bins
STATUS_TONE = {64: 28, 128: 2, 256: 2}  # the firmware writes PHY status over it
LEAKY_TONE = -28  # at 20 MHz, it sometimes repeats the status word in the guard bin below it
PROBES = mirrored((6, 12, 18, 24))  # about a subband's centre; no kind of frame has a null or a pilot there
FILLED_POWER = 10 ** (-12 / 10)  # a subband with this share of the strongest one's power holds signal
EMPTY_POWER = 10 ** (-20 / 10)  # one with less than this holds none
COHERENT = 0.5  # in between, it holds signal if neighbouring tones correlate this well
# No channel's power changes by this factor between the edge of a band and the tones beside it. The tones that a legacy
# frame lacks hold noise, which is far weaker than their neighbours, or junk, which is far stronger.
EDGE_STEP = 20.0

# Gives (frame, chain, tone) for some frames and tones. Only what is asked for need be unpacked.
ValuesAt = Callable[[Offsets, Tones], Values]


class FrameTones(NamedTuple):
    tones: Tones  # numbered from the channel's centre
    bandwidth_hz: float


class Band(NamedTuple):
    """The part of a channel that frames of one width take."""

    full: FrameTones  # of an 802.11n or ac frame
    legacy: FrameTones  # of an 802.11a or g frame, repeated in each 20 MHz
    without_leak: FrameTones
    edges: Tones  # tones that only `full` has, then a legacy tone beside each of those


@cache
def subband_centres(bins: int) -> Offsets:
    return np.arange(SUBBAND_BINS // 2, bins, SUBBAND_BINS) - bins // 2


@cache
def band(bins: int, first_subband: int, subbands: int) -> Band:
    centres = subband_centres(bins)[first_subband : first_subband + subbands]
    plan = PLANS[subbands * SUBBAND_BINS]
    in_channel = np.setdiff1d(PLANS[bins].tones, [STATUS_TONE[bins]])
    full = np.intersect1d(plan.tones + int(centres.mean()), in_channel)
    legacy = np.add.outer(centres, LEGACY.tones).ravel()
    lacking = np.setdiff1d(full, [*legacy, -2])  # the bins beside the channel's centre may hold junk
    edge = legacy[abs(lacking[:, None] - legacy).argmin(axis=1)]
    beside = 2 * edge - lacking - np.sign(edge - lacking)  # each mirrored to the other side of the nearest edge
    return Band(
        FrameTones(tone_array(full), plan.bandwidth_hz),
        FrameTones(tone_array(legacy), plan.bandwidth_hz),
        FrameTones(tone_array(full[full != LEAKY_TONE]), plan.bandwidth_hz),
        np.concatenate([lacking, beside]),
    )


def power_in_parts(values: Values, parts: int) -> NDArray[np.float32]:
    """(frame, part): the power of all the chains, in each equal part of the tones."""
    numbers = np.ascontiguousarray(values).view(np.float32).reshape(*values.shape[:2], parts, -1)
    return np.einsum("fcpn,fcpn->fp", numbers, numbers)


def filled_subbands(values_at: ValuesAt, frames: Offsets, bins: int) -> NDArray[np.bool_]:
    """(frame, subband). Power alone cannot tell noise from a deep fade, but a channel is smooth and noise is not."""
    centres = subband_centres(bins)
    power = power_in_parts(values_at(frames, (centres[:, None] + PROBES).ravel()), len(centres))
    strongest = np.maximum.reduce(list(power.T))[:, None]  # quicker than `max` along so short an axis
    filled = power >= FILLED_POWER * strongest
    doubtful = ~filled & (power >= EMPTY_POWER * strongest)
    for subband in np.flatnonzero(doubtful.any(axis=0)):
        among = np.flatnonzero(doubtful[:, subband])
        values = values_at(frames[among], centres[subband] + LEGACY.tones)
        correlation = abs(np.einsum("fct,fct->fc", values[..., 1:], values[..., :-1].conj())).sum(axis=1)
        filled[among, subband] = correlation > COHERENT * power_in_parts(values, 1)[:, 0]
    return filled


@cache
def narrowest_band(bins: int, filled: int) -> Band:
    """The narrowest 20, 40 or 80 MHz band that has the subbands whose bits are set in `filled`."""
    count = bins // SUBBAND_BINS
    subbands = [subband for subband in range(count) if filled & (1 << subband)]
    for width in (1, 2):
        if subbands and subbands[0] // width == subbands[-1] // width:
            return band(bins, subbands[0] // width * width, width)
    return band(bins, 0, count)


def frames_by_tones(values_at: ValuesAt, frames: Offsets, bins: int) -> Iterator[tuple[Offsets, FrameTones]]:
    """Each set of tones, with those of `frames` that fill it."""
    if bins == SUBBAND_BINS:
        filled = np.ones(len(frames), int)
    else:
        filled = filled_subbands(values_at, frames, bins) @ 2 ** np.arange(bins // SUBBAND_BINS)
    for (bits,), among in groups(filled):
        alike = frames[among]
        used = narrowest_band(bins, bits)
        lacking_power, beside_power = power_in_parts(values_at(alike, used.edges), 2).T
        is_legacy = (EDGE_STEP * lacking_power < beside_power) | (lacking_power > EDGE_STEP * beside_power)
        has_leak = np.zeros(len(alike), bool)
        if bins == SUBBAND_BINS:
            guard, leaky = values_at(alike, tone_array([LEAKY_TONE - 1, LEAKY_TONE])).T
            has_leak = ((leaky == guard) & (guard != 0)).any(axis=0)
        for (legacy, leak), places in groups(is_legacy, has_leak):
            if leak:
                yield alike[places], used.without_leak
            else:
                yield alike[places], used.legacy if legacy else used.full
