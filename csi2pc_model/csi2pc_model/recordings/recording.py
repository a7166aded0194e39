"""What every source of recordings gives: a bag, an MM-Fi action, a capture or the simulator."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.radios.packet import Packet

Points = NDArray[np.float32]  # (point, xyz), in metres


class Labels(NamedTuple):
    room: str = ""
    subject: str = ""
    action: str = ""


class Scan(NamedTuple):
    stamp_ns: int
    points: Points  # finite, in the recording's frame
    name: str = ""  # such as frame001, where the source names its frames


class Transform(NamedTuple):
    """Where `child` sits in `parent`."""

    parent: str
    child: str
    translation: tuple[float, float, float]
    rotation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)  # x, y, z, w


@dataclass(frozen=True)
class Recording:
    """One take. `packets` and `scans` each start a new pass over it, in order of time and in flat memory."""

    name: str  # a relative path such as E01/S05/A01, safe to use under an output folder
    packets: Callable[[], Iterator[Packet]]
    scans: Callable[[], Iterator[Scan]]
    frame_id: str = "lidar"
    labels: Labels = Labels()
    transforms: tuple[Transform, ...] = ()
    simulated: bool = False
    path: Path | None = None
    skipped: Counter[str] = field(default_factory=Counter)  # by reason, filled as it is read
