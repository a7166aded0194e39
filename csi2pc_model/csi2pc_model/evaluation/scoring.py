"""Scores the model and the baselines on the frames of one recording."""

from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.evaluation import metrics
from csi2pc_model.evaluation.baselines import Baselines, ScoredRoom
from csi2pc_model.evaluation.comparison import Figures, compare
from csi2pc_model.evaluation.figures import (
    COLUMN,
    FIGURES,
    FIXED_EMPTY,
    FIXED_PERSON,
    MEAN_BODY,
    MODEL,
    NEIGHBOUR,
    ROWS,
    SHUFFLED,
)
from csi2pc_model.evaluation.frames import Drawing, TrueFrame, TrueRoom, true_frame
from csi2pc_model.evaluation.paths import Sighting, true_paths
from csi2pc_model.training.sketches import is_scanned
from csi2pc_model.truth.posture import floor_of

# Whole clouds are slow to compare, and change little from one frame to the next.
WHOLE_CLOUD_EVERY = 10
ICP_EVERY = 10  # of those frames


class ScoredFrame(NamedTuple):
    scores: NDArray[np.float32]  # (row, figure); NaN where a figure does not apply
    people: list[Sighting]
    tracks: list[Sighting]
    matches: dict[int, metrics.Match]
    withheld: str
    unfamiliar: bool


class Scorer:
    """Scores the frames of `pairs`, which are some or all of those of `whole`."""

    def __init__(self, whole: Pairs, pairs: Pairs, room: ScoredRoom, key_window_s: float) -> None:
        self._pairs = pairs
        self._floor = floor_of(pairs.room)
        self._room = TrueRoom(room.fixed_during(pairs))
        self._baselines = Baselines(room.examples, key_window_s, self._room)
        self._mean_body = room.examples.fixed.body
        self._paths = true_paths(whole)
        self._whole_cloud_frames = _one_in(WHOLE_CLOUD_EVERY, range(len(pairs)))
        self._icp_frames = _one_in(ICP_EVERY, self._whole_cloud_frames)

    def score(self, frames: list[int], drawings: list[Drawing]) -> list[ScoredFrame]:
        """A stretch of frames. The blind baseline shuffles the drawings among them."""
        drawn = self._room.drawn_frames(drawings)
        shuffled = [drawn[other] for other in _shuffled(len(frames))]
        neighbours = self._baselines.nearest_neighbours(self._pairs, frames)
        mean_bodies = self._baselines.mean_bodies(drawn)
        scored = []
        for i, frame in enumerate(frames):
            truth = self._truth(frame)
            rows = {MODEL: drawn[i], SHUFFLED: shuffled[i], **self._baselines.fixed}
            if neighbours:
                rows[NEIGHBOUR] = neighbours[i]
            figures = {row: compare(each, truth, with_icp=frame in self._icp_frames) for row, each in rows.items()}
            figures[MODEL]["withheld"] = float(bool(drawn[i].withheld))
            if truth.bodies:
                figures[MEAN_BODY] = {"moving_chamfer_m": metrics.chamfer_of(*mean_bodies[i].distances(truth.bodies))}
            self._adjust_fixed_clouds(figures, truth)

            matches = metrics.match_people(drawn[i].places, truth.places)
            tracks = [Sighting(track.id, *track.place[:2].tolist()) for track in drawn[i].tracks]
            people = _true_sightings(truth, matches)
            withheld, unfamiliar = drawings[i].withheld, drawings[i].unfamiliar
            scored.append(ScoredFrame(_as_table(figures), people, tracks, matches, withheld, unfamiliar))
        return scored

    def _truth(self, frame: int) -> TrueFrame:
        pairs = self._pairs
        people = pairs.people(frame)
        walking = [self._paths[person.id].is_walking(pairs.ends[frame]) for person in people]
        with_scan = pairs.teacher == "cloud" and frame in self._whole_cloud_frames
        return true_frame(people, self._floor, walking, pairs.scan(frame) if with_scan else None)

    def _adjust_fixed_clouds(self, figures: dict[int, Figures], truth: TrueFrame) -> None:
        # Each figure shows the best fixed cloud, which would otherwise seem to have neither misses nor phantoms.
        figures[FIXED_EMPTY].pop("phantoms", None)
        # With place taken out, the best fixed guess is one mean body, and not points spread over where people go.
        if "shape_m" in figures[FIXED_PERSON]:
            bodies = [person.points for person in truth.people if is_scanned(person)]
            figures[FIXED_PERSON]["shape_m"] = fmean(metrics.shape_m(self._mean_body, body) for body in bodies)


def _one_in(step: int, frames: range) -> range:
    """The middle one of each `step` frames. The very first, when the model has heard nothing yet, is not typical."""
    return frames[min(step, len(frames)) // 2 :: step]


def _shuffled(count: int) -> NDArray[np.intp]:
    """Another frame for each frame. They form one random cycle, so that none gets itself."""
    cycle = np.random.default_rng(0).permutation(count)
    others = np.empty(count, np.intp)
    others[cycle] = np.roll(cycle, 1)
    return others


def _true_sightings(truth: TrueFrame, matches: dict[int, metrics.Match]) -> list[Sighting]:
    sightings = []
    for number, person in enumerate(truth.people):
        x, y = person.place[:2].tolist()
        error_m = matches[number].distance_m if number in matches else metrics.MISSED_M
        sightings.append(Sighting(person.id, x, y, error_m))
    return sightings


def _as_table(figures: dict[int, Figures]) -> NDArray[np.float32]:
    table = np.full((len(ROWS), len(FIGURES)), np.nan, np.float32)
    for row, values in figures.items():
        table[row, [COLUMN[key] for key in values]] = list(values.values())
    return table
