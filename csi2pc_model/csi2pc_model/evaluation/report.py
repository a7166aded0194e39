"""The evaluation as one offline HTML page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.dataset.rooms import room_in
from csi2pc_model.evaluation import table
from csi2pc_model.evaluation.evaluate import Result, judged
from csi2pc_model.evaluation.figures import COLUMN, FIGURES, FIXED, FIXED_WHOLE, METHODS, MODEL
from csi2pc_model.evaluation.playback import Frame, write_page
from csi2pc_model.evaluation.summary import Summary, flags
from csi2pc_model.model.model import Model
from csi2pc_model.model.stream import Estimate
from csi2pc_model.truth.background import Background

CLIPS = 3
PLAYED_FRAMES = 240
WORST_FRAMES = 6
WORST_APART = 30  # frames, so that one bad moment does not fill the list
PLOTTED = ("moving_chamfer_m", "position_m", "chamfer_m")
PLOTTED_FRAMES = 20_000  # of all recordings together; beyond that, neighbours are averaged


def write_report(out: Path, model: Model, results: Sequence[Result], summary: Summary) -> None:
    counted = judged(results)
    ranked_by = "moving_chamfer_m" if any(result.people.any() for result in counted) else "chamfer_m"
    worst = _worst(counted, ranked_by)
    shown = [*_clips(counted), *((result, frame) for _, result, frame in worst)]
    scenes = {result.pairs: result.scene for result, _ in shown}
    rooms = {pairs: room_in(pairs, scene.surfaces) for pairs, scene in scenes.items()}
    estimates = {}
    for pairs in rooms:
        frames = sorted({frame for result, frame in shown if result.pairs is pairs})
        estimates[pairs] = dict(zip(frames, model.estimates(pairs, pairs.ends[frames].tolist()), strict=True))
    stride = sum(len(result.scores) for result in results) // PLOTTED_FRAMES + 1
    write_page(
        out,
        "report.html",
        [_frame(estimates[result.pairs][frame], result, frame, rooms[result.pairs]) for result, frame in shown],
        played=len(shown) - len(worst),
        title=f"Evaluation of {model.folder.resolve().name}",
        simulated=summary["simulated"],
        summary=summary,
        card=model.card,
        opening=next(index for index, result in enumerate(results) if result is counted[0]),
        worst=[error for error, _, _ in worst],
        ranked_by=FIGURES[COLUMN[ranked_by]],
        timelines=[_timeline(result, stride) for result in results],
        plotted=[FIGURES[COLUMN[key]] for key in PLOTTED],
        figures=FIGURES,
        methods=METHODS,
        table=table,
        flags=flags,
    )


def _clips(results: Sequence[Result]) -> list[tuple[Result, int]]:
    """The middle of the first, middle and last recordings: chosen without a look at the scores."""
    chosen = [results[i] for i in np.unique(np.linspace(0, len(results) - 1, CLIPS).round().astype(int))]
    length = PLAYED_FRAMES // len(chosen)
    return [(r, i) for r in chosen for i in range(max(len(r.scores) - length, 0) // 2, len(r.scores))[:length]]


def _worst(results: Sequence[Result], key: str) -> list[tuple[float, Result, int]]:
    found = []
    for result in results:
        errors = np.nan_to_num(result.scores[:, MODEL, COLUMN[key]], nan=-1)
        for _ in range(WORST_FRAMES):
            frame = int(errors.argmax())
            if errors[frame] >= 0:
                found.append((float(errors[frame]), result, frame))
            errors[max(frame - WORST_APART, 0) : frame + WORST_APART] = -1
    return sorted(found, key=lambda each: -each[0])[:WORST_FRAMES]


def _seconds(result: Result) -> NDArray[np.float64]:
    return (result.pairs.ends - result.pairs.ends[0]) / 1e9


def _frame(estimate: Estimate, result: Result, frame: int, room: Background) -> Frame:
    scan = result.pairs.scan(frame)
    points = estimate.points[np.isfinite(estimate.points).all(axis=1)]
    label = f"{result.pairs.name} at {_seconds(result)[frame]:.1f} s{'' if estimate.familiar else ', unfamiliar CSI'}"
    return Frame(label, scan, points, room.moving(scan), room.moving(points))


def _timeline(result: Result, stride: int) -> Summary:
    def thinned(values: NDArray[np.floating]) -> list[float | None]:
        means = np.ma.masked_invalid(np.r_[values, np.full(-len(values) % stride, np.nan)]).reshape(-1, stride).mean(1)
        return means.round(3).tolist()

    timeline: Summary = {"seconds": thinned(_seconds(result))}
    for key in PLOTTED:
        errors = result.scores[:, :, COLUMN[key]]
        best_fixed = FIXED[np.nansum(errors[:, FIXED], axis=0).argmin()]
        rows = [best_fixed if row == FIXED_WHOLE else row for row in range(len(METHODS))]
        timeline[key] = [thinned(errors[:, row]) for row in rows]
    return timeline
