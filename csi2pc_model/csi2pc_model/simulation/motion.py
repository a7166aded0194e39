"""Where people go, and how they move."""

from typing import NamedTuple

import numpy as np

from csi2pc_model.simulation.body import Build, Parts, Pose, body_parts, make_build
from csi2pc_model.simulation.room import Array, Room
from csi2pc_model.simulation.scenario import Scenario

STEP_S = 0.02
TURN_S = 1.2  # starts, stops and turns are smoothed over this long
EXERCISE_S = 4.0
COMPANION = 1000  # the second of a pair is this many subjects on, and so is in no other take
APART_M = 0.9
BRISK_M_S = 1.4

# The peak of each exercise: shoulder, spread, elbow, hip and knee, each left then right; then lean.
EXERCISES = np.array(
    [
        (0, 0, 1.5, 1.5, 0, 0, 0, 0, 0, 0, 0),  # arms out
        (0, 0, 2.7, 2.7, 0, 0, 0, 0, 0, 0, 0),  # arms overhead
        (0, 0, 2.2, 0, 0.6, 0, 0, 0, 0, 0, 0),  # wave left
        (0, 0, 0, 2.2, 0, 0.6, 0, 0, 0, 0, 0),  # wave right
        (1.9, 1.9, 0, 0, 0, 0, 1.3, 1.3, 2.0, 2.0, 0.5),  # squat
        (1.0, 1.0, 0, 0, 0, 0, 0.2, 0.2, 0.2, 0.2, 1.1),  # bow
        (0, 0.6, 0, 0, 0, 1.4, 1.4, 0, 1.5, 0, 0),  # left knee up
        (0.6, 0, 0, 0, 1.4, 0, 0, 1.4, 0, 1.5, 0),  # right knee up
    ]
)


class Route(NamedTuple):
    """Sampled every STEP_S from time zero."""

    x: Array
    y: Array
    heading: Array
    speed: Array
    walked: Array


class Person(NamedTuple):
    build: Build
    route: Route
    exercises: Array  # (turn, joint): the peak of each EXERCISE_S in turn
    sway: Array  # (xy): phases

    def parts(self, times: Array) -> Parts:
        step, share = np.divmod(times / STEP_S, 1)
        index = step.astype(int)
        x, y, heading, speed, walked = (row[index] * (1 - share) + row[index + 1] * share for row in self.route)

        turn, progress = np.divmod(times / EXERCISE_S, 1)
        angles = self.exercises[turn.astype(int)] * np.sin(np.pi * progress[:, None]) ** 2
        shoulder, spread, elbow, hip, knee = np.split(angles[:, :-1], 5, axis=1)

        gait = 2 * np.pi * walked[:, None] / (0.65 * self.build.height_m) + (0, np.pi)
        vigour = np.tanh(2 * speed)[:, None]
        pose = Pose(
            shoulder=shoulder - vigour * self.build.arm_swing * np.sin(gait),
            spread=spread,
            elbow=elbow + 0.15 + 0.2 * vigour,
            hip=hip + vigour * (0.1 + 0.33 * np.sin(gait)),
            knee=knee + vigour * 0.9 * ((1 + np.cos(gait + 0.4)) / 2) ** 2,
            lean=angles[:, -1] + 0.05 * vigour[:, 0],
        )
        place = np.column_stack([x, y]) + 0.004 * np.sin(times[:, None] * (0.9, 1.3) + self.sway)
        return body_parts(self.build, pose, place, heading, times)


def make_people(scenario: Scenario, room: Room) -> list[Person]:
    subjects = {"empty": [], "pair": [scenario.subject, scenario.subject + COMPANION]}
    seconds = scenario.seconds + 2 * TURN_S
    people: list[Person] = []
    for subject in subjects.get(scenario.action, [scenario.subject]):
        build, rng = make_build(subject), scenario.random("route", subject)
        sway = rng.uniform(0, 2 * np.pi, 2)
        exercises = np.zeros((int(seconds / EXERCISE_S) + 1, EXERCISES.shape[1]))
        if scenario.action == "exercise":
            spot = room.spots(rng, 1)[0]
            towards = (room.lidar[:2] - spot) + rng.normal(0, 0.5, 2)
            stops = np.array([(-2 * TURN_S, *(spot - 1e-3 * towards)), (-TURN_S, *spot)])
            exercises = rng.choice(EXERCISES, len(exercises)) * rng.uniform(0.8, 1.05, (len(exercises), 1))
        elif scenario.action == "visit":
            stops = visit(rng, room, build, scenario.seconds)
        else:
            stops = wander(rng, room, build, seconds, people[0].route if people else None)
        people.append(Person(build, smooth_route(stops, seconds), exercises, sway))
    return people


def wander(rng: np.random.Generator, room: Room, build: Build, seconds: float, other: Route | None) -> Array:
    """Stops (time, x, y) of a walk between random spots, with pauses, that keeps clear of `other`."""

    def clearance(times: Array, places: Array) -> Array:
        if other is None:
            return np.full(times.shape, APART_M)
        index = np.clip(times / STEP_S, 0, len(other.x) - 1).astype(int)
        return np.hypot(places[..., 0] - other.x[index], places[..., 1] - other.y[index]).clip(max=APART_M)

    tries = 64
    spots = room.spots(rng, tries)
    stops = [np.array([0, *spots[clearance(np.zeros(tries), spots).argmax()]])]
    while (now := stops[-1][0]) < seconds:
        here, spots = stops[-1][1:], room.spots(rng, tries)
        spots[rng.random(tries) < 0.2] = here
        pace = build.pace_m_s * rng.uniform(0.8, 1.2, tries)
        durations = np.maximum(np.linalg.norm(spots - here, axis=1) / pace, rng.uniform(0.8, 1.5, tries))
        shares = np.linspace(0.05, 1.4, 28)[:, None]  # past 1 they stand at the spot: is there time to leave it?
        gaps = clearance(now + shares * durations, here + shares.clip(max=1)[..., None] * (spots - here))
        best = gaps.min(axis=0).argmax()
        stops.append(np.array([now + durations[best], *spots[best]]))
    return np.array(stops)


def visit(rng: np.random.Generator, room: Room, build: Build, seconds: float) -> Array:
    """Stops of someone who comes in after a fifth of the take, stands still, and is gone for the last fifth."""
    inside = np.clip(room.door, *room.free)
    way = np.array([room.door + 0.7 * np.sign(room.door - inside), inside, *room.spots(rng, 1)])
    walked = np.r_[0, np.linalg.norm(np.diff(way, axis=0), axis=1).cumsum()]
    comes = 0.2 * seconds
    elapsed = walked / np.clip(walked[-1] / comes, build.pace_m_s, BRISK_M_S)  # hurry, to have a fifth to stand
    gone = max(0.8 * seconds, comes + 2 * elapsed[-1] + TURN_S)
    return np.column_stack([np.r_[comes + elapsed, gone - elapsed[::-1]], np.vstack([way, way[::-1]])])


def smooth_route(stops: Array, seconds: float) -> Route:
    """Round off straight lines between stops. People face the way that they go, or last went."""
    window = np.hanning(round(TURN_S / STEP_S) + 1)
    times = np.arange(-TURN_S / 2, seconds + TURN_S / 2, STEP_S)

    def smooth(values: Array) -> Array:
        return np.convolve(values, window / window.sum(), "valid")

    x, y = (smooth(np.interp(times, stops[:, 0], stops[:, axis])) for axis in (1, 2))
    lines = np.diff(stops[:, 1:], axis=0)
    moves = lines.any(axis=1)
    headings = np.unwrap(np.r_[0, np.arctan2(lines[moves, 1], lines[moves, 0])])
    current = np.searchsorted(stops[:-1, 0][moves], times).clip(min=int(moves.any()))
    speed = np.hypot(np.gradient(x), np.gradient(y)) / STEP_S
    return Route(x, y, smooth(headings[current]), speed, speed.cumsum() * STEP_S)
