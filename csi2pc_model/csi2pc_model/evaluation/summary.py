"""All that an evaluation found, as plain data: the JSON output, the table and the report are made from it."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from csi2pc_model.evaluation.evaluate import Result, judged
from csi2pc_model.evaluation.figures import AUTHORS_ICP, COLUMN, MEAN_BODY, METHODS, MODEL, PAPER_ICP, SHUFFLED
from csi2pc_model.evaluation.intervals import Table, frames_a_step, interval, mean_scores, resampled_scores
from csi2pc_model.evaluation.notes import notes_on
from csi2pc_model.evaluation.verdict import FEWEST_FRAMES, clearly_better, judge
from csi2pc_model.model.model import Model

HEAD_COUNTS = {"none": (0, 0), "one": (1, 1), "two": (2, 2), "more": (3, np.inf)}  # the fewest and the most people

Summary = dict[str, Any]


def summarise(model: Model, results: Sequence[Result]) -> Summary:
    counted = judged(results)
    scores = [result.scores for result in counted]
    means, draws = mean_scores(scores), resampled_scores(scores, [result.pairs.step_s for result in counted])
    with_people = sum(map(_frames_with_people, counted))
    trained_on = bool(counted[0].used_in)
    verdict = judge(means, draws, with_people, trained_on)
    beats_mean_body = all(clearly_better(draws, "moving_chamfer_m", row) for row in (MEAN_BODY, SHUFFLED))
    by_head_count = {name: _frames_with(counted, *limits) for name, limits in HEAD_COUNTS.items()}

    def with_interval(row: int, key: str) -> dict[str, float | None]:
        low, high = interval(draws[:, row, COLUMN[key]])
        return {"mean": _number(means[row, COLUMN[key]]), "low": _number(low), "high": _number(high)}

    def of_each_method(key: str) -> Summary:
        return {method.key: with_interval(row, key) for row, method in enumerate(METHODS)}

    return {
        "model": str(model.folder),
        "simulated": model.card.simulated or any(result.pairs.simulated for result in results),
        "verdict": verdict.answer,
        "beats_baselines": verdict.answer == "yes",
        "sentence": verdict.sentence,
        "notes": notes_on(model, results, means),
        "recipes": {"icp": PAPER_ICP, "authors_icp": AUTHORS_ICP},
        "overall": {
            "recordings": len(counted),
            "frames": sum(map(len, scores)),
            "trained_on": trained_on,
            "figures": {key: of_each_method(key) for key in COLUMN},
        },
        "people": {name: group for name, group in by_head_count.items() if group["frames"]},
        "pose": {
            "model": with_interval(MODEL, "moving_chamfer_m"),
            "mean_body": with_interval(MEAN_BODY, "moving_chamfer_m"),
            "shown": beats_mean_body and not trained_on and with_people >= FEWEST_FRAMES,
        },
        "recordings": [_recording(result) for result in results],
    }


def _frames_with_people(result: Result) -> int:
    return math.ceil(np.count_nonzero(result.head_counts) / frames_a_step(result.pairs.step_s))


def _number(value: float) -> float | None:
    return round(float(value), 5) if np.isfinite(value) else None


def _mean_figures(scores: Sequence[Table]) -> Summary:
    means = mean_scores(scores)
    return {
        key: {method.key: _number(means[row, column]) for row, method in enumerate(METHODS)}
        for key, column in COLUMN.items()
    }


def _recording(result: Result) -> Summary:
    return {
        "name": result.pairs.name,
        "frames": len(result.scores),
        "teacher": result.pairs.teacher,
        "trained_on": bool(result.used_in),
        "used_in": result.used_in,
        "known_room": result.room.known,
        "unfamiliar_share": _number(result.unfamiliar.mean()),
        "withheld_frames": dict(Counter(cause for cause in result.withheld if cause)),
        "figures": _mean_figures([result.scores]),
    }


def _frames_with(results: Sequence[Result], fewest: float, most: float) -> Summary:
    """The figures of the frames that have that many people."""
    chosen = []
    for result in results:
        counts = result.head_counts
        scores = result.scores[(fewest <= counts) & (counts <= most)]
        if len(scores):
            chosen.append(scores)
    return {"frames": sum(map(len, chosen)), "figures": _mean_figures(chosen) if chosen else {}}
