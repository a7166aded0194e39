"""A wheeled robot that roams the room with the teacher on its mast, and keeps out of people's way."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator, make_interp_spline

from csi2pc_model.simulation.body import Parts
from csi2pc_model.simulation.room import Array, Room
from csi2pc_model.simulation.scenario import Scenario

BASE_RADII_M = (0.17, 0.17, 0.08)
MAST_RADIUS_M = 0.02
CLEARANCE_M = 0.5  # that the robot's middle tries to keep from the middle of any limb

# The route is planned a second at a time. Each move is a distance in metres and a turn in radians.
MOVES = np.array(list(product((0, 0.2, 0.4), (-0.9, -0.4, 0, 0.4, 0.9))))
CHECKS = np.array([0.25, 0.5, 0.75, 1.0])  # when in each second the clearance is checked
GOAL_S = 10  # the robot heads for a new spot this often
IDLE_COST = 1.5  # of a second without driving, where a second spent a metre from the goal costs 1
CROWDING_COST = 1000  # times the square of the clearance that is missing
CELL = (0.3, 0.3, np.pi / 2)  # of x, y and heading; the plan keeps the cheapest route into each

# Odometry's errors. These are assumed, not measured.
ODOMETRY_S = 0.02
WHEEL_ERROR = 0.003  # of every distance
SLIP_M, SLIP_RAD = 0.003, 0.0015  # standard deviations after one metre, which grow with its square root

Obstacles = Callable[[Array], Array]  # from times to places (time, obstacle, xy)


class Robot:
    """Its states are (x, y, heading) in the room."""

    def __init__(self, scenario: Scenario, room: Room, obstacles: Obstacles, mast_m: float) -> None:
        self.mast_m = mast_m
        rng, seconds = scenario.random("robot"), int(scenario.seconds) + 1
        self.state_at = PchipInterpolator(np.arange(seconds + 1), plan(rng, room, obstacles, seconds))
        times = np.arange(0, seconds, ODOMETRY_S)
        self.odometry_at = make_interp_spline(times, dead_reckoning(rng, self.state_at(times)), k=1)

    def parts(self, times: Array) -> Parts:
        """The base and the mast, for the radio. The robot's own sensor leaves them out, as its driver would."""
        radii = np.array([BASE_RADII_M, (MAST_RADIUS_M, MAST_RADIUS_M, self.mast_m / 2)], np.float32)
        centres = np.empty((len(times), 2, 3), np.float32)
        centres[..., :2] = self.state_at(times)[:, None, :2]
        centres[..., 2] = radii[:, 2]
        axes = radii[:, None] * np.eye(3, dtype=np.float32)
        return Parts(centres, np.broadcast_to(axes, (len(times), *axes.shape)))


def plan(rng: np.random.Generator, room: Room, obstacles: Obstacles, seconds: int) -> Array:
    """The state at each whole second, by dynamic programming. The robot knows where people will go."""
    # It may go a little nearer to the furniture than people do, and into the bare strip along the wall x = 0.
    low, high = room.free[0] - np.array([0.5, 0.1]), room.free[1] + 0.1
    goals = room.spots(rng, seconds // GOAL_S + 1)
    states, costs = np.array([(low[0], room.size[1] / 2, 0.0)]), np.zeros(1)
    history: list[tuple[Array, NDArray[np.intp]]] = [(states, np.zeros(1, np.intp))]
    for second in range(seconds):
        parents = np.repeat(np.arange(len(states)), len(MOVES))
        starts = states[parents]
        moves = np.tile(MOVES, (len(states), 1))
        ends = driven(starts, moves)
        costs = costs[parents] + np.linalg.norm(ends[:, :2] - goals[second // GOAL_S], axis=1)
        costs[moves[:, 0] == 0] += IDLE_COST
        for share, places in zip(CHECKS, obstacles(second + CHECKS), strict=True):
            x, y, _ = (starts + share * (ends - starts)).T
            gaps = np.hypot(x - places[:, :1], y - places[:, 1:]).min(axis=0, initial=CLEARANCE_M)
            costs += CROWDING_COST * (CLEARANCE_M - gaps) ** 2

        allowed = np.flatnonzero(((ends[:, :2] >= low) & (ends[:, :2] <= high)).all(axis=1))
        cheapest_first = allowed[np.argsort(costs[allowed])]
        cells = np.column_stack([ends[:, :2], ends[:, 2] % (2 * np.pi)]) // CELL @ (10_000, 100, 1)
        _, first_in_cell = np.unique(cells[cheapest_first], return_index=True)
        kept = cheapest_first[first_in_cell]
        states, costs = ends[kept], costs[kept]
        history.append((states, parents[kept]))

    route, index = [], costs.argmin()
    for states, parents in reversed(history):
        route.append(states[index])
        index = parents[index]
    return np.array(route[::-1])


def driven(states: Array, moves: Array) -> Array:
    distance, turn = moves.T
    direction = states[:, 2] + turn / 2
    return states + np.column_stack([distance * np.cos(direction), distance * np.sin(direction), turn])


def dead_reckoning(rng: np.random.Generator, states: Array) -> Array:
    """The states as the wheels count them. They start right, and small errors then add up."""
    steps = np.diff(states[:, 0] + 1j * states[:, 1], prepend=states[0, 0] + 1j * states[0, 1])
    slip = rng.standard_normal((3, len(steps))) * np.sqrt(np.abs(steps))
    heading_error = SLIP_RAD * slip[2].cumsum()
    counted = (1 + WHEEL_ERROR) * steps * np.exp(1j * heading_error) + SLIP_M * (slip[0] + 1j * slip[1])
    travelled = counted.cumsum()
    return np.column_stack([states[0, 0] + travelled.real, states[0, 1] + travelled.imag, states[:, 2] + heading_error])
