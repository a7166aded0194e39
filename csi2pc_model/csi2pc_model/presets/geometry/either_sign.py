"""Follows a walker whether or not the CSI is conjugated, as it is by a tool that swaps I and Q.

Conjugation turns every Doppler shift round, and one filter would then draw a wrong path with full confidence.
"""

from collections.abc import Callable, Sequence

from csi2pc_model.presets.geometry.doppler import Reading
from csi2pc_model.presets.geometry.particles import Belief, ParticleFilter

CONVINCING = 5.0  # the lead in log-likelihood from which the CSI is taken to be conjugated
HOPELESS = 25.0  # the lag from which that is no longer tried


class EitherSign:
    def __init__(self, new_filter: Callable[[], ParticleFilter]) -> None:
        self._plain = new_filter()
        self._conjugated: ParticleFilter | None = new_filter()

    def walk(self, readings: Sequence[Reading | None]) -> None:
        self._plain.walk(readings)
        if self._conjugated:
            self._conjugated.walk([reading.conjugated() if reading else None for reading in readings])
            if self._conjugated.evidence < self._plain.evidence - HOPELESS:
                self._conjugated = None

    def stand(self) -> None:
        self._plain.stand()
        if self._conjugated:
            self._conjugated.stand()

    def belief(self) -> Belief:
        if self._conjugated and self._conjugated.evidence > self._plain.evidence + CONVINCING:
            return self._conjugated.belief()
        return self._plain.belief()
