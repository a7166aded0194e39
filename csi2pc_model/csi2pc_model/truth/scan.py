"""What a teacher observed at one moment: a sensor's returns, or people's positions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float32]  # (point, xyz), in metres
Matrix = NDArray[np.float64]  # 4 x 4: a rotation, then a translation


class Scan(NamedTuple):
    """Every real return of a LiDAR, a depth camera or a 2D laser scanner, at full resolution."""

    stamp_ns: int
    points: Points  # finite, in the recording's frame
    name: str = ""  # such as frame001, where the source names its frames
    pose: Matrix | None = None  # of the frame that the cloud came in, which is usually the sensor's, if it is known
    planar: bool = False  # a 2D laser scan


class Positions(NamedTuple):
    """Where a tracker, a tag or a table says that people are."""

    stamp_ns: int
    places: Points  # (person, xyz), with z NaN where the teacher has none; no rows means nobody


Observation = Scan | Positions
