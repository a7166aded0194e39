"""A person as a few numbers, and a made-up body drawn from them. Baselines keep these in place of anyone's scan."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.truth.posture import POSTURES, Posture, posture_of
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.standard_body import standard_body
from csi2pc_model.truth.truth import Person

FEWEST_POINTS = 10  # with fewer, a scan shows neither posture nor shape
COLUMNS = 16  # of a stored sketch: place, centre, axes and posture


def _unit_body() -> Points:
    """Half of the standard body's points, with a mean of 0 and a standard deviation of 1 along each axis."""
    body = standard_body((0, 0, np.nan))[::2]
    return (body - body.mean(axis=0)) / body.std(axis=0)


UNIT_BODY = _unit_body()


class Sketch(NamedTuple):
    place: Points  # (xyz)
    centre: Points  # (xyz): the mean of the person's points
    axes: Points  # (axis, xyz): their principal axes, shortest first, each one standard deviation long
    posture: Posture

    def body(self) -> Points:
        """The standard body, turned and stretched to fill the same space as the person."""
        return self.centre + UNIT_BODY @ self.axes


def is_scanned(person: Person) -> bool:
    return len(person.points) >= FEWEST_POINTS


def sketch_of(person: Person, floor: float) -> Sketch:
    """Someone who was placed but not scanned is taken to stand."""
    if is_scanned(person):
        points, posture = person.points, posture_of(person.points, floor)
    else:
        points, posture = standard_body(person.place), "upright"
    centre = points.mean(axis=0)
    variances, directions = np.linalg.eigh(np.cov(points.T))
    axes = directions.T * np.sqrt(variances.clip(0))[:, None]
    if axes[-1, 2] < 0:  # the head is at the upper end
        axes[-1] = -axes[-1]
    place = np.where(np.isnan(person.place), centre, person.place)
    return Sketch(place, centre, axes.astype(np.float32), posture)


def sketches_to_array(sketches: Sequence[Sketch]) -> NDArray[np.float32]:
    """One row for each, to the centimetre."""
    rows = [[*each.place, *each.centre, *each.axes.flat, POSTURES.index(each.posture)] for each in sketches]
    return np.array(rows, np.float32).reshape(-1, COLUMNS).round(2)


def sketches_from_array(rows: NDArray[np.float32]) -> list[Sketch]:
    return [Sketch(row[0:3], row[3:6], row[6:15].reshape(3, 3), POSTURES[int(row[15])]) for row in rows]
