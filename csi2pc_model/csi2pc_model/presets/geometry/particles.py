"""A particle filter over one walker's place and velocity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csi2pc_model.presets.geometry.doppler import Reading
from csi2pc_model.presets.geometry.layout import Area, Planar, Radios
from csi2pc_model.presets.geometry.offsets import Offset
from csi2pc_model.presets.geometry.spectra import Spectra
from csi2pc_model.runtime.runner import Array

STEP_S = 0.1

# How people walk. These are changes in one step, and favour no direction and neither way of turning.
SPEEDING_M_S = 0.1
TURNING_M_S = 0.13
SUDDEN_SHARE, SUDDEN_FACTOR = 0.1, 3.0  # of steps in which they start, stop or turn sharply
USUAL_SPEED_M_S, SPEED_PULL = 0.9, 0.03
WANDER_M = 0.03  # stands for what the spectra get wrong for seconds on end
SLOWING = 0.6  # what is left of the velocity after a step in which nothing moves
OUTSIDE = 1.0  # the log-likelihood that a step outside the area costs
STRAY_SHARE, STRAY_COST = 0.002, 3.0  # of particles, which start anew anywhere, in case all the others are wrong

CLEAR = 8.0  # the least clarity at which an echo's strength and delay are used
USUAL_STRENGTH_DB = -10.0
NEAREST_DIRECT_M = 2.0  # nearer radios' channel is no stronger than this makes it, since antennas have nulls
STRENGTH_SPREAD_DB, STRENGTH_DRIFT_DB, STRENGTH_NOISE_DB = 9.0, 0.1, 15.0
DETOUR_SPREAD_M, DETOUR_DRIFT_M = 1.5, 0.05
DETOUR_NOISE_M = 4.0  # where one delay explains the whole echo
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
        self._strengths = [Offset(count, STRENGTH_SPREAD_DB, STRENGTH_DRIFT_DB) for _ in spectra]
        self._detours = [Offset(count, DETOUR_SPREAD_M, DETOUR_DRIFT_M) for _ in spectra]

    def walk(self, readings: Sequence[Reading | None]) -> None:
        """One step in which something moved."""
        self._resample()
        self._move()
        paths = self._radios.paths(self._places, self._velocities)
        speeds = np.abs(self._velocities)
        self._log_weights -= OUTSIDE * ~self._area.holds(self._places)
        for i, reading in enumerate(readings):
            if reading:
                self._log_weights += self._spectra[i].log_likelihoods(reading, speeds, paths.rates[i])
            if reading and reading.peak_is_clear and reading.clarity > CLEAR:
                self._weigh_echo(i, reading, paths.losses_db[i], paths.detours[i])
        self._log_weights -= self._log_weights.max()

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
        ahead = SPEEDING_M_S * changes.real + SPEED_PULL * (USUAL_SPEED_M_S - np.abs(before))
        self._velocities = before + np.exp(1j * np.angle(before)) * (ahead + 1j * TURNING_M_S * changes.imag)
        self._places += STEP_S / 2 * (before + self._velocities) + WANDER_M * self._normal()

        strays = self._rng.integers(self._count, size=round(STRAY_SHARE * self._count))
        self._places[strays] = self._area.spots(self._rng, len(strays))
        self._log_weights[strays] -= STRAY_COST

    def _weigh_echo(self, receiver: int, reading: Reading, losses_db: Array, detours: Array) -> None:
        direct_db = 20 * np.log10(max(self._radios.direct_m[receiver], NEAREST_DIRECT_M))
        errors_db = reading.strength_db - (USUAL_STRENGTH_DB + direct_db - losses_db)
        self._log_weights += self._strengths[receiver].log_likelihoods(errors_db, STRENGTH_NOISE_DB)
        if reading.detour_fit:
            noise_m = DETOUR_NOISE_M + DETOUR_MISFIT_M * (1 - reading.detour_fit)
            self._log_weights += self._detours[receiver].log_likelihoods(reading.detour_m - detours, noise_m)

    def _resample(self) -> None:
        """Systematic resampling, once half of the particles no longer count."""
        weights = self._weights()
        if 1 / (weights @ weights) > self._count / 2:
            return
        marks = (np.arange(self._count) + self._rng.random()) / self._count
        chosen = np.cumsum(weights, dtype=float).searchsorted(marks).clip(max=self._count - 1)
        self._places, self._velocities = self._places[chosen], self._velocities[chosen]
        for offset in (*self._strengths, *self._detours):
            offset.resample(chosen)
        self._log_weights[:] = 0

    def _weights(self) -> Array:
        weights = np.exp(self._log_weights)
        return weights / weights.sum()

    def _normal(self) -> Planar:
        return self._rng.standard_normal(2 * self._count, np.float32).view(np.complex64)
