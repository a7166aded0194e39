"""Scores a model beside the baselines on recordings with LiDAR."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from csi2pc_model.dataset.pairs import Pairs, load_pairs, with_scans
from csi2pc_model.dataset.rooms import group_by_room
from csi2pc_model.evaluation.figures import FIGURES, ROWS
from csi2pc_model.evaluation.scenes import Scene, scene_of
from csi2pc_model.evaluation.scoring import score_recording
from csi2pc_model.model.model import Model
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import progress, warn
from csi2pc_model.training.examples import load_examples
from csi2pc_model.training.retrieval import packet_marks

Use = Literal["training", "validation"] | None


class Result(NamedTuple):
    """One recording's scores, at about 300 bytes a frame."""

    pairs: Pairs
    scene: Scene
    used_in: Use
    scores: NDArray[np.float32]  # (frame, row, figure)
    people: NDArray[np.int16]  # (frame,), by LiDAR
    familiar: NDArray[np.bool_]  # (frame,), by the model


def evaluate(model: Model, recordings: Sequence[Recording], every: int = 1) -> list[Result]:
    """Score one frame in `every` of each recording."""
    examples = load_examples(model.folder)
    # A recording given twice, under any name, would pass for twice the evidence.
    distinct: dict[str, Pairs] = {}
    for pairs in with_scans(load_pairs(recordings, model.card.streams)):
        if (first := distinct.setdefault(pairs.digest, pairs)) is not pairs:
            warn(f"leaving out {pairs.path}: it is a copy of {first.path}")

    results = []
    for group in group_by_room(list(distinct.values())):
        scene = scene_of(group, examples.rooms)
        for whole in group:
            pairs = whole.part(slice(None, None, every))
            scores = np.empty((len(pairs), len(ROWS), len(FIGURES)), np.float32)
            people, familiar = np.empty(len(pairs), np.int16), np.empty(len(pairs), np.bool_)
            results.append(Result(pairs, scene, _use(whole, model, examples.marks), scores, people, familiar))

    with ThreadPoolExecutor(os.cpu_count()) as pool, threadpool_limits(1, "blas"):
        frames = (
            (result, frame, scored)
            for result in results
            for frame, scored in enumerate(score_recording(model, result.pairs, result.scene, examples.window_s, pool))
        )
        for result, frame, scored in progress(frames, "Scoring frames", sum(len(result.pairs) for result in results)):
            result.scores[frame], result.people[frame], result.familiar[frame] = scored
    return sorted(results, key=lambda result: result.pairs.name)


def judged(results: Sequence[Result]) -> Sequence[Result]:
    """The recordings behind the overall figures: those that are new to the model, if there are any."""
    return [result for result in results if not result.used_in] or results


def _use(pairs: Pairs, model: Model, marks: NDArray[np.int64]) -> Use:
    """Known by content, so that moving, renaming, converting or cutting a training recording does not hide it."""
    sources = [source for source in model.card.trained_on if source.digest == pairs.digest]
    if any(not source.held_out for source in sources) or np.isin(packet_marks(pairs, range(len(pairs))), marks).any():
        return "training"
    return "validation" if sources else None
