"""Where someone walks: straight lines between stops, with the corners rounded off. A stop is (time, x, y)."""

from typing import NamedTuple

import numpy as np

from csi2pc_model.simulation.room import Array, Room

STEP_S = 0.02
TURN_S = 1.2  # starts, stops and turns are smoothed over this long
APART_M = 0.9
BRISK_M_S = 1.4
CANDIDATES = 64  # spots that a walker chooses among


class Route(NamedTuple):
    """Sampled every STEP_S from time zero."""

    x: Array
    y: Array
    heading: Array
    speed: Array
    walked: Array

    def at(self, times: Array) -> "Route":
        """The same quantities at other times, by linear interpolation."""
        step, share = np.divmod(times / STEP_S, 1)
        index = step.astype(int)
        return Route(*(samples[index] * (1 - share) + samples[index + 1] * share for samples in self))

    def distances(self, times: Array, places: Array) -> Array:
        """How far the route is from each place (..., xy) at its time."""
        index = np.clip(times / STEP_S, 0, len(self.x) - 1).astype(int)
        return np.hypot(places[..., 0] - self.x[index], places[..., 1] - self.y[index])


def smooth_route(stops: Array, seconds: float) -> Route:
    """Round off the straight lines between stops. People face the way that they go, or last went."""
    window = np.hanning(round(TURN_S / STEP_S) + 1)
    times = np.arange(-TURN_S / 2, seconds + TURN_S / 2, STEP_S)

    def smooth(values: Array) -> Array:
        return np.convolve(values, window / window.sum(), "valid")

    x = smooth(np.interp(times, stops[:, 0], stops[:, 1]))
    y = smooth(np.interp(times, stops[:, 0], stops[:, 2]))
    speed = np.hypot(np.gradient(x), np.gradient(y)) / STEP_S

    lines = np.diff(stops[:, 1:], axis=0)
    is_move = lines.any(axis=1)
    # Entry n is the heading once n moves have begun.
    headings = np.unwrap(np.append(0, np.arctan2(lines[is_move, 1], lines[is_move, 0])))
    if is_move.any():
        headings[0] = headings[1]
    moves_begun = np.searchsorted(stops[:-1, 0][is_move], times)
    return Route(x, y, smooth(headings[moves_begun]), speed, speed.cumsum() * STEP_S)


def wander(rng: np.random.Generator, room: Room, pace_m_s: float, seconds: float, others: list[Route]) -> Array:
    """The stops of a walk between random spots, with pauses, that keeps clear of `others`."""

    def clearance(times: Array, places: Array) -> Array:
        nearest = np.full(times.shape, APART_M)
        for other in others:
            nearest = np.minimum(nearest, other.distances(times, places))
        return nearest

    spots = room.spots(rng, CANDIDATES)
    now, here = 0.0, spots[clearance(np.zeros(CANDIDATES), spots).argmax()]
    stops = [(now, *here)]
    # Each candidate is checked along its line, and for a while after arriving, so that there is time to leave it.
    shares = np.linspace(0.05, 1.4, 28)[:, None]
    while now < seconds:
        spots = room.spots(rng, CANDIDATES)
        spots[rng.random(CANDIDATES) < 0.2] = here  # a pause
        paces = pace_m_s * rng.uniform(0.8, 1.2, CANDIDATES)
        durations = np.maximum(np.linalg.norm(spots - here, axis=1) / paces, rng.uniform(0.8, 1.5, CANDIDATES))
        passing = here + shares.clip(max=1)[..., None] * (spots - here)
        best = clearance(now + shares * durations, passing).min(axis=0).argmax()
        now, here = now + durations[best], spots[best]
        stops.append((now, *here))
    return np.array(stops)


def visit(rng: np.random.Generator, room: Room, pace_m_s: float, seconds: float) -> Array:
    """The stops of someone who comes in after a fifth of the take, stands still, and is gone for the last fifth."""
    way_in = np.vstack([room.entrance, room.spots(rng, 1)])
    walked = np.append(0, np.linalg.norm(np.diff(way_in, axis=0), axis=1).cumsum())
    fifth = 0.2 * seconds
    # Hurry if the way in would take more than a fifth, so that a fifth is left for standing.
    elapsed = walked / np.clip(walked[-1] / fifth, pace_m_s, BRISK_M_S)
    gone = max(0.8 * seconds, fifth + 2 * elapsed[-1] + TURN_S)
    times = np.concatenate([fifth + elapsed, gone - elapsed[::-1]])
    return np.column_stack([times, np.vstack([way_in, way_in[::-1]])])
