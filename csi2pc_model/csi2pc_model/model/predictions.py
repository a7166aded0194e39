"""Writes a model's estimates as files: a PLY cloud for each moment, and a table of the people."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
from threadpoolctl import threadpool_limits

from csi2pc_model.dataset.pairs import Pairs, load_pairs
from csi2pc_model.files import staged
from csi2pc_model.model.model import Model
from csi2pc_model.model.stream import UNFAMILIAR, Estimate
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import progress, warn

PEOPLE_FILE = "people.csv"
PEOPLE_COLUMNS = (
    *("stamp_ns", "frame_id", "id", "x", "y", "z", "vx", "vy", "vz"),
    *("cov_xx", "cov_xy", "cov_xz", "cov_yy", "cov_yz", "cov_zz", "confidence", "posture", "withheld"),
)


def _ply(estimate: Estimate, comments: list[str]) -> bytes:
    """Written here because importing open3d takes as long as predicting a thousand frames, and it drops comments."""
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {comment}" for comment in comments),
        f"element vertex {len(estimate.points)}",
        *(f"property float {name}" for name in ("x", "y", "z", "moving")),
        "end_header\n",
    ]
    return "\n".join(header).encode() + np.column_stack([estimate.points, estimate.moving]).astype("<f4").tobytes()


def _people_rows(estimate: Estimate) -> Iterator[list[object]]:
    """A row for each person. A moment with nobody, or one that is withheld, has one row with no person in it."""
    moment = [estimate.stamp_ns, estimate.frame_id]
    if estimate.withheld or not estimate.tracks:
        yield [*moment, *[""] * (len(PEOPLE_COLUMNS) - 3), estimate.withheld]
        return
    for track in estimate.tracks:
        numbers = [*track.place, *track.velocity, *track.covariance[np.triu_indices(3)], track.confidence]
        yield [*moment, track.id, *(f"{number:.5g}" for number in numbers), track.posture, ""]


def _write_recording(model: Model, pairs: Pairs, moments: list[tuple[str, int]], folder: Path) -> Iterator[Estimate]:
    """Yields each estimate once it is written."""
    folder.mkdir(parents=True, exist_ok=True)
    estimates = model.estimates(pairs, [end_ns for _, end_ns in moments])
    with (folder / PEOPLE_FILE).open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(PEOPLE_COLUMNS)
        for (name, _), estimate in zip(moments, estimates, strict=True):
            comments = [f"stamp_ns {estimate.stamp_ns}", f"frame_id {quote(estimate.frame_id)}"]
            if pairs.simulated or model.card.simulated:
                comments.append("simulated")
            if model.card.standard_body:
                comments.append("standard_body")
            if estimate.withheld:
                comments.append("unfamiliar")
            (folder / f"{name}.ply").write_bytes(_ply(estimate, comments))
            table.writerows(_people_rows(estimate))
            yield estimate


def write_predictions(model: Model, recordings: Sequence[Recording], out: Path) -> int:
    """Write OUT/RECORDING/FRAME.ply for each moment, and OUT/RECORDING/people.csv. Gives the number of clouds."""
    model.refuse_moved_radios(recordings)
    moments = {pairs: pairs.moments() for pairs in load_pairs(recordings, model.card.streams)}
    total = sum(map(len, moments.values()))
    withheld = Counter[tuple[str, str]]()  # by recording and cause
    with staged(out) as draft, threadpool_limits(1, "blas"):
        written = (
            (pairs.name, estimate)
            for pairs in moments
            for estimate in _write_recording(model, pairs, moments[pairs], draft / pairs.name)
        )
        for name, estimate in progress(written, "Predicting", total):
            if estimate.withheld:
                withheld[name, estimate.withheld] += 1
    if withheld:
        (name, cause), _ = withheld.most_common(1)[0]
        text = f"{withheld.total():,} of {total:,} clouds cannot be trusted, most of them in {name}, where {cause}"
        if cause == UNFAMILIAR:
            warn(f"{text}. Adapt the model: run csi2pc train on new recordings", option="start_from")
        else:
            warn(text)
    if not model.card.metric:
        warn(
            "These clouds are in standardised units, not metres: import the checkpoint with recordings to fit a scale."
        )
    return total
