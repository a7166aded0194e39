"""People as the running network gives them. They are few, so plain numbers are quicker to work with than arrays."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from csi2pc_model.presets.fast.settings import WALKING_M_S
from csi2pc_model.truth.posture import POSTURES, Posture

APART_M = 1.0  # two tracks nearer than this have run together, or are one person's


class Person(NamedTuple):
    """One row of the network's output `people`."""

    confidence: float
    x: float
    y: float
    vx: float
    vy: float
    cov_xx: float
    cov_xy: float
    cov_yx: float
    cov_yy: float
    surprise: float  # how far the detection is from the track, against a walker's in held-out data
    crowded: float  # the probability that more people move than the network can count; the same in each row
    upright: float  # the probability of each of POSTURES
    low: float
    lying: float
    fit: float  # of the echo at this place, against a walker's in held-out data

    @property
    def place(self) -> tuple[float, float]:
        return self.x, self.y

    @property
    def speed(self) -> float:
        return math.hypot(self.vx, self.vy)

    @property
    def walks(self) -> bool:
        return self.speed > WALKING_M_S

    @property
    def posture(self) -> Posture:
        chances = [self.upright, self.low, self.lying]
        return POSTURES[chances.index(max(chances))]


def parted(people: Sequence[Person]) -> list[Person]:
    """Moves people apart whose tracks have run together, and the less certain one further.

    Mixed echoes draw two tracks toward each other, so people who seem to touch are nearly always further apart.
    """
    moved = list(people)
    for (i, first), (j, second) in combinations(enumerate(people), 2):
        lacking = max(APART_M / (math.dist(first.place, second.place) + 1e-6) - 1, 0)
        dx, dy = lacking * (second.x - first.x), lacking * (second.y - first.y)
        first_variance, second_variance = (person.cov_xx + person.cov_yy + 1e-9 for person in (first, second))
        share = first_variance / (first_variance + second_variance)
        moved[i] = moved[i]._replace(x=moved[i].x - share * dx, y=moved[i].y - share * dy)
        moved[j] = moved[j]._replace(x=moved[j].x + (1 - share) * dx, y=moved[j].y + (1 - share) * dy)
    return moved
