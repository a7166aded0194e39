"""How well a placement of the radios can follow a walker in each part of the area, by a Cramér-Rao bound.

Two Doppler shifts fit any place, with some velocity. Only what the other receivers add, as the walker goes on, tells
the place. So the bound is worked out along made-up walks, as a Kalman filter's covariance.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.presets.geometry.layout import Area, Planar, Radios

GOOD_M, FAIR_M = 0.5, 1.0  # the expected errors up to which a place counts as covered well, and roughly
WALKS, STEPS, SETTLING_STEPS = 60, 70, 20
STEP_S, SPEED_M_S = 0.3, 0.9  # a step is as long as a spectrum's window, so that steps are independent
CHANGES = np.diag(np.square([0.05, 0.05, 0.3, 0.3]))  # of x, y and their velocities in a step
RATE_NOISE_M_S = 0.15  # of one spectrum's line
WEAK_ECHO_DB = 28.0  # the loss at which that noise has doubled in power, as with both radios 5 m away
SMALL_DETOUR_M = 1.0  # nearer to the direct path, the walker's shadow and the walls' echoes hide the line
BOUNDED_STEPS = 15  # staying inside the area for this long says as much as the area's size does
NUDGE = 0.05
MAP_COLUMNS = 17
CANDIDATES = 12  # places for a radio, round the edge of the area
INSET_M = 0.3


class Coverage:
    def __init__(self, area: Area, handicap: float = 1.0) -> None:
        """Errors are `handicap` times the bound."""
        self._area, self._handicap = area, handicap
        self._places, self._velocities = _walks(area)
        side = max(area.size.real, area.size.imag) / MAP_COLUMNS
        columns, rows = (max(1, round(length / side)) for length in (area.size.real, area.size.imag))
        across, down = (np.arange(count) - (count - 1) / 2 for count in (columns, rows))
        self._squares = (area.middle + side * (across - 1j * down[:, None])).astype(np.complex64)  # (row, column)
        nearness = np.exp(-np.abs(self._squares[..., None] - self._places[SETTLING_STEPS:].ravel()) / (side / 2))
        self._shares = nearness / nearness.sum(-1, keepdims=True)  # (row, column, step * walk)

    def errors_m(self, radios: Radios) -> NDArray[np.float64]:
        """The root mean square error to expect in each square (row, column), and NaN outside the area."""
        spreads = np.square([self._area.size.real, self._area.size.imag]) / 12
        moving = np.eye(4) + STEP_S * np.eye(4, k=2)
        bounded = np.diag([*(1 / spreads / BOUNDED_STEPS), 0, 0])
        covariance, variances = np.diag([*spreads, 1, 1]), []
        for information in self._information(radios):
            covariance = np.linalg.inv(np.linalg.inv(moving @ covariance @ moving.T + CHANGES) + information + bounded)
            variances.append(covariance[:, 0, 0] + covariance[:, 1, 1])
        errors = self._handicap * self._shares @ np.sqrt(variances[SETTLING_STEPS:]).ravel()
        return np.where(self._area.holds(self._squares), errors, np.nan)

    def _information(self, radios: Radios) -> NDArray[np.float64]:
        """What the Doppler shifts tell of the place and the velocity: (step, walk, 4, 4)."""
        places, velocities = self._places.ravel(), self._velocities.ravel()
        paths = radios.paths(places, velocities)
        weakness = 10 ** ((paths.losses_db - WEAK_ECHO_DB) / 10) + (SMALL_DETOUR_M / paths.detours.clip(0.01)) ** 2
        nudged = [radios.paths(places + NUDGE * way, velocities).rates for way in (1, 1j)]
        nudged += [radios.paths(places, velocities + NUDGE * way).rates for way in (1, 1j)]
        slopes = ((np.stack(nudged) - paths.rates) / NUDGE / (RATE_NOISE_M_S * np.sqrt(1 + weakness))).T.astype(float)
        return (slopes.mT @ slopes).reshape(STEPS, WALKS, 4, 4)

    def share_within(self, radios: Radios, error_m: float) -> float:
        errors = self.errors_m(radios)
        return float((errors[np.isfinite(errors)] <= error_m).mean())

    def usual_error_m(self, radios: Radios) -> float:
        return float(np.nanmean(self.errors_m(radios)))

    def map_lines(self, radios: Radios) -> Iterator[str]:
        """The area from above, with a mark for each square and for each radio."""
        errors, squares = self.errors_m(radios), self._squares
        marks = np.select([np.isnan(errors), errors <= GOOD_M, errors <= FAIR_M], [" ", "#", "+"], ".")
        for number, place in reversed(list(enumerate(radios.places))):
            marks.flat[np.abs(squares - place).argmin()] = "R" if number else "T"
        for row, places in zip(marks, squares, strict=True):
            yield f"{places[0].imag:7.1f}  {' '.join(row)}".rstrip()
        first, last = f"{squares[0, 0].real:.1f}", f"{squares[0, -1].real:.1f}"
        yield f"{'y, x':>7}  {first} {last:>{max(1, 2 * squares.shape[1] - 2 - len(first))}}"

    def best_place(self, places: NDArray[np.float64], floor_m: float, radio: int) -> tuple[float, complex]:
        """The least usual error with that one of the radios at the edge of the area, and where it then stands."""
        ways = np.exp(2j * np.pi * (np.arange(CANDIDATES) + 1.5) / CANDIDATES)
        if not self._area.is_round:
            ways /= np.maximum(np.abs(ways.real), np.abs(ways.imag))  # from a circle to a square
        reach = self._area.size / 2 - INSET_M * (1 + 1j)
        tries = []
        for spot in self._area.middle + ways.real * reach.real + 1j * ways.imag * reach.imag:
            moved = places.copy()
            moved[radio, :2] = spot.real, spot.imag
            tries.append((self.usual_error_m(Radios(moved, floor_m)), complex(spot)))
        return min(tries, key=lambda each: each[0])


def _walks(area: Area) -> tuple[Planar, Planar]:
    """The places and velocities (step, walk) of people who go straight from one random spot to the next."""
    rng = np.random.default_rng(0)
    here, goals = area.spots(rng, WALKS), area.spots(rng, WALKS)
    places, velocities = np.zeros((2, STEPS, WALKS), np.complex64)
    for step in range(STEPS):
        goals = np.where(np.abs(goals - here) < SPEED_M_S * STEP_S, area.spots(rng, WALKS), goals)
        places[step], velocities[step] = here, SPEED_M_S * np.sign(goals - here)
        here = here + STEP_S * velocities[step]
    return places, velocities
