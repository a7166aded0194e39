"""From the numbers that an ESP32 reports to tones and values, whichever firmware or logger passed them on."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.radios.columns import Values, as_complex
from csi2pc_model.radios.formats.esp32_layouts import Layout, Mode, layouts, trusted_layout
from csi2pc_model.radios.framing import Offsets
from csi2pc_model.radios.options import ADVICE

TWELVE_BIT_BYTES = 106
FIRST_WORD_NUMBERS = 4
FAINT = 4
MAX_REASONS = 16
NO_LAYOUT = "line that fits no known ESP32 layout"
AMPLITUDES = "line of amplitudes only, with no phase; log the raw values, which are pairs of signed whole numbers"
PHASES = "line of phases only, with no amplitude; log the raw values, which are pairs of signed whole numbers"

Rows = NDArray[np.int16]  # (packet, number): each bin's imaginary part, then its real part


class Arranged(NamedTuple):
    among: Offsets  # the rows that have this layout
    layout: Layout
    values: Values


def is_twelve_bit(rows: Rows) -> NDArray[np.bool_]:
    """Which of these 106-byte rows are a C5's legacy field, printed as bytes though its numbers have 12 bits."""
    high = rows[:, 1::2]
    return np.asarray((high >> 4 == 0).all(axis=1) & (high == 0).any(axis=1) & (high == 15).any(axis=1))


def twelve_bit_numbers(rows: Rows) -> Rows:
    low, high = rows[:, :-2:2], rows[:, 1:-2:2]
    return ((high << 12) >> 4) | (low & 0xFF)  # shifting through the top bit extends the sign


def not_pairs(numbers: NDArray[Any]) -> str:
    """The reason for skipping a row that seems to hold amplitudes or phases, and "" for any other."""
    numbers = numbers[FIRST_WORD_NUMBERS:]
    if not numbers.any():
        return ""
    if (numbers >= 0).all():
        return AMPLITUDES
    return PHASES if abs(numbers).max() < 3.15 else ""


def why_no_layout(row: Rows, size_known: bool) -> str:
    if not size_known:
        return f"line of {len(row)} values, which is no known ESP32 layout"
    nulls = np.flatnonzero(row.view(np.int32) == 0).tolist()
    pattern = "null bins " + ", ".join(map(str, nulls[:16])) if nulls else "no null bins"
    if len(nulls) > 16:
        pattern += " and more"
    return f"line of {len(row)} values with {pattern}, which fits no known layout; {ADVICE['tone_order']}"


def has_empty_nulls(rows: Rows, layout: Layout) -> NDArray[np.bool_]:
    return np.asarray(~rows.view(np.int32).take(layout.nulls, axis=1).any(axis=1))


def has_faint_nulls(rows: Rows, layout: Layout) -> NDArray[np.bool_]:
    """The original ESP32 leaves rounding errors in the null bins of its HT field."""
    in_nulls = abs(rows.reshape(len(rows), -1, 2)[:, layout.nulls]).max(axis=(1, 2), initial=0)
    in_tones = abs(rows[:, layout.places.ravel()]).mean(axis=1)
    return np.asarray((in_nulls <= FAINT) & (in_nulls < in_tones))


def arranged(rows: Rows, chosen: NDArray[np.bool_], layout: Layout) -> Arranged:
    chosen_rows = rows if chosen.all() else rows[chosen]
    return Arranged(np.flatnonzero(chosen), layout, as_complex(chosen_rows.take(layout.places, axis=1)))


def arrange(rows: Rows, mode: Mode, skipped: Counter[str]) -> Iterator[Arranged]:
    """Each row takes the first layout whose null bins it leaves empty."""
    left = np.ones(len(rows), bool)
    if rows.shape[1] == TWELVE_BIT_BYTES:
        packed = is_twelve_bit(rows)
        if packed.any():
            numbers = twelve_bit_numbers(rows[packed])
            for part in arrange(numbers, mode._replace(bins=numbers.shape[1] // 2), skipped):
                yield part._replace(among=np.flatnonzero(packed)[part.among])
        left = ~packed
    candidates = layouts(mode)
    trusted = trusted_layout(mode)
    for has_nulls in (has_empty_nulls,) if trusted else (has_empty_nulls, has_faint_nulls):
        for layout in candidates:
            fits = left & has_nulls(rows, layout)
            if fits.any():
                yield arranged(rows, fits, layout)
                left &= ~fits
            if not left.any():
                return
    for index in np.flatnonzero(left):
        reason = not_pairs(rows[index])
        if trusted and not reason:
            continue
        left[index] = False
        reason = reason or why_no_layout(rows[index], bool(candidates))
        skipped[reason if reason in skipped or len(skipped) < MAX_REASONS else NO_LAYOUT] += 1
    if trusted and left.any():
        yield arranged(rows, left, trusted)
