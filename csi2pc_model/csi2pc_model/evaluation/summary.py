"""All that an evaluation found, as plain data: the JSON output, the table and the report are made from it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from csi2pc_model.evaluation.evaluate import Result, judged
from csi2pc_model.evaluation.figures import AUTHORS_ICP, COLUMN, MEAN_BODY, METHODS, MODEL, PAPER_ICP, SHUFFLED
from csi2pc_model.evaluation.intervals import Table, interval, mean_scores, resampled_scores
from csi2pc_model.evaluation.verdict import FEWEST_FRAMES, clearly_better, judge
from csi2pc_model.model.model import Model

CROWDS = {"none": (0, 0), "one": (1, 1), "two": (2, 2), "more": (3, np.inf)}
NOTED_SHARE = 0.05  # of frames, from which unfamiliar CSI or an invented person is pointed out
FEW_RECORDINGS = 5

Summary = dict[str, Any]


def summarise(model: Model, results: Sequence[Result]) -> Summary:
    counted = judged(results)
    scores = [result.scores for result in counted]
    means, draws = mean_scores(scores), resampled_scores(scores)
    with_people = sum(int(np.count_nonzero(result.people)) for result in counted)
    trained_on = bool(counted[0].used_in)
    verdict = judge(means, draws, with_people, trained_on)
    beats_mean_body = all(clearly_better(draws, "moving_chamfer_m", row) for row in (MEAN_BODY, SHUFFLED))
    simulated = model.card.simulated or any(result.pairs.simulated for result in results)
    recordings = [_recording(result) for result in results]

    def spread(row: int, key: str) -> dict[str, float | None]:
        values = means[row, COLUMN[key]], *interval(draws[:, row, COLUMN[key]])
        return dict(zip(("mean", "low", "high"), map(_number, values), strict=True))

    return {
        "model": str(model.folder),
        "simulated": simulated,
        "verdict": verdict.answer,
        "beats_baselines": verdict.answer == "yes",
        "sentence": verdict.sentence,
        "notes": _notes(model, results, recordings),
        "recipes": {"icp": PAPER_ICP, "authors_icp": AUTHORS_ICP},
        "overall": {
            "recordings": len(counted),
            "frames": sum(map(len, scores)),
            "trained_on": trained_on,
            "figures": {key: {method: spread(row, key) for row, method in enumerate(METHODS)} for key in COLUMN},
        },
        "people": {name: crowd for name, limits in CROWDS.items() if (crowd := _crowd(counted, *limits))["frames"]},
        "pose": {
            "model": spread(MODEL, "moving_chamfer_m"),
            "mean_body": spread(MEAN_BODY, "moving_chamfer_m"),
            "shown": beats_mean_body and not trained_on and with_people >= FEWEST_FRAMES,
        },
        "recordings": recordings,
    }


def _number(value: float) -> float | None:
    return round(float(value), 5) if np.isfinite(value) else None


def _figures(scores: Sequence[Table]) -> dict[str, dict[str, float | None]]:
    means = mean_scores(scores)
    return {key: {name: _number(means[row, i]) for row, name in enumerate(METHODS)} for key, i in COLUMN.items()}


def _recording(result: Result) -> Summary:
    return {
        "name": result.pairs.name,
        "frames": len(result.scores),
        "trained_on": bool(result.used_in),
        "used_in": result.used_in,
        "known_room": result.scene.known,
        "unfamiliar_share": _number(1 - result.familiar.mean()),
        "figures": _figures([result.scores]),
    }


def _crowd(results: Sequence[Result], fewest: float, most: float) -> Summary:
    chosen = [result.scores[(fewest <= result.people) & (result.people <= most)] for result in results]
    chosen = [scores for scores in chosen if len(scores)]
    return {"frames": sum(map(len, chosen)), "figures": _figures(chosen) if chosen else {}}


def flags(recording: Summary) -> list[str]:
    """What a reader must know before trusting one recording's figures."""
    raised = {
        "trained on": recording["used_in"] == "training",
        "used in validation": recording["used_in"] == "validation",
        "new room": not recording["known_room"],
        "unfamiliar CSI": recording["unfamiliar_share"] >= NOTED_SHARE,
    }
    return [flag for flag in raised if raised[flag]]


def _notes(model: Model, results: Sequence[Result], recordings: list[Summary]) -> list[str]:
    def among(count: int) -> str:
        return f"{count} of {len(results)} recordings" if len(results) > 1 else "the recording"

    notes = []
    if any(result.pairs.simulated for result in results):
        notes.append("The data is simulated, so these figures say nothing of a real room.")
    elif model.card.simulated:
        notes.append("The model was trained on simulated data.")
    if used := sum(bool(result.used_in) for result in results):
        effect = "the figures flatter it" if used == len(results) else "the overall figures leave those out"
        notes.append(f"The model was trained on {among(used)}, validation included; {effect}.")
    if unfamiliar := sum("unfamiliar CSI" in flags(recording) for recording in recordings):
        share = 1 - np.concatenate([result.familiar for result in results]).mean()
        notes.append(
            f"The CSI is unlike what the model was trained on in {among(unfamiliar)} ({share:.0%} of all frames), "
            "as after a move to another room or of a radio. Adapt the model to new recordings."
        )
    if new := sum(not result.scene.known for result in results):
        notes.append(
            f"In {among(new)} the LiDAR shows a room that the model was not trained in. "
            "Its old room then counts as moving, and so does the baselines'."
        )
    nobody = _crowd(judged(results), 0, 0)
    if nobody["frames"] and (ghosts := 1 - nobody["figures"]["count_right"]["model"]) >= NOTED_SHARE:
        notes.append(f"The model reports someone in {ghosts:.0%} of the frames that have nobody in view.")
    if others := sorted({result.pairs.frame_id for result in results} - {*model.card.frames}):
        frames = " or ".join(model.card.frames)
        notes.append(f"The model draws in the frame {frames}, but scans are in {', '.join(others)}.")
    if (count := len(judged(results))) < FEW_RECORDINGS:
        basis = "one recording" if count == 1 else f"{count} recordings"
        notes.append(f"The intervals rest on only {basis}, and say little of other people or days.")
    return notes
