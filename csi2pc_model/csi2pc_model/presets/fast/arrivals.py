"""Decides which of the network's tracks are believed, and so drawn.

A track lasts for as long as its person keeps still, so a false one would too. It must therefore earn belief once,
and it loses it by stopping at an entrance while the network is unsure, since that is someone who has gone out.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import Array

ARRIVING = 0.5  # the motion that it takes, against a faint walker's in training, so that a quiet room stays empty
APART_M = 1.0  # a second track nearer than this may be the first one's double
NEAR_ENTRANCE_M = 1.2
SURE, SURE_S = 0.9, 1.5  # the confidence and the time that a second person takes anywhere else
SLOWEST_M_S, DROPPED_S = 0.15, 1.0  # a doubtful track that stops for this long is dropped


class Arrivals:
    def __init__(self, entrances: Array, settings: FastSettings) -> None:
        """`entrances` (place, xy) are where people came and went in training."""
        self._entrances, self._settings = entrances, settings
        self.believed = np.zeros(settings.people, bool)
        self._sure_tokens = np.zeros(settings.people, int)
        self._still_tokens = np.zeros(settings.people, int)

    def update(self, confidence: Array, places: Array, speeds: Array, motion: float) -> NDArray[np.bool_]:
        """Each argument has a row for each track. Gives which tracks the network should forget."""
        present = confidence > 0.5
        self.believed &= present
        waiting = present & ~self.believed
        self._sure_tokens = np.where(waiting & (confidence > SURE), self._sure_tokens + 1, 0)
        at_an_entrance = (cdist(places, self._entrances) < NEAR_ENTRANCE_M).any(axis=1)
        leaving = self.believed & at_an_entrance & (confidence < SURE)
        self._still_tokens = np.where((waiting | leaving) & (speeds < SLOWEST_M_S), self._still_tokens + 1, 0)
        if motion > ARRIVING:
            for track in sorted(np.flatnonzero(waiting).tolist(), key=lambda track: -confidence[track]):
                self.believed[track] = not self.believed.any() or self._is_another(track, places, at_an_entrance[track])
        stopped = self._still_tokens > self._settings.tokens_in(DROPPED_S)
        dropped = stopped & (leaving | (~self.believed & self.believed.any()))
        self.believed &= ~dropped
        return dropped

    def _is_another(self, track: int, places: Array, at_an_entrance: bool) -> bool:
        if (np.linalg.norm(places[self.believed] - places[track], axis=1) < APART_M).any():
            return False
        return bool(at_an_entrance or self._sure_tokens[track] >= self._settings.tokens_in(SURE_S))
