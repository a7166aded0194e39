"""Decides which of the network's tracks are believed, and so drawn.

A track lasts for as long as its person keeps still, so a false one would too. It must therefore earn belief once,
and it loses it by stopping at an entrance while the network is unsure, since that is someone who has gone out.
"""

import math
from collections.abc import Sequence

from csi2pc_model.presets.fast.people import APART_M, Person
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import Array

ARRIVING = 0.5  # the motion that it takes, against a faint walker's in training, so that a quiet room stays empty
NEAR_ENTRANCE_M = 1.2
SURE, SURE_S = 0.9, 1.5  # the confidence and the time that a second person takes anywhere else
SLOWEST_M_S, DROPPED_S = 0.15, 1.0  # a doubtful track that stops for this long is dropped


class Arrivals:
    def __init__(self, entrances: Array, settings: FastSettings) -> None:
        """`entrances` (place, xy) are where people came and went in training."""
        self._entrances: list[list[float]] = entrances.tolist()
        self._sure_after, self._dropped_after = settings.tokens_in(SURE_S), settings.tokens_in(DROPPED_S)
        self.believed: set[int] = set()
        self._sure_tokens, self._still_tokens = [0] * settings.people, [0] * settings.people

    def update(self, people: Sequence[Person], motion: float) -> list[int]:
        """Take each track's person. Gives the tracks that the network should forget."""
        present = {track for track, person in enumerate(people) if person.confidence > 0.5}
        self.believed &= present
        waiting = present - self.believed
        doubted = {track for track in self.believed if people[track].confidence < SURE}
        leaving = {track for track in doubted if self._is_at_an_entrance(people[track])}
        for track, person in enumerate(people):
            sure = track in waiting and person.confidence > SURE
            still = track in waiting | leaving and person.speed < SLOWEST_M_S
            self._sure_tokens[track] = self._sure_tokens[track] + 1 if sure else 0
            self._still_tokens[track] = self._still_tokens[track] + 1 if still else 0
        if motion > ARRIVING:
            for track in sorted(waiting, key=lambda track: -people[track].confidence):
                if not self.believed or self._is_another(track, people):
                    self.believed.add(track)
        # A first person who has yet to move is kept waiting, and not dropped.
        doubtful = leaving | (waiting - self.believed) if self.believed else leaving
        dropped = [track for track in sorted(doubtful) if self._still_tokens[track] > self._dropped_after]
        self.believed.difference_update(dropped)
        return dropped

    def _is_at_an_entrance(self, person: Person) -> bool:
        return any(math.dist(person.place, entrance) < NEAR_ENTRANCE_M for entrance in self._entrances)

    def _is_another(self, track: int, people: Sequence[Person]) -> bool:
        person = people[track]
        if any(math.dist(person.place, people[other].place) < APART_M for other in self.believed):
            return False
        return self._is_at_an_entrance(person) or self._sure_tokens[track] >= self._sure_after
