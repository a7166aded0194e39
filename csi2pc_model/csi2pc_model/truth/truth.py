"""The truth that every teacher gives: the fixed room if it is known, and the people at each moment."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from csi2pc_model.truth.scan import Matrix, Points

NO_POINTS: Points = np.empty((0, 3), np.float32)


class Person(NamedTuple):
    place: Points  # (xyz): the middle of the person, with z NaN where the teacher has none
    points: Points = NO_POINTS  # empty unless the person was seen in 3D
    id: int = 0  # the same from when they come in until they go out, and then not used again in the take


class Moment(NamedTuple):
    stamp_ns: int
    people: list[Person]
    cloud: Points = NO_POINTS  # the 3D scan if there is one, thinned, with the people's points kept


class Truth(NamedTuple):
    """All of it is in levelled coordinates, where z is up."""

    room: Points  # empty where the teacher does not see it
    moments: Iterable[Moment]  # in order of time
    to_level: Matrix  # from the recording's frame; exactly the identity where that already has z up
    tilt: float = 0.0  # radians of that rotation which the floor showed, and no transform
