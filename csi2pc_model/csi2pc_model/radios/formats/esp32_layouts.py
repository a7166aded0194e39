"""Where an ESP32 puts each tone. That depends on the chip, the frame and the secondary channel."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.tones import HE20, HT20, HT40, LEGACY, TonePlan, Tones, tone_array
from csi2pc_model.radios.framing import Offsets

# A C5's 12-bit legacy field has every second tone.
EVEN = LEGACY._replace(tones=tone_array(tone for tone in range(-26, 26, 2) if tone))
INVALID_BINS = 2  # the "first word"
SIZES_WITH_NULLS = (612, 512, 490, 384, 380, 376, 256, 234, 128)  # in numbers, two to a bin


class Mode(NamedTuple):
    """What is known about a row of values. None stands for what the firmware or the logger does not say."""

    bins: int
    tone_order: str = ""  # as the user gave it
    width: int | None = None  # 0 for 20 MHz and 1 for 40; a C5 or C6 never says
    secondary: int | None = None  # 0 for none, 1 above, 2 below
    first_word: int | None = None  # 1 if it is invalid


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


def layout(fields: Sequence[Field], smoothed: bool, first_word_invalid: bool) -> Layout:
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
        reach = [-1, 0, 1] if smoothed else [0]
        used = set(np.add.outer(each.plan.tones, reach).ravel().tolist())
        if plan is not EVEN:
            nulls += [place for tone, place in bin_of.items() if tone not in used]
    first_valid = INVALID_BINS if first_word_invalid else 0
    valid = np.min(stream_bins, axis=0) >= first_valid
    valid_nulls = np.array([place for place in nulls if place >= first_valid], np.int64)
    places = 2 * np.array(stream_bins)[:, valid, None] + np.array([1, 0])  # the imaginary part is printed first
    return Layout(
        tone_array(plan.tones[valid]), places.reshape(1, len(stream_bins), -1), valid_nulls, plan.bandwidth_hz
    )


def older_fields(width: int, order: str) -> list[list[Field]]:
    """ESP32, S2, S3 and C3. `order` is that of the 20 MHz fields."""
    legacy, narrow = field(LEGACY, 64, order), field(HT20, 64, order)
    trimmed = [Field(plan, plan.tones.tolist()) for plan in (LEGACY, HT20)]  # console_test drops the nulls
    if width:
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


def of_size(bins: int, choices: list[list[Field]]) -> list[list[Field]]:
    return [fields for fields in choices if sum(len(each.tones) for each in fields) == bins]


def newer_layouts(mode: Mode, first_word_invalid: bool) -> list[Layout]:
    orders = [mode.tone_order] if mode.tone_order else ["centred", "fft"]
    choices = [fields for order in orders for fields in of_size(mode.bins, newer_fields(order))]
    return [layout(fields, False, first_word_invalid) for fields in choices]


def older_layouts(mode: Mode, width: int) -> list[Layout]:
    orders = ["centred", "fft"] if mode.secondary else ["fft", "centred"]
    found = []
    for order in [mode.tone_order] if mode.tone_order else orders:
        for fields in of_size(mode.bins, older_fields(width, order)):
            if mode.first_word is None:
                # On the original ESP32 it is always invalid, unless the firmware has taken out the null bins.
                first_word_invalid = mode.width is not None or 2 * mode.bins in SIZES_WITH_NULLS
            else:
                first_word_invalid = bool(mode.first_word)
            found.append(layout(fields, True, first_word_invalid))
    return found


@lru_cache(256)
def layouts(mode: Mode) -> list[Layout]:
    """The layouts of this size, the likeliest first."""
    if mode.width is not None:
        return older_layouts(mode, mode.width)
    # Any chip may have written the row. An invalid first word, or smoothing, shows as values in the null bins.
    return newer_layouts(mode, bool(mode.first_word)) + older_layouts(mode, 0) + older_layouts(mode, 1)


@lru_cache(256)
def trusted_layout(mode: Mode) -> Layout | None:
    """Where the chip's manual or the user gives the order, it holds even if the null bins are not empty."""
    if mode.width is not None:
        found = older_layouts(mode, mode.width)
        if mode.tone_order:
            found.reverse()
    elif mode.tone_order:
        found = newer_layouts(mode, bool(mode.first_word))[::-1] or layouts(mode)[::-1]
    else:
        found = []
    return found[0] if found else None


@cache
def null_patterns(bins: int) -> list[tuple[Offsets, Offsets]]:
    """For each layout of this size, its null bins, and those of them that stay empty on every chip."""
    patterns = []
    for order in ("fft", "centred"):
        for fields in of_size(bins, newer_fields(order) + older_fields(0, order) + older_fields(1, order)):
            every, always_empty = (layout(fields, smoothed, True).nulls for smoothed in (False, True))
            always_empty = always_empty[always_empty < len(fields[0].tones)]  # later fields may hold rounding errors
            if len(always_empty):
                patterns.append((every, always_empty))
    return patterns
