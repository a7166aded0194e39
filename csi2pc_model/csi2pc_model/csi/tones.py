"""Which subcarriers 802.11 uses, and where its channels lie."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Tones = NDArray[np.int16]


def tone_array(tones: Iterable[int]) -> Tones:
    """Ascending and read-only, since many packets share one array."""
    array = np.array(sorted(tones), np.int16)
    array.flags.writeable = False
    return array


def mirrored(*positive_ranges: Iterable[int]) -> Tones:
    """The given tones and their negatives."""
    positive = list(chain(*positive_ranges))
    return tone_array(positive + [-tone for tone in positive])


class TonePlan(NamedTuple):
    """The subcarriers of one kind of frame. `tones` includes the pilots."""

    bandwidth_hz: float
    tones: Tones
    pilots: Tones


def _tone_plan(megahertz: int, pilots: Iterable[int], *positive_ranges: range) -> TonePlan:
    return TonePlan(megahertz * 1e6, mirrored(*positive_ranges), mirrored(pilots))


LEGACY = _tone_plan(20, (7, 21), range(1, 27))
HT20 = _tone_plan(20, (7, 21), range(1, 29))
HT40 = _tone_plan(40, (11, 25, 53), range(2, 59))
VHT80 = _tone_plan(80, (11, 39, 75, 103), range(2, 123))
VHT160 = _tone_plan(160, 128 + VHT80.pilots, range(6, 127), range(130, 251))
HE20 = _tone_plan(20, (22, 48, 90, 116), range(2, 123))
HE40 = _tone_plan(40, (10, 36, 78, 104, 144, 170, 212, 238), range(3, 245))
HE80 = _tone_plan(80, (24, 92, 158, 226, 266, 334, 400, 468), range(3, 501))
HE160 = _tone_plan(160, 512 + HE80.pilots, range(12, 510), range(515, 1013))


def channel_hz(channel: int) -> float:
    """The centre of a channel in the 2.4 or 5 GHz band, or 0 for a number that is neither."""
    if channel == 14:
        return 2484e6
    if 1 <= channel <= 13:
        return (2407 + 5 * channel) * 1e6
    if 32 <= channel <= 177:
        return (5000 + 5 * channel) * 1e6
    return 0.0
