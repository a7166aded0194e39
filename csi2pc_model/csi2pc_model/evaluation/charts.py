"""The data of the report's charts, as plain lists: errors over time, and the views from above."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.evaluation.evaluate import Result, judged
from csi2pc_model.evaluation.figures import COLUMN, FIXED, MODEL, NEIGHBOUR, SHUFFLED
from csi2pc_model.evaluation.playback import thinned
from csi2pc_model.truth.background import join
from csi2pc_model.truth.posture import floor_of
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.transforms import Transform, frame_matrix
from csi2pc_model.truth.voxels import from_above, one_per_voxel

PLOTTED = ("position_m", "moving_chamfer_m", "chamfer_m")
SQUARE_M = 0.5
OUTLINE_HEIGHTS_M = (0.25, 2.0)  # above the floor: walls and furniture, without the floor and the ceiling
OUTLINE_POINTS = 1500
TRANSMITTER_FRAME = "transmitter"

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


def paths(sightings: NDArray[np.void], stride: int) -> Chart:
    """One line through one sighting in `stride`, which breaks between people and where someone is gone."""
    line: Chart = {"x": [], "y": []}
    ordered = np.sort(sightings, order=["id", "frame"])
    breaks = (np.diff(ordered["id"]) != 0) | (np.diff(ordered["frame"]) > 1)
    for part in np.split(ordered, np.flatnonzero(breaks) + 1):
        for axis in "xy":
            line[axis] += [*part[axis][::stride].astype(float).round(2).tolist(), None]
    return line


def radios(pairs: Pairs, transforms: Iterable[Transform]) -> Chart:
    """Those that the recording's static transforms place."""
    names, places = [], []
    for name in dict.fromkeys([TRANSMITTER_FRAME, *(stream.receiver for stream in pairs.streams)]):
        pose = frame_matrix(transforms, name, pairs.frame_id)
        if pose is not None:
            names.append(name)
            places.append((pairs.to_level @ pose)[None, :3, 3])
    return _seen_from_above(join(places)) | {"text": names}


def room_map(results: Sequence[Result]) -> Chart:
    """From the recordings of one room: its outline, where people were in training, and the error in each square."""
    room = results[0].room
    examples = room.examples.people if room.known and len(room.examples.keys) else []
    trained = [person.place[None] for people in examples for person in people]
    people = np.concatenate([result.people for result in judged(results)])
    return {
        "outline": _seen_from_above(_outline(room.surfaces)),
        "trained": _seen_from_above(one_per_voxel(from_above(join(trained)), 0.1)),
        "squares": _error_squares(people),
    }


def _seen_from_above(points: Points) -> Chart:
    x, y = points[:, :2].astype(float).round(2).T.tolist()
    return {"x": x, "y": y}


def _outline(surfaces: Points) -> Points:
    heights = surfaces[:, 2] - floor_of(surfaces)
    lowest, highest = OUTLINE_HEIGHTS_M
    standing = surfaces[(lowest < heights) & (heights < highest)]
    # A 2D laser's room is flat, and is an outline already.
    return thinned(one_per_voxel(from_above(standing if len(standing) else surfaces), 0.05), OUTLINE_POINTS)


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
