"""Scores the model and the baselines on every frame of one recording."""

from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.dataset.rooms import room_in
from csi2pc_model.evaluation import metrics
from csi2pc_model.evaluation.figures import COLUMN, FIGURES, MEAN_BODY, MODEL, ROWS
from csi2pc_model.evaluation.metrics import Cloud
from csi2pc_model.evaluation.scenes import Scene
from csi2pc_model.model.model import Model
from csi2pc_model.model.stream import Estimate
from csi2pc_model.training.examples import HORIZONTAL, RoomExamples
from csi2pc_model.training.retrieval import window_key
from csi2pc_model.truth.background import Background, centres_of, find_bodies, find_people, join
from csi2pc_model.truth.scan import Points

STRETCH_FRAMES = 400  # at most this many predictions are held at once, and shuffled among themselves
ICP_EVERY = 10


class Scored(NamedTuple):
    figures: NDArray[np.float32]  # (row, figure); NaN where a figure does not apply
    people: int
    familiar: bool


class View(NamedTuple):
    """A scan or a prediction, ready to be compared."""

    whole: Cloud
    moving: Cloud
    people: Points


def view_of_scan(scan: Points, room: Background) -> View:
    bodies = find_bodies(scan[room.moving(scan)])
    return View(Cloud(scan), Cloud(join(bodies)), centres_of(bodies))


def view_of_prediction(points: Points, people: Points, room: Background) -> View:
    """Every point off the true room is taken as moving, whatever the model calls it, so strays count against it."""
    points, people = (array[np.isfinite(array).all(axis=1)] for array in (points, people))
    return View(Cloud(points), Cloud(points[room.moving(points)]), people)


def score_recording(model: Model, pairs: Pairs, scene: Scene, key_s: float, pool: Executor) -> Iterator[Scored]:
    room = room_in(pairs, scene.surfaces)
    stream = model.estimates(pairs, pairs.ends.tolist())
    for frames in np.array_split(np.arange(len(pairs)), -(-len(pairs) // STRETCH_FRAMES)):
        estimates = list(islice(stream, len(frames)))
        yield from _score_stretch(estimates, pairs, frames.tolist(), room, scene.examples, key_s, pool)


def _score_stretch(
    estimates: list[Estimate],
    pairs: Pairs,
    frames: list[int],
    room: Background,
    examples: RoomExamples,
    key_s: float,
    pool: Executor,
) -> Iterator[Scored]:
    whole = view_of_prediction(examples.whole, examples.people, room)
    person = view_of_prediction(join([examples.empty, examples.moving]), examples.people, room)
    empty = view_of_prediction(examples.empty, join([]), room)

    scans = [pairs.scan(frame) for frame in frames]
    predictions = list(pool.map(lambda estimate: view_of_prediction(estimate.points, estimate.people, room), estimates))
    keys = [window_key(pairs.window_at(frame, key_s), examples.basis) for frame in frames]
    retrieved = examples.retrieve(np.stack(keys))
    # Shuffled CSI scores the model's estimates against other moments' truth. No frame keeps its own.
    order = np.random.default_rng(0).permutation(len(frames))
    other = np.roll(order, 1)[np.argsort(order)]

    def score(i: int) -> Scored:
        truth = view_of_scan(scans[i], room)
        neighbour = view_of_prediction(join([examples.empty, retrieved[i]]), find_people(retrieved[i]), room)
        figures = np.full((len(ROWS), len(FIGURES)), np.nan, np.float32)
        for row, view in enumerate((predictions[i], whole, predictions[other[i]], neighbour, person, empty)):
            for key, value in compare(view, truth, with_icp=frames[i] % ICP_EVERY == 0).items():
                figures[row, COLUMN[key]] = value
        # Where the model places nobody, the two tie: that is no evidence of skill at pose.
        figures[MEAN_BODY] = figures[MODEL]
        if len(truth.people) and len(predictions[i].people):
            body = join([examples.body + place * HORIZONTAL for place in predictions[i].people])
            error = metrics.chamfer_m(body[room.moving(body)], truth.moving.points)
            figures[MEAN_BODY, COLUMN["moving_chamfer_m"]] = error
        return Scored(figures, len(truth.people), estimates[i].familiar)

    return pool.map(score, range(len(frames)))


def compare(view: View, truth: View, with_icp: bool) -> dict[str, float]:
    """One frame's figures, by their keys. Those about people are left out where nobody is there."""
    distances = view.whole.distances(truth.whole)
    figures = {
        "chamfer_m": metrics.chamfer_of(*distances),
        "fscore_5cm": metrics.fscore_of(*distances, 0.05),
        "fscore_10cm": metrics.fscore_of(*distances, 0.10),
        "count_right": float(len(view.people) == len(truth.people)),
    }
    if len(truth.people):
        figures["moving_chamfer_m"] = metrics.chamfer_of(*view.moving.distances(truth.moving))
        figures["position_m"] = metrics.position_m(view.people, truth.people)
    if with_icp:
        clouds = view.whole.points, truth.whole.points
        figures["icp_fitness"], figures["icp_rmse_m"] = metrics.icp(*clouds)
        figures["authors_icp_fitness"], figures["authors_icp_rmse"] = metrics.authors_icp(*clouds)
    return figures
