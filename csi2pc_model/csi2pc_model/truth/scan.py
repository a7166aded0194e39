"""What a LiDAR or a depth camera saw at one moment."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float32]  # (point, xyz), in metres


class Scan(NamedTuple):
    stamp_ns: int
    points: Points  # finite, in the recording's frame
    name: str = ""  # such as frame001, where the source names its frames
