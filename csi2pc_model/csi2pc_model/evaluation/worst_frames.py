"""The frames in which the model was furthest off, with each mistake listed only once."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.evaluation.evaluate import Result
from csi2pc_model.evaluation.figures import COLUMN, MODEL
from csi2pc_model.evaluation.metrics import MISSED_M

LISTED = 6
MOST_OF_A_KIND = 2  # of misses, phantoms and withheld frames, which all count the same and would fill the list
CANDIDATES = 30  # of each recording
APART_S = 3.0
APART_M = 0.5

Kind = Literal["withheld", "missed", "phantom", "misplaced"]


class WorstFrame(NamedTuple):
    result: Result
    frame: int
    kind: Kind
    error_m: float
    lasted_s: float

    @property
    def title(self) -> str:
        alone = self.result.head_counts[self.frame] == 1
        return {
            "withheld": "Withheld, with someone there",
            "missed": "The person was missed" if alone else "One of the people was missed",
            "phantom": "A phantom: someone who is not there",
            "misplaced": f"{self.error_m:.2f} m off",
        }[self.kind]

    @property
    def place(self) -> tuple[float, float]:
        """Of the true person with the largest error, or else of the phantom."""
        people = self.result.people[self.result.people["frame"] == self.frame]
        tracks = self.result.tracks[self.result.tracks["frame"] == self.frame]
        who = tracks[-1] if self.kind == "phantom" else people[people["error_m"].argmax()]
        return float(who["x"]), float(who["y"])

    def repeats(self, other: "WorstFrame") -> bool:
        alike = self.kind == other.kind and self.result.room is other.result.room
        return alike and math.dist(self.place, other.place) < APART_M


def worst_frames(results: Sequence[Result]) -> list[WorstFrame]:
    candidates = [worst for result in results for worst in islice(_mistakes(result), CANDIDATES)]
    listed: list[WorstFrame] = []
    for candidate in sorted(candidates, key=lambda worst: (worst.error_m, worst.lasted_s), reverse=True):
        of_its_kind = sum(worst.kind == candidate.kind for worst in listed)
        has_room = candidate.kind == "misplaced" or of_its_kind < MOST_OF_A_KIND
        if has_room and not any(candidate.repeats(worst) for worst in listed):
            listed.append(candidate)
        if len(listed) == LISTED:
            break
    return listed


def _mistakes(result: Result) -> Iterator[WorstFrame]:
    """The worst first. A mistake lasts while it is of one kind and at least half as large as at its peak."""
    kinds, seconds = _kinds(result), result.seconds
    errors = np.nan_to_num(result.scores[:, MODEL, COLUMN["position_m"]])
    errors[result.scores[:, MODEL, COLUMN["phantoms"]] == 1] = MISSED_M
    unlisted = errors.copy()
    while unlisted.any():
        peak = int(unlisted.argmax())
        others = np.flatnonzero((kinds != kinds[peak]) | (errors < errors[peak] / 2))
        first = others[others < peak].max(initial=-1) + 1
        last = others[others > peak].min(initial=len(errors)) - 1
        yield WorstFrame(result, peak, kinds[peak], float(errors[peak]), float(seconds[last] - seconds[first]))
        unlisted[(seconds > seconds[first] - APART_S) & (seconds < seconds[last] + APART_S)] = 0


def _kinds(result: Result) -> NDArray[np.str_]:
    drawn, true = np.bincount(result.tracks["frame"], minlength=len(result.scores)), result.head_counts
    withheld = np.array([bool(cause) for cause in result.withheld])
    return np.select([withheld, drawn < true, drawn > true], ["withheld", "missed", "phantom"], "misplaced")
