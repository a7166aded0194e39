"""Notices a walker outside the trained area. They are drawn at its edge, and only their shadow shows the error."""

from collections.abc import Sequence

import numpy as np

from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import Array

MISFIT_S, USUAL_MISFIT_S = 0.7, 30.0  # of walking
MISFIT_MARGIN = 0.15  # above the usual misfit
ERROR_M = 4.0  # that each 1 of misfit beyond the margin adds
AROUND_M, EDGE_M = 0.8, 0.15


class OutsideWatch:
    """A drifting channel spoils every shadow alike, so a misfit counts only above what has lately been usual."""

    def __init__(self, places: Array, settings: FastSettings) -> None:
        """`places` (place, xy) cover the trained area."""
        self._places = places
        self._recent_tokens, self._usual_tokens = settings.tokens_in(MISFIT_S), settings.tokens_in(USUAL_MISFIT_S)
        self._count = 0
        self._misfit = self._usual_misfit = 0.0

    def error_m(self, walker: Sequence[float], misfit: float) -> float:
        """How far off a lone walker may be, who is drawn at this xy and whose shadow has this misfit there."""
        self._count += 1
        self._misfit += (misfit - self._misfit) / min(self._count, self._recent_tokens)
        excess = self._misfit - self._usual_misfit - MISFIT_MARGIN
        if excess > 0 and self._count > 1 and self._is_at_the_edge(walker):
            return ERROR_M * excess
        self._usual_misfit += (misfit - self._usual_misfit) / min(self._count, self._usual_tokens)
        return 0.0

    def _is_at_the_edge(self, walker: Sequence[float]) -> bool:
        """Whether the places around this xy lie mostly to one side of it."""
        offsets = self._places - walker
        around = offsets[np.square(offsets).sum(1) < AROUND_M**2]
        return not len(around) or bool(np.linalg.norm(around.mean(0)) > EDGE_M)
