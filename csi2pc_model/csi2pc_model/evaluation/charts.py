"""The data of the pages' charts, as plain lists: errors over time, and the views from above."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.evaluation.evaluate import Result, judged
from csi2pc_model.evaluation.figures import COLUMN, FIXED, MODEL, NEIGHBOUR, SHUFFLED
from csi2pc_model.radios.rig import Placement
from csi2pc_model.recordings.placement import placement_transforms
from csi2pc_model.truth.background import join
from csi2pc_model.truth.posture import floor_of
from csi2pc_model.truth.scan import Matrix, Points
from csi2pc_model.truth.transforms import moved
from csi2pc_model.truth.voxels import from_above, one_per_voxel, thinned

PLOTTED = ("position_m", "moving_chamfer_m", "chamfer_m")
SQUARE_M = 0.5
OUTLINE_HEIGHTS_M = (0.25, 2.0)  # above the floor: walls and furniture, without the floor and the ceiling
OUTLINE_POINTS = 1500

Chart = dict[str, Any]


def timeline(result: Result, stride: int) -> Chart:
    """Each point is the mean of `stride` frames."""

    def averaged(values: NDArray[np.floating]) -> list[float | None]:
        padded = np.concatenate([values, np.full(-len(values) % stride, np.nan)])
        return np.ma.masked_invalid(padded).reshape(-1, stride).mean(axis=1).round(3).tolist()

    withheld = result.scores[:, MODEL, COLUMN["withheld"]]
    chart: Chart = {"seconds": averaged(result.seconds), "withheld": averaged(withheld)}
    for key in PLOTTED:
        errors = result.scores[:, :, COLUMN[key]]
        best_fixed = FIXED[np.nansum(errors[:, FIXED], axis=0).argmin()]
        chart[key] = [averaged(errors[:, row]) for row in (MODEL, best_fixed, SHUFFLED, NEIGHBOUR)]
    return chart


def paths(sightings: NDArray[np.void], seconds: NDArray[np.float64], stride: int) -> Chart:
    """One line through one sighting in `stride`, which breaks between people and where someone is gone.

    `seconds` has the time of each frame.
    """
    line: Chart = {"x": [], "y": [], "seconds": []}
    ordered = np.sort(sightings, order=["id", "frame"])
    breaks = (np.diff(ordered["id"]) != 0) | (np.diff(ordered["frame"]) > 1)
    for part in np.split(ordered, np.flatnonzero(breaks) + 1):
        shown = part[::stride]
        for name, values in (("x", shown["x"]), ("y", shown["y"]), ("seconds", seconds[shown["frame"]])):
            line[name] += [*values.astype(float).round(2).tolist(), None]
    return line


def radios(placement: Placement, to_level: Matrix) -> Chart:
    """Those whose places are known. Plotly reads markup in a label, so their names are escaped."""
    placed = placement_transforms(placement)
    places = np.array([radio.translation for radio in placed], np.float32).reshape(-1, 3)
    names = [html.escape(radio.child, quote=False) for radio in placed]
    return _seen_from_above(moved(places, to_level)) | {"text": names}


def room_map(results: Sequence[Result]) -> Chart:
    """From the recordings of one room: its outline, where people were in training, and the error in each square."""
    room = results[0].room
    examples = room.examples.people if room.known and len(room.examples.keys) else []
    trained = [person.place[None] for people in examples for person in people]
    people = np.concatenate([result.people for result in judged(results)])
    return {
        "outline": outline(room.surfaces),
        "trained": _seen_from_above(one_per_voxel(from_above(join(trained)), 0.1)),
        "squares": _error_squares(people),
    }


def _seen_from_above(points: Points) -> Chart:
    x, y = points[:, :2].astype(float).round(2).T.tolist()
    return {"x": x, "y": y}


def outline(surfaces: Points) -> Chart:
    heights = surfaces[:, 2] - floor_of(surfaces)
    lowest, highest = OUTLINE_HEIGHTS_M
    standing = surfaces[(lowest < heights) & (heights < highest)]
    # A 2D laser's room is flat, and is an outline already.
    flat = from_above(standing if len(standing) else surfaces)
    return _seen_from_above(thinned(one_per_voxel(flat, 0.05), OUTLINE_POINTS))


def _error_squares(people: NDArray[np.void]) -> list[Chart]:
    """The mean error on the true people in each square of the floor that they were in."""
    corners = np.floor(np.column_stack([people["x"], people["y"]]) / SQUARE_M)
    squares, square_of, counts = np.unique(corners, axis=0, return_inverse=True, return_counts=True)
    errors = np.bincount(square_of.ravel(), people["error_m"], len(squares)) / counts
    middles = (squares + 0.5) * SQUARE_M
    return [
        {"x": x, "y": y, "error": round(error, 3), "frames": count}
        for (x, y), error, count in zip(middles.tolist(), errors.tolist(), counts.tolist(), strict=True)
    ]
