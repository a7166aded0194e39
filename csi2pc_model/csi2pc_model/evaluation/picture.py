"""The paths that `predict` found, seen from above, as one offline page. It needs no truth."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from plotly.offline import get_plotlyjs

from csi2pc_model.evaluation import charts
from csi2pc_model.evaluation.evaluate import SIGHTING
from csi2pc_model.evaluation.html_page import write_html
from csi2pc_model.model.model import Model
from csi2pc_model.model.predictions import PEOPLE_FILE
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import printable
from csi2pc_model.truth.scan import Matrix, Points
from csi2pc_model.truth.transforms import moved
from csi2pc_model.truth.truth import NO_POINTS

PLOTTED_SIGHTINGS = 20_000  # of each recording; beyond that, some are left out


class _View(NamedTuple):
    """How one of the model's frames is seen from above."""

    to_level: Matrix
    room: Points


class _Predicted(NamedTuple):
    """One recording's table of people."""

    frame_id: str
    seconds: NDArray[np.float64]  # of each frame
    sightings: NDArray[np.void]
    withheld_frames: int


def write_picture(out: Path, model: Model, recordings: Sequence[Recording], predicted: Path) -> None:
    """`predicted` is the folder that `predict` wrote."""
    card = model.card
    views = {frame_id: _view(model, frame_id) for frame_id in card.frames}
    drawn = [recording for recording in recordings if (predicted / recording.name / PEOPLE_FILE).exists()]
    of_each_recording = []
    for recording in drawn:
        table = _read(predicted / recording.name / PEOPLE_FILE, views, card.frame_id)
        placement = recording.placement([stream.receiver for stream in card.streams], table.frame_id)
        radios = charts.radios(placement, views[table.frame_id].to_level)
        of_each_recording.append(
            {"tracks": _tracks(table), "radios": radios, "outline": table.frame_id, "summary": _summary(table, views)}
        )
    write_html(
        out,
        "paths.html",
        title="Paths from WiFi",
        simulated=card.simulated or any(recording.simulated for recording in drawn),
        names=[printable(recording.name) for recording in drawn],
        recordings=of_each_recording,
        outlines={frame_id: charts.outline(view.room) for frame_id, view in views.items()},
        plotly=get_plotlyjs(),
    )


def _view(model: Model, frame_id: str) -> _View:
    """The table does not tell apart sites that share a frame, so their rooms are left out."""
    card = model.card
    sites = [site for i, site in enumerate(model.sites) if card.other_frames.get(i, card.frame_id) == frame_id]
    return _View(sites[0].to_level if sites else np.eye(4), sites[0].room if len(sites) == 1 else NO_POINTS)


def _read(table: Path, views: dict[str, _View], frame_id: str) -> _Predicted:
    """`frame_id` stands if nobody was placed."""
    frames: dict[int, int] = {}  # by stamp
    sightings, withheld_frames = [], 0
    with table.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            frame = frames.setdefault(int(row["stamp_ns"]), len(frames))
            withheld_frames += bool(row["withheld"])
            if row["id"]:
                frame_id = row["frame_id"]
                x, y, _ = moved(np.array([row[axis] for axis in "xyz"], np.float32), views[frame_id].to_level)
                sightings.append((frame, int(row["id"]), x, y, np.nan))
    stamps = np.array(list(frames), np.int64)
    return _Predicted(frame_id, (stamps - stamps[:1]) / 1e9, np.array(sightings, SIGHTING), withheld_frames)


def _tracks(table: _Predicted) -> list[charts.Chart]:
    stride, ids = len(table.sightings) // PLOTTED_SIGHTINGS + 1, table.sightings["id"]
    return [
        charts.paths(table.sightings[ids == track_id], table.seconds, stride) | {"id": track_id}
        for track_id in np.unique(ids).tolist()
    ]


def _summary(table: _Predicted, views: dict[str, _View]) -> str:
    count = max(len(table.seconds), 1)
    with_people = len(np.unique(table.sightings["frame"]))
    levelled = "" if np.array_equal(views[table.frame_id].to_level, np.eye(4)) else ", levelled"
    return (
        f"{table.seconds.max(initial=0):.0f} s, in the frame “{table.frame_id}”{levelled}. Someone is placed in "
        f"{with_people / count:.0%} of the frames, and {table.withheld_frames / count:.0%} are withheld."
    )
