"""Many short lists of integers, from text. np.fromstring is slower, and cannot say which list is damaged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_DIGITS = 4
BLOCK_CHARACTERS = 100_000  # small enough for the work to stay in the processor's cache

Parsed = tuple[NDArray[np.int16], NDArray[np.int64], NDArray[np.bool_]]


def integers(texts: Sequence[str]) -> Parsed:
    """The numbers of all `texts` in one row, how many each has, and which texts are well formed."""
    step = 1 + BLOCK_CHARACTERS // (1 + len(texts[0]))
    blocks = [block(texts[start : start + step]) for start in range(0, len(texts), step)]
    numbers, counts, well_formed = map(np.concatenate, zip(*blocks, strict=True))
    return numbers, counts, well_formed


def block(texts: Sequence[str]) -> Parsed:
    margin = " " * (MAX_DIGITS + 1)
    characters = np.frombuffer((margin + " ".join(texts) + " ").encode("latin-1"), np.uint8)
    edges = np.cumsum([0, *map(len, texts)]) + np.arange(len(texts) + 1)
    digits = characters - np.uint8(ord("0"))
    is_digit, is_minus = digits < 10, characters == ord("-")

    def back(row: NDArray[Any], steps: int) -> NDArray[Any]:
        return row[len(margin) - steps : len(row) - steps]

    # Each position is worked out as if a number ended there; the positions where one does are picked last.
    running = back(is_digit, 0).copy()
    numbers, negative = back(digits, 0).astype(np.int16), np.zeros_like(running)
    for place in range(1, MAX_DIGITS + 1):
        negative |= running & back(is_minus, place)
        running &= back(is_digit, place)
        if not running.any():
            break
        numbers += (back(digits, place) * running.view(np.uint8)).astype(np.int16) * 10**place
    misplaced = (back(is_minus, 1) & ~back(is_digit, 0)) | (back(is_minus, 0) & back(is_digit, 1))
    known = is_digit | is_minus | (characters == ord(" ")) | (characters == ord(",")) | (characters == ord(";"))
    well_formed = np.ones(len(texts), bool)
    well_formed[np.searchsorted(edges, np.flatnonzero(running | misplaced | ~back(known, 0)), "right") - 1] = False
    ends = np.flatnonzero(back(is_digit, 0)[:-1] > back(is_digit, 0)[1:])
    numbers *= 1 - 2 * negative.view(np.int8)
    return numbers.take(ends), np.diff(np.searchsorted(ends, edges)), well_formed
