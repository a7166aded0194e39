"""Weighs particles by a measurement that has an unknown offset, such as an echo's strength or its delay."""

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.runtime.runner import Array

OUTLIER_DEVIATIONS = 1.5


class Offset:
    """Each particle has its own estimate of the offset, from a Kalman filter along its own path.

    A particle then gains by explaining how the measurement changes, even where its level says nothing.
    """

    def __init__(self, particles: int, spread: float, drift: float) -> None:
        """The offset is within about `spread` of 0, and changes by about `drift` with each measurement."""
        self._offsets = np.zeros(particles, np.float32)
        self._variance, self._drift = spread**2, drift

    def log_likelihoods(self, errors: Array, noise: float) -> Array:
        """`errors` are the measurement less what each particle expects."""
        variance = self._variance + noise**2
        limit = OUTLIER_DEVIATIONS * variance**0.5
        surprises = errors - self._offsets
        limited = surprises.clip(-limit, limit)
        self._offsets += self._variance / variance * limited
        self._variance += self._drift**2 - self._variance**2 / variance
        return limited * (limited / 2 - surprises) / variance  # Huber's loss

    def resample(self, chosen: NDArray[np.intp]) -> None:
        self._offsets = self._offsets[chosen]
