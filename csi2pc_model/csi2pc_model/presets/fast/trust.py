"""Whether a running model's answers can be trusted. It judges by what makes them wrong, not by what is only new."""

from collections import deque

import numpy as np

from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.settings import RECEIVERS_FOR_DOPPLER, FastSettings
from csi2pc_model.runtime.runner import Array

CHANNEL_S = 8.0  # a change of the channel that lasts this long is no passer-by's shadow
SURPRISE_S = 3.0
LOST_SURPRISE = 2.2  # against the held-out data's: the movement does not fit this room
WIDENING_SURPRISE = 1.3  # from which ellipses grow
CROWD_S, CROWDED = 2.0, 0.8
CROWD_ERROR_M = 1.5
TOO_MANY = "more people move than the model can count"


class Trust:
    """A changed channel may be only moved furniture, which several receivers outlast.

    So it is held against a model of several only if people's detections also disagree with their tracks.
    """

    def __init__(self, site: Site, settings: FastSettings) -> None:
        self._settings = settings
        self._limits = site.learned["mismatch_limits"]
        self._changes: deque[Array] = deque(maxlen=settings.tokens_in(CHANNEL_S))
        self._surprise = 1.0  # squared
        self._crowded = 0.0

    def update(self, mismatch: Array, surprises: Array, walking: np.ndarray, crowded: float) -> None:
        """`surprises` and `walking` have a value for each person who is drawn."""
        if walking.all() or not self._changes:  # someone who stays may shadow a path for any length of time
            self._changes.append(mismatch / self._limits)
        if walking.any():
            latest = float(np.square(surprises[walking]).mean())
            self._surprise += (latest - self._surprise) / self._settings.tokens_in(SURPRISE_S)
        self._crowded += (crowded - self._crowded) / self._settings.tokens_in(CROWD_S)

    @property
    def novelty(self) -> float:
        """Above 1, the answers cannot be trusted."""
        if not self._changes:
            return 0.0
        change = float(np.median(np.min(self._changes, axis=0)))
        if len(self._limits) < RECEIVERS_FOR_DOPPLER:
            return change
        return min(change, self._surprise**0.5 / LOST_SURPRISE)

    @property
    def doubt(self) -> str:
        return TOO_MANY if self._crowded > CROWDED else ""

    def widened(self, covariance: Array) -> Array:
        """The network's (xy, xy) covariance, with what it does not know added."""
        scale = max(1.0, self._surprise / WIDENING_SURPRISE**2)
        return covariance * scale + np.eye(2, dtype=np.float32) * (self._crowded * CROWD_ERROR_M) ** 2
