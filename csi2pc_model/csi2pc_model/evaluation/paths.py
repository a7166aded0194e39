"""What shows only over time: whether a true person walks or stays, and whether the model keeps their id."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.evaluation.metrics import Match

WALKING_M_S = 0.3
SPEED_SPAN_NS = 1_000_000_000  # over a shorter time, sway and a waved arm would pass for walking
SAME_TRACK_M = 1.0


class Sighting(NamedTuple):
    """Where someone is in one frame, truly or by the model."""

    id: int
    x: float
    y: float
    error_m: float = math.nan  # of the model, on a true person


class Path(NamedTuple):
    """Where one person truly was."""

    stamps: NDArray[np.int64]
    places: NDArray[np.float32]  # (moment, xy)

    def is_walking(self, stamp_ns: int) -> bool:
        first = int(self.stamps.searchsorted(stamp_ns - SPEED_SPAN_NS // 2))
        last = int(self.stamps.searchsorted(stamp_ns + SPEED_SPAN_NS // 2, "right")) - 1
        if first == last:  # the teacher is slower than that, so take the moments on either side
            first, last = max(first - 1, 0), min(last + 1, len(self.stamps) - 1)
        seconds = (self.stamps[last] - self.stamps[first]) / 1e9
        return bool(np.linalg.norm(self.places[last] - self.places[first]) > WALKING_M_S * seconds)


def true_paths(pairs: Pairs) -> dict[int, Path]:
    """By each person's id."""
    stamps, places = defaultdict(list), defaultdict(list)
    for frame, stamp_ns in enumerate(pairs.ends.tolist()):
        for person, place in zip(pairs.ids(frame), pairs.places(frame), strict=True):
            stamps[person].append(stamp_ns)
            places[person].append(place[:2])
    return {person: Path(np.array(stamps[person]), np.array(places[person])) for person in stamps}


class SwitchCounter:
    """Counts id switches as the CLEAR MOT figures do: a person keeps their track for as long as it is near them."""

    def __init__(self) -> None:
        self._track_of: dict[int, int] = {}  # by the true person's id

    def switches(self, people: list[Sighting], tracks: list[Sighting], matches: dict[int, Match]) -> int:
        """In the next frame."""
        count = 0
        for number, match in matches.items():
            person, matched_id = people[number], tracks[match.drawn].id
            former_id = self._track_of.setdefault(person.id, matched_id)
            former_places = [(track.x, track.y) for track in tracks if track.id == former_id]
            still_near = any(math.dist(place, (person.x, person.y)) < SAME_TRACK_M for place in former_places)
            if matched_id != former_id and not still_near:
                self._track_of[person.id] = matched_id
                count += 1
        return count
