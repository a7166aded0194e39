"""Means over frames, and how far they could move if other recordings had been made."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.evaluation.figures import FIGURES, FIXED, FIXED_WHOLE

BLOCK_FRAMES = 30  # 3 s at the usual step: neighbouring frames are too alike to be drawn apart
USUAL_STEP_S = 0.1
FEWEST_BLOCKS = 3  # fewer would give an interval of next to no width
DRAWS = 2000

Table = NDArray[np.floating]  # (..., row, figure)


def frames_a_step(step_s: float) -> int:
    """How many frames count as one. A teacher that is quicker than usual gives no more evidence in the same time."""
    return max(1, round(USUAL_STEP_S / step_s)) if step_s > 0 else 1


def _block_totals(scores: Table, block_frames: int = BLOCK_FRAMES) -> Table:
    """(block, 2, row, figure): each block's sum of a figure, and its count of frames that have it."""
    counted = np.stack([np.nan_to_num(scores), np.isfinite(scores)], axis=1, dtype=np.float64)
    return np.add.reduceat(counted, np.arange(0, len(scores), block_frames))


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


def resampled_scores(recordings: Sequence[Table], steps_s: Sequence[float]) -> Table:
    """(draw, row, figure): a bootstrap that draws recordings, then blocks of frames within them.

    The second step gives one or two recordings an interval too. All rows share each draw, so they can be subtracted.
    `steps_s` has each recording's time from frame to frame.
    """
    sizes = [BLOCK_FRAMES * frames_a_step(step_s) for step_s in steps_s]
    all_blocks = [_block_totals(scores, size) for scores, size in zip(recordings, sizes, strict=True)]
    if sum(map(len, all_blocks)) < FEWEST_BLOCKS:
        return np.full((DRAWS, *recordings[0].shape[1:]), np.nan)
    rng = np.random.default_rng(0)
    recording_counts = rng.multinomial(len(recordings), _even_odds(len(recordings)), DRAWS)  # (draw, recording)
    totals = np.zeros((DRAWS, 2, *recordings[0].shape[1:]))
    for blocks, times_drawn in zip(all_blocks, recording_counts.T, strict=True):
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
