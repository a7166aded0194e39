"""Where an ESP32 puts each tone. That depends on the chip, the frame and the secondary channel."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.tones import HE20, HT20, HT40, LEGACY, TonePlan, Tones, tone_array
from csi2pc_model.radios.framing import Offsets

# A C5's 12-bit legacy field has every second tone.
EVEN = LEGACY._replace(tones=tone_array(tone for tone in range(-26, 26, 2) if tone))
INVALID_BINS = 2  # the "first word"


class Mode(NamedTuple):
    """What a line says about its values."""

    bins: int
    width: int | None  # 0 for 20 MHz and 1 for 40; None on a C5 or C6, which do not say
    secondary: int  # 0 for none, 1 above, 2 below
    first_word_invalid: bool


class Field(NamedTuple):
    """One training field: the tone in each of its bins, and which of them are used."""

    plan: TonePlan
    tones: Sequence[int]


class Layout(NamedTuple):
    tones: Tones
    places: Offsets  # in a line, as (1, transmit, real and imaginary in turn)
    nulls: Offsets  # bins
    bandwidth_hz: float


def field(plan: TonePlan, bins: int, order: str) -> Field:
    tones = np.arange(bins) - bins // 2
    return Field(plan, (tones if order == "centred" else np.fft.ifftshift(tones)).tolist())


def layout(fields: Sequence[Field], mode: Mode) -> Layout:
    """The last field is the one to read. If the one before is of its kind, they are the two streams of STBC."""
    plan = fields[-1].plan
    stream_bins = []  # for each transmit stream, the bin of each tone
    nulls = []
    start = 0
    for each in fields:
        bin_of = {tone: start + place for place, tone in enumerate(each.tones)}
        start += len(each.tones)
        if each.plan is plan:
            stream_bins.append([bin_of[tone] for tone in plan.tones.tolist()])
        # The older chips can smooth across tones, which leaks into the nulls beside used ones.
        reach = [0] if mode.width is None else [-1, 0, 1]
        used = set(np.add.outer(each.plan.tones, reach).ravel().tolist())
        if plan is not EVEN:
            nulls += [place for tone, place in bin_of.items() if tone not in used]
    first_valid = INVALID_BINS if mode.first_word_invalid else 0
    valid = np.min(stream_bins, axis=0) >= first_valid
    valid_nulls = np.array([place for place in nulls if place >= first_valid], np.int64)
    places = 2 * np.array(stream_bins)[:, valid, None] + np.array([1, 0])  # the imaginary part is printed first
    return Layout(
        tone_array(plan.tones[valid]), places.reshape(1, len(stream_bins), -1), valid_nulls, plan.bandwidth_hz
    )


def older_fields(mode: Mode, order: str) -> list[list[Field]]:
    """ESP32, S2, S3 and C3. `order` is that of the 20 MHz fields."""
    legacy, narrow = field(LEGACY, 64, order), field(HT20, 64, order)
    trimmed = [Field(plan, plan.tones.tolist()) for plan in (LEGACY, HT20)]  # console_test drops the nulls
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
    if tone_order:
        orders = [tone_order]
    elif mode.secondary or mode.width is None:
        orders = ["centred", "fft"]
    else:
        orders = ["fft", "centred"]
    found = []
    for order in orders:
        for fields in newer_fields(order) if mode.width is None else older_fields(mode, order):
            if sum(len(each.tones) for each in fields) == mode.bins:
                found.append(layout(fields, mode))
    return found
