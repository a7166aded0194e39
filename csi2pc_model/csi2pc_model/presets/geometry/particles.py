"""A particle filter over one walker's place and velocity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.alignment import TINY
from csi2pc_model.presets.geometry.doppler import Reading
from csi2pc_model.presets.geometry.layout import Area, Planar, Radios
from csi2pc_model.presets.geometry.offsets import Offset
from csi2pc_model.presets.geometry.spectra import Spectra
from csi2pc_model.runtime.runner import Array

STEP_S = 0.1

# How people walk. These are changes in one step, and favour no direction and neither way of turning.
ACCELERATION_M_S = 0.14
SUDDEN_SHARE, SUDDEN_FACTOR = 0.1, 3.0  # of steps in which they start, stop or turn sharply
USUAL_SPEED_M_S, SPEED_PULL = 0.9, 0.02
WANDER_M = 0.045  # stands for what the spectra get wrong for seconds on end
SLOWING = 0.6  # what is left of the velocity after a step in which nothing moves
OUTSIDE = 0.5  # the log-likelihood that a step outside the area costs
STRAY_SHARE, STRAY_COST = 0.002, 3.0  # of particles, which start anew anywhere, in case all the others are wrong

# How much a walker changes the channel: more near the radios, and most on the direct path, which they then shadow.
USUAL_CHANGE_DB = -15.0
LOSS_SHARE = 0.5  # of the radar equation's loss in dB; the walls' echoes fall off more slowly than it says
SHADOW_DB, SHADOW_DETOUR_M = 15.0, 0.06
CHANGE_SPREAD_DB, CHANGE_DRIFT_DB, CHANGE_NOISE_DB = 15.0, 0.1, 12.0

# The echo's delay. These noises are larger than one reading's, since readings in a row share their errors.
DETOUR_SPREAD_M, DETOUR_DRIFT_M = 1.5, 0.05
DETOUR_NOISE_M = 5.0  # where one delay explains the whole echo
DETOUR_MISFIT_M = 30.0  # what is added to that, for all of an echo that it does not explain


class Belief(NamedTuple):
    place: complex
    velocity: complex
    covariance: Array  # (xy, xy) of the place


class ParticleFilter:
    def __init__(self, radios: Radios, area: Area, spectra: Sequence[Spectra], count: int) -> None:
        self._radios, self._area, self._spectra, self._count = radios, area, spectra, count
        self._rng = np.random.default_rng(0)
        self._places = area.spots(self._rng, count)
        self._velocities = USUAL_SPEED_M_S / 2 * self._normal()
        self._log_weights = np.zeros(count, np.float32)
        self.evidence = 0.0  # the log-likelihood of all readings so far, but for a constant
        self._changes = [Offset(count, CHANGE_SPREAD_DB, CHANGE_DRIFT_DB) for _ in spectra]
        self._detours = [Offset(count, DETOUR_SPREAD_M, DETOUR_DRIFT_M) for _ in spectra]

    def walk(self, readings: Sequence[Reading | None]) -> None:
        """One step in which something moved."""
        self._resample()
        self._move()
        self.evidence -= self._log_total()
        paths = self._radios.paths(self._places, self._velocities)
        speeds = np.abs(self._velocities)
        self._log_weights -= OUTSIDE * ~self._area.holds(self._places)
        for i, reading in enumerate(readings):
            if reading:
                self._log_weights += self._spectra[i].log_likelihoods(reading, speeds, paths.rates[i])
                self._weigh_echo(i, reading, paths.losses_db[i], paths.detours[i])
        best = self._log_weights.max()
        self._log_weights -= best
        self.evidence += float(best) + self._log_total()

    def stand(self) -> None:
        """One step in which nothing moved."""
        self._velocities *= SLOWING
        self._places += STEP_S * self._velocities

    def belief(self) -> Belief:
        weights = self._weights()
        place = weights @ self._places
        offsets = (self._places - place).view(np.float32).reshape(-1, 2)
        return Belief(complex(place), complex(weights @ self._velocities), (offsets.T * weights) @ offsets)

    def _move(self) -> None:
        before = self._velocities
        changes = self._normal()
        changes[self._rng.random(self._count) < SUDDEN_SHARE] *= SUDDEN_FACTOR
        pull = SPEED_PULL * (USUAL_SPEED_M_S / (np.abs(before) + TINY) - 1)
        self._velocities = before + pull * before + ACCELERATION_M_S * changes
        self._places += STEP_S / 2 * (before + self._velocities) + WANDER_M * self._normal()

        strays = self._rng.integers(self._count, size=round(STRAY_SHARE * self._count))
        self._places[strays] = self._area.spots(self._rng, len(strays))
        self._log_weights[strays] -= STRAY_COST

    def _weigh_echo(self, receiver: int, reading: Reading, losses_db: Array, detours: Array) -> None:
        shadows_db = SHADOW_DB * np.exp(-np.sqrt(detours / SHADOW_DETOUR_M))
        errors_db = reading.change_db - (USUAL_CHANGE_DB + shadows_db - LOSS_SHARE * losses_db)
        self._log_weights += self._changes[receiver].log_likelihoods(errors_db, CHANGE_NOISE_DB)
        if reading.detour_fit and reading.peak_is_clear:
            noise_m = DETOUR_NOISE_M + DETOUR_MISFIT_M * (1 - reading.detour_fit)
            errors_m = reading.detour_m - detours
            self._log_weights += self._detours[receiver].log_likelihoods(errors_m, noise_m)

    def _resample(self) -> None:
        """Systematic resampling, once half of the particles no longer count."""
        weights = self._weights()
        if 1 / (weights @ weights) > self._count / 2:
            return
        marks = (np.arange(self._count) + self._rng.random()) / self._count
        chosen = np.cumsum(weights, dtype=float).searchsorted(marks).clip(max=self._count - 1)
        self._places, self._velocities = self._places[chosen], self._velocities[chosen]
        for offset in (*self._detours, *self._changes):
            offset.resample(chosen)
        self._log_weights[:] = 0

    def _log_total(self) -> float:
        return float(np.log(np.exp(self._log_weights).sum()))

    def _weights(self) -> Array:
        weights = np.exp(self._log_weights)
        return weights / weights.sum()

    def _normal(self) -> Planar:
        return self._rng.standard_normal(2 * self._count, np.float32).view(np.complex64)
