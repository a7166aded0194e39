"""How people move: a gait along a route, with exercises or changes of posture on top."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from csi2pc_model.simulation.body import Build, Parts, Pose, body_parts, make_build
from csi2pc_model.simulation.postures import EXERCISES, Joints, Posture
from csi2pc_model.simulation.room import Array, Room
from csi2pc_model.simulation.route import TURN_S, Route, smooth_route, visit, wander
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.script import Keyframe, make_script

EXERCISE_S = 4.0
COMPANION = 1000  # added to the subject's number for the second of a pair, who is then in no other take
STRIDE = 0.65  # two steps, as a share of the body's height
SWAY_M = 0.004


class Actor:
    """One simulated person, through a whole take."""

    def __init__(self, scenario: Scenario, room: Room, subject: int, others: list[Route]) -> None:
        self.build: Build = make_build(subject)
        if scenario.height_m and subject == scenario.subject:
            self.build = self.build._replace(height_m=scenario.height_m)
        rng = scenario.random("route", subject)
        seconds = scenario.seconds + 2 * TURN_S
        self.sway_phases = rng.uniform(0, 2 * np.pi, 2)
        self.exercises = np.zeros((int(seconds / EXERCISE_S) + 1, len(Joints._fields), 2))  # (turn, joint, side)
        self.keyframes = [Keyframe(0.0)]
        self.carrying: tuple[float, float] | None = None  # when they pick the chair up, and put it down

        if scenario.stops and subject == scenario.subject:
            stops = np.array(scenario.stops)
        elif scenario.action in ("walk", "pair"):
            stops = wander(rng, room, self.build.pace_m_s, seconds, others)
        elif scenario.action == "visit":
            stops = visit(rng, room, self.build.pace_m_s, scenario.seconds)
        elif scenario.action == "exercise":
            stops = stand_facing_lidar(rng, room)
            turns = len(self.exercises)
            self.exercises = rng.choice(np.array(list(EXERCISES.values())), turns)
            self.exercises *= rng.uniform(0.8, 1.05, (turns, 1, 1))
        else:
            script = make_script(scenario, room, self.build)
            stops, self.keyframes, self.carrying = np.array(script.stops), script.keyframes, script.carrying
        self.route = smooth_route(stops, seconds)

        # PCHIP is smooth, never overshoots, and keeps still between two equal keyframes.
        self.keyframes.append(self.keyframes[-1]._replace(time=seconds))
        times, _, joints, shifts, lowest_hips = zip(*self.keyframes, strict=True)
        self.joints_at = PchipInterpolator(times, joints)
        self.shift_at = PchipInterpolator(times, shifts)
        self.lowest_hips_at = PchipInterpolator(times, lowest_hips)

    def parts(self, times: Array) -> Parts:
        route = self.route.at(times)
        turn, progress = np.divmod(times / EXERCISE_S, 1)
        exercising = self.exercises[turn.astype(int)] * np.sin(np.pi * progress[:, None, None]) ** 2
        shoulder, spread, elbow, hip, knee, toes, lean = (exercising + self.joints_at(times)).transpose(1, 0, 2)

        # The gait's phase follows the distance walked, with the two sides half a cycle apart.
        gait = 2 * np.pi * route.walked[:, None] / (STRIDE * self.build.height_m) + (0, np.pi)
        vigour = np.tanh(2 * route.speed)[:, None]
        pose = Pose(
            shoulder=shoulder - vigour * self.build.arm_swing * np.sin(gait),
            spread=spread,
            elbow=elbow + 0.15 + 0.2 * vigour,
            hip=hip + vigour * (0.1 + 0.33 * np.sin(gait)),
            knee=knee + vigour * 0.9 * ((1 + np.cos(gait + 0.4)) / 2) ** 2,
            toes=toes,
            lean=lean[:, 0] + 0.05 * vigour[:, 0],
            lowest_hips_m=self.lowest_hips_at(times),
        )
        sway = SWAY_M * np.sin(times[:, None] * (0.9, 1.3) + self.sway_phases)
        place = np.column_stack([route.x, route.y]) + sway + self.shift_at(times)
        return body_parts(self.build, pose, place, route.heading, times)

    def posture(self, time: float) -> Posture:
        following = int(np.searchsorted(self.joints_at.x, time, side="right"))
        before, after = self.keyframes[following - 1], self.keyframes[following]
        return before.posture if before.posture == after.posture else "changing"


def make_people(scenario: Scenario, room: Room) -> list[Actor]:
    if scenario.action == "empty":
        return []
    first = Actor(scenario, room, scenario.subject, others=[])
    if scenario.action == "pair":
        return [first, Actor(scenario, room, scenario.subject + COMPANION, others=[first.route])]
    return [first]


def stand_facing_lidar(rng: np.random.Generator, room: Room) -> Array:
    """Stops that end before the take begins, with a tiny step that sets the heading."""
    spot = room.spots(rng, 1)[0]
    towards = (room.lidar[:2] - spot) + rng.normal(0, 0.5, 2)
    return np.array([(-2 * TURN_S, *(spot - 1e-3 * towards)), (-TURN_S, *spot)])
