"""Gives people ids that last, by matching each moment's places with those of the moments before."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np

from csi2pc_model.runtime.runner import Array

FORGOTTEN_S = 3.0  # someone who was not seen for this long gets a new id
SMOOTHING_S = 0.5  # of the velocity
FASTEST_M_S = 3.0


class Followed(NamedTuple):
    id: int
    place: Array
    velocity: Array
    seen_ns: int


class Follower:
    def __init__(self) -> None:
        self._people: list[Followed] = []
        self._ids = count(1)

    def follow(self, places: list[Array], stamp_ns: int) -> list[Followed]:
        """Who is at each place. The nearest pair of place and known person is matched first, and so on."""
        known = [person for person in self._people if stamp_ns - person.seen_ns < FORGOTTEN_S * 1e9]
        gaps = [
            (math.hypot(*(place - person.place)[:2]), i, person.id)
            for i, place in enumerate(places)
            for person in known
        ]
        unmatched = {person.id: person for person in known}
        matched: dict[int, Followed] = {}
        for _, i, known_id in sorted(gaps):
            if i not in matched and known_id in unmatched:
                matched[i] = _moved(unmatched.pop(known_id), places[i], stamp_ns)
        for i, place in enumerate(places):
            if i not in matched:
                matched[i] = Followed(next(self._ids), place, np.zeros(3, np.float32), stamp_ns)
        self._people = [*matched.values(), *unmatched.values()]
        return [matched[i] for i in range(len(places))]


def _moved(person: Followed, place: Array, stamp_ns: int) -> Followed:
    seconds = (stamp_ns - person.seen_ns) / 1e9
    if seconds <= 0:
        return person._replace(place=place)
    step = ((place - person.place) / seconds).clip(-FASTEST_M_S, FASTEST_M_S)
    velocity = person.velocity + (step - person.velocity) * min(1.0, seconds / SMOOTHING_S)
    return Followed(person.id, place, velocity.astype(np.float32), stamp_ns)
