"""Means over frames, and how far they could move if other recordings had been made."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.evaluation.figures import FIGURES, FIXED, FIXED_WHOLE

BLOCK_FRAMES = 30  # 3 s at 10 Hz: neighbouring frames are too alike to be drawn apart
FEWEST_BLOCKS = 3  # fewer would give an interval of next to no width
DRAWS = 2000

Table = NDArray[np.floating]  # (..., row, figure)


def _block_totals(scores: Table) -> Table:
    """(block, 2, row, figure): each block's sum of a figure, and its count of frames that have it."""
    counted = np.stack([np.nan_to_num(scores), np.isfinite(scores)], axis=1, dtype=np.float64)
    return np.add.reduceat(counted, np.arange(0, len(scores), BLOCK_FRAMES))


def _means(totals: Table) -> Table:
    """The fixed cloud's row takes, for each figure, the best of the fixed clouds: hindsight favours the baseline."""
    with np.errstate(invalid="ignore"):
        means = totals[..., 0, :, :] / totals[..., 1, :, :]
    fixed = means[..., FIXED, :]
    lowest, highest = np.fmin.reduce(fixed, axis=-2), np.fmax.reduce(fixed, axis=-2)  # these pass over NaN
    means[..., FIXED_WHOLE, :] = np.where([figure.better == "lower" for figure in FIGURES], lowest, highest)
    return means


def mean_scores(recordings: Sequence[Table]) -> Table:
    """(row, figure), from each recording's (frame, row, figure)."""
    return _means(np.sum([_block_totals(scores).sum(axis=0) for scores in recordings], axis=0))


def resampled_scores(recordings: Sequence[Table]) -> Table:
    """(draw, row, figure): a bootstrap that draws recordings, then blocks of frames within them.

    The second step gives one or two recordings an interval too. All rows share each draw, so they can be subtracted.
    """
    if sum(math.ceil(len(scores) / BLOCK_FRAMES) for scores in recordings) < FEWEST_BLOCKS:
        return np.full((DRAWS, *recordings[0].shape[1:]), np.nan)
    rng = np.random.default_rng(0)
    recording_counts = rng.multinomial(len(recordings), _even_odds(len(recordings)), DRAWS)  # (draw, recording)
    totals = np.zeros((DRAWS, 2, *recordings[0].shape[1:]))
    for scores, times_drawn in zip(recordings, recording_counts.T, strict=True):
        blocks = _block_totals(scores)
        block_counts = rng.multinomial(times_drawn * len(blocks), _even_odds(len(blocks)))  # (draw, block)
        totals += np.tensordot(block_counts, blocks, axes=1)
    return _means(totals)


def _even_odds(count: int) -> NDArray[np.float64]:
    return np.full(count, 1 / count)


def interval(draws: NDArray[np.floating]) -> tuple[float, float]:
    """The middle 95% of the draws in which the figure exists."""
    draws = draws[np.isfinite(draws)]
    low, high = np.quantile(draws, (0.025, 0.975)) if len(draws) else (np.nan, np.nan)
    return float(low), float(high)
