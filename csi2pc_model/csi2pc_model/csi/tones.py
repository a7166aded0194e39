"""Which subcarriers 802.11 uses, and where its channels lie."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Tones = NDArray[np.int16]


def fixed(tones: Iterable[int]) -> Tones:
    """Ascending and read-only, since many packets share one array."""
    array = np.array(sorted(tones), np.int16)
    array.flags.writeable = False
    return array


def mirrored(*upper: Iterable[int]) -> Tones:
    return fixed(sign * tone for tones in upper for tone in tones for sign in (-1, 1))


class BenchSize(NamedTuple):
    bandwidth_hz: float
    tones: Tones
    pilots: Tones


def size_(megahertz: int, pilots: Iterable[int], *upper: range) -> BenchSize:
    return BenchSize(megahertz * 1e6, mirrored(*upper), mirrored(pilots))


LEGACY = size_(20, (7, 21), range(1, 27))
HT20 = size_(20, (7, 21), range(1, 29))
HT40 = size_(40, (11, 25, 53), range(2, 59))
VHT80 = size_(80, (11, 39, 75, 103), range(2, 123))
VHT160 = size_(160, 128 + VHT80.pilots, range(6, 127), range(130, 251))
HE20 = size_(20, (22, 48, 90, 116), range(2, 123))
HE40 = size_(40, (10, 36, 78, 104, 144, 170, 212, 238), range(3, 245))
HE80 = size_(80, (24, 92, 158, 226, 266, 334, 400, 468), range(3, 501))
HE160 = size_(160, 512 + HE80.pilots, range(12, 510), range(515, 1013))


def channel_hz(channel: int) -> float:
    """The centre of a channel in the 2.4 or 5 GHz band, or 0 for a number that is neither."""
    if channel == 14:
        return 2484e6
    if 1 <= channel <= 13:
        return (2407 + 5 * channel) * 1e6
    return (5000 + 5 * channel) * 1e6 if 32 <= channel <= 177 else 0.0
