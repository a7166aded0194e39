"""Whether a running model's answers can be trusted. It judges by what makes them wrong, not by what is only new."""

import math
from collections import deque
from statistics import median

import numpy as np

from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import Array

CHANNEL_S = 8.0  # a change of the channel that lasts this long is no passer-by's shadow
UNCHANGED = 0.5  # of the limit; walking counts as evidence from when the channel leaves this
EVIDENCE_S = 15.0  # of walking, by which a changed room is judged
BENEFIT_S = 0.5  # of walking that counts as usual, so that a first odd moment decides nothing
MOVED_RADIO = 2.0  # of the limit; with three arrays, a smaller change is never held against the model
# The surprise, against the held-out data's, at which the movement does not fit this room. A changed channel alone
# makes detections noisier, and an echo that fits its place shows that they are right, so both raise it.
LOST_SURPRISE, FOR_EACH_MISMATCH, FOR_EACH_FIT = 1.15, 2.4, 2.0
KNOWN_FIT = 0.4  # against the held-out data's: the fingerprints still hold
WIDENING_S, WIDENING_SURPRISE = 3.0, 1.2  # from which ellipses grow
MISFIT_S, USUAL_MISFIT_S = 0.7, 30.0  # of walking
MISFIT_MARGIN, OUTSIDE_M = 0.15, 4.0  # above the usual; and the error that each 1 beyond that adds
CROWD_S, CROWDED = 2.0, 0.8
CROWD_ERROR_M = 1.5
TOO_MANY = "more people move than the model can count"


class Trust:
    """A changed channel may be only moved furniture, so it is judged by the people who walk in it.

    Three arrays outlast such a change, and are doubted only when detections disagree with their tracks and the
    echo does not fit where those are. Other radios need the fingerprints, so they must show that those hold.
    """

    def __init__(self, site: Site, settings: FastSettings) -> None:
        self._settings = settings
        self._limits = site.learned["mismatch_limits"]
        self._changes: deque[Array] = deque(maxlen=settings.tokens_in(CHANNEL_S))
        self._change = self._mismatch = 0.0  # of the middle receiver: lasting and against its limit, and as it is now
        self.changed = False
        self._walked = 0  # tokens since the channel changed
        self._surprise, self._fit = 1.0, 0.0  # over those; the surprise is squared
        self._recent_surprise = 1.0
        self._crowded = 0.0
        self._shadows, self._misfit, self._usual_misfit, self._outside_m = 0, 0.0, 0.0, 0.0

    def update(self, mismatch: Array, surprises: Array, fits: Array, walking: np.ndarray, crowded: float) -> None:
        """`surprises`, `fits` and `walking` have a value for each person who is drawn."""
        tokens_in = self._settings.tokens_in
        self._mismatch = median(mismatch.tolist())
        changes = mismatch / self._limits
        # Someone who stays may shadow a path for any length of time, so meanwhile the change can only fall.
        self._changes.append(changes if walking.all() or not self._changes else np.minimum(changes, self._changes[-1]))
        self._change = median(np.min(self._changes, axis=0).tolist())
        if median(changes.tolist()) < UNCHANGED:
            self.changed, self._walked, self._surprise, self._fit = False, 0, 1.0, 0.0
        elif self._change > 1:
            self.changed = True
        if walking.any():
            surprise = float(np.square(surprises[walking]).mean())
            self._recent_surprise += (surprise - self._recent_surprise) / tokens_in(WIDENING_S)
            self._walked += 1
            share = 1 / min(self._walked + tokens_in(BENEFIT_S), tokens_in(EVIDENCE_S))
            self._surprise += share * (surprise - self._surprise)
            self._fit += share * (float(fits[walking].mean()) - self._fit)
        self._crowded += (crowded - self._crowded) / tokens_in(CROWD_S)

    def add_shadow(self, misfit: float, at_the_edge: bool) -> None:
        """A walker outside the trained area is drawn at its edge, and only their shadow shows that they are not there.

        A drifting channel spoils every shadow alike, so the misfit counts only above what has lately been usual.
        """
        tokens_in = self._settings.tokens_in
        self._shadows += 1
        self._misfit += (misfit - self._misfit) / min(self._shadows, tokens_in(MISFIT_S))
        excess = max(self._misfit - self._usual_misfit - MISFIT_MARGIN, 0)
        self._outside_m = OUTSIDE_M * excess if at_the_edge and self._shadows > 1 else 0.0
        if not self._outside_m:
            self._usual_misfit += (misfit - self._usual_misfit) / min(self._shadows, tokens_in(USUAL_MISFIT_S))

    def forget_outside(self) -> None:
        self._outside_m = 0.0

    def judge_again(self) -> None:
        """The verdict so far stands only until the next moments of walking outweigh it."""
        self._walked = 0

    @property
    def novelty(self) -> float:
        """Above 1, the answers cannot be trusted."""
        allowed = LOST_SURPRISE + FOR_EACH_MISMATCH * self._mismatch + FOR_EACH_FIT * max(self._fit, -0.25)
        lost = math.sqrt(self._surprise) / allowed
        if not self._settings.by_doppler:
            return min(self._change, max(lost, KNOWN_FIT / max(self._fit, 1e-3)))
        return min(self._change / MOVED_RADIO, lost)

    @property
    def doubt(self) -> str:
        return TOO_MANY if self._crowded > CROWDED else ""

    def widened(self, covariance: Array) -> Array:
        """The network's (xy, xy) covariance, with what it does not know added."""
        scale = max(1.0, self._recent_surprise / WIDENING_SURPRISE**2)
        added = (self._crowded * CROWD_ERROR_M) ** 2 + self._outside_m**2
        return covariance * scale + np.eye(2, dtype=np.float32) * added
