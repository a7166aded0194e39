"""Where an ESP32 puts each tone. That depends on the chip, the frame and the secondary channel."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.tones import HE20, HT20, HT40, LEGACY, BenchSize, Tones, fixed
from csi2pc_model.radios.framing import Offsets

# A C5's 12-bit legacy field has every second tone.
EVEN = LEGACY._replace(tones=fixed(tone for tone in range(-26, 26, 2) if tone))
INVALID_BINS = 2  # the "first word"


class Mode(NamedTuple):
    """What a line says about its values."""

    bins: int
    width: int | None  # 0 for 20 MHz and 1 for 40; None on a C5 or C6, which do not say
    secondary: int  # 0 for none, 1 above, 2 below
    first_word_invalid: bool


class Field(NamedTuple):
    """One training field: the tone in each of its bins, and which of them are used."""

    size_: BenchSize
    tones: Sequence[int]


class Layout(NamedTuple):
    tones: Tones
    places: Offsets  # in a line, as (1, transmit, real and imaginary in turn)
    nulls: Offsets  # bins
    bandwidth_hz: float


def field(size_: BenchSize, bins: int, order: str) -> Field:
    tones = np.arange(bins) - bins // 2
    return Field(size_, (tones if order == "centred" else np.fft.ifftshift(tones)).tolist())


def layout(fields: Sequence[Field], mode: Mode) -> Layout:
    """The last field is the one to read. If the one before is of its kind, they are the two streams of STBC."""
    size_, start, bins, nulls = fields[-1].size_, 0, [], []
    for each in fields:
        places = {tone: start + place for place, tone in enumerate(each.tones)}
        start += len(each.tones)
        if each.size_ is size_:
            bins.append([places[tone] for tone in size_.tones.tolist()])
        # The older chips can smooth across tones, which leaks into the nulls beside used ones.
        reach = [0] if mode.width is None else [-1, 0, 1]
        used = set(np.add.outer(each.size_.tones, reach).ravel().tolist())
        nulls += [place for tone, place in places.items() if tone not in used and size_ is not EVEN]
    first = INVALID_BINS * mode.first_word_invalid
    valid = np.min(bins, axis=0) >= first
    checked = np.array([place for place in nulls if place >= first], np.int64)
    imaginary_first = 2 * np.array(bins)[:, valid, None] + np.array([1, 0])
    return Layout(fixed(size_.tones[valid]), imaginary_first.reshape(1, len(bins), -1), checked, size_.bandwidth_hz)


def older_fields(mode: Mode, order: str) -> list[list[Field]]:
    """ESP32, S2, S3 and C3. `order` is that of the 20 MHz fields."""
    legacy, narrow = field(LEGACY, 64, order), field(HT20, 64, order)
    trimmed = [Field(size_, size_.tones.tolist()) for size_ in (LEGACY, HT20)]  # console_test drops the nulls
    if mode.width:
        wide, stbc = field(HT40, 128, "fft"), field(HT40, 121, "fft")
        return [[legacy], [wide], [legacy, wide], [legacy, stbc, stbc], trimmed[:1]]
    below, above = Field(HT20, range(-32, 31)), Field(HT20, range(-30, 32))
    doubled = [[legacy, stbc, stbc] for stbc in (narrow, below, above)]
    return [[legacy], [legacy, narrow], *doubled, trimmed[:1], trimmed]


def newer_fields(order: str) -> list[list[Field]]:
    """C5 and C6. Of two layouts with one size, the one with more nulls comes first."""
    legacy, narrow = field(LEGACY, 64, order), field(HT20, 64, order)
    bare = [field(HT20, 57, order), field(HT40, 117, order), field(HE20, 245, order)]
    wide = field(HT40, 128, order)
    single = [legacy, narrow, wide, field(HE20, 256, order), field(LEGACY, 53, order), *bare]
    doubled = [[each, each] for each in (narrow, wide, *bare)]
    return [[legacy, narrow], *doubled, *([each] for each in single), [Field(EVEN, range(-26, 26, 2))]]


@lru_cache(256)
def layouts(mode: Mode, tone_order: str) -> list[Layout]:
    """The layouts of this size, the likeliest first."""
    orders = ("centred", "fft") if mode.secondary or mode.width is None else ("fft", "centred")
    return [
        layout(fields, mode)
        for order in ([tone_order] if tone_order else orders)
        for fields in (newer_fields(order) if mode.width is None else older_fields(mode, order))
        if sum(len(each.tones) for each in fields) == mode.bins
    ]
