"""What settles how recordings are read."""

from typing import NamedTuple

from csi2pc_model.radios.options import AUTOMATIC, Options
from csi2pc_model.truth.clouds import Box


class ReadOptions(NamedTuple):
    csi_topic: str = ""  # empty for every CSI topic of a bag
    lidar_topic: str = ""  # needed only where a bag has several cloud topics
    frame: str = ""  # to move a bag's scans into, by its /tf_static; empty for their own
    crop: Box | None = None  # in that frame
    radio: Options = AUTOMATIC


DEFAULTS = ReadOptions()
