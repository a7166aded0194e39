"""Tells who is who in a teacher's positions, which come in any order and with no names."""

from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.truth import Person

LONGEST_STEP_M = 1.5


class Identities:
    def __init__(self) -> None:
        self._people: list[Person] = []
        self._numbers = count()

    def people_at(self, places: Points) -> list[Person]:
        """Each place goes to whoever was nearest at the last moment, or else to someone new."""
        before = np.reshape([person.place[:2] for person in self._people], (-1, 2))
        steps = np.linalg.norm(places[:, None, :2] - before, axis=2)
        matches = zip(*linear_sum_assignment(steps), strict=True)
        ids = {row: self._people[column].id for row, column in matches if steps[row, column] < LONGEST_STEP_M}
        self._people = [
            Person(place, id=ids[row] if row in ids else next(self._numbers)) for row, place in enumerate(places)
        ]
        return self._people
