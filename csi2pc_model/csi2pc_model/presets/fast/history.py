"""Each token of an echo with its recent past: what the network's features and the fingerprints are both made from."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.presets.fast.echo import Echo

HISTORY = 20  # tokens that one token's features are made from, itself included
PAIR_TOKENS = 5  # of change that it takes to tell two people apart


class EchoHistory(NamedTuple):
    """For each token that has its whole history in `echo`. All is in units of the noise."""

    echo: Echo  # (receiver, direction, slot)
    tokens: Echo  # (receiver, token, direction, slot)
    change: Echo  # the same less its recent mean, and with PAIR_TOKENS - 1 earlier tokens first
    sway: Echo  # (receiver, token, direction, HISTORY): the means of the recent tokens, less their own mean

    @classmethod
    def of(cls, echo: Echo, token_slots: int) -> Self:
        echo = np.ascontiguousarray(echo)
        tokens = echo.reshape(*echo.shape[:2], -1, token_slots)
        means = tokens @ np.full(token_slots, 1 / token_slots, np.complex64)
        first = HISTORY - PAIR_TOKENS
        change = tokens[:, :, first:] - ((means[..., first:] + means[..., first - 1 : -1]) / 2)[..., None]
        sway = windows(means, HISTORY)
        sway -= sway.sum(-1, keepdims=True) / HISTORY
        return cls(echo, tokens[:, :, HISTORY - 1 :].swapaxes(1, 2), change.swapaxes(1, 2), sway.swapaxes(1, 2))


def with_history(echo: Echo, token_slots: int) -> Echo:
    """The start of a run, with a past in which nothing changed."""
    return np.concatenate([np.repeat(echo[..., :1], (HISTORY - 1) * token_slots, axis=-1), echo], axis=-1)


def windows(values: Echo, length: int, step: int = 1) -> Echo:
    """(..., sample) -> a copy (..., window, length). For one window, NumPy's sliding view takes far longer."""
    return values.take(_window_indices(values.shape[-1], length, step), axis=-1)


@lru_cache(16)
def _window_indices(samples: int, length: int, step: int) -> NDArray[np.intp]:
    return np.arange(0, samples - length + 1, step)[:, None] + np.arange(length)
