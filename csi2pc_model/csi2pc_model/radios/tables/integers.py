"""Many short lists of integers, from text. np.fromstring is slower, and cannot say which list is damaged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_DIGITS = 4
MARGIN = " " * (MAX_DIGITS + 1)  # put before the texts, so that every character has some to look back at
BLOCK_CHARACTERS = 100_000  # small enough for the work to stay in the processor's cache

Parsed = tuple[NDArray[np.int16], NDArray[np.int64], NDArray[np.bool_]]


def integers(texts: Sequence[str]) -> Parsed:
    """The numbers of all `texts` in one row, how many each has, and which texts are well formed."""
    step = 1 + BLOCK_CHARACTERS // (1 + len(texts[0]))
    blocks = [_parse_block(texts[start : start + step]) for start in range(0, len(texts), step)]
    numbers, counts, well_formed = map(np.concatenate, zip(*blocks, strict=True))
    return numbers, counts, well_formed


def _before(row: NDArray[Any], steps: int) -> NDArray[Any]:
    """For each character after the margin, the item of `row` that is `steps` characters before it."""
    return row[len(MARGIN) - steps : len(row) - steps]


def _parse_block(texts: Sequence[str]) -> Parsed:
    characters = np.frombuffer((MARGIN + " ".join(texts) + " ").encode("latin-1"), np.uint8)
    text_starts = np.cumsum([0, *map(len, texts)]) + np.arange(len(texts) + 1)
    digits = characters - np.uint8(ord("0"))
    is_digit = digits < 10
    is_minus = characters == ord("-")
    is_separator = (characters == ord(" ")) | (characters == ord(",")) | (characters == ord(";"))
    digit_here = _before(is_digit, 0)

    # Work out each position as if a number ended there, by looking back one digit at a time.
    numbers = _before(digits, 0).astype(np.int16)
    in_number = digit_here.copy()
    negative = np.zeros_like(in_number)
    for place in range(1, MAX_DIGITS + 1):
        negative |= in_number & _before(is_minus, place)
        in_number &= _before(is_digit, place)
        if not in_number.any():
            break
        numbers += (_before(digits, place) * in_number.view(np.uint8)).astype(np.int16) * 10**place
    numbers *= 1 - 2 * negative.view(np.int8)

    too_long = in_number
    misplaced_minus = (_before(is_minus, 1) & ~digit_here) | (_before(is_minus, 0) & _before(is_digit, 1))
    foreign = ~_before(is_digit | is_minus | is_separator, 0)
    faults = np.flatnonzero(too_long | misplaced_minus | foreign)
    well_formed = np.ones(len(texts), bool)
    well_formed[np.searchsorted(text_starts, faults, "right") - 1] = False

    # Keep the positions where a number does end.
    ends = np.flatnonzero(digit_here[:-1] > digit_here[1:])
    return numbers.take(ends), np.diff(np.searchsorted(ends, text_starts)), well_formed
