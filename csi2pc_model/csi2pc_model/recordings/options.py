"""What settles how recordings are read."""

from typing import NamedTuple

from csi2pc_model.radios.options import AUTOMATIC, Options
from csi2pc_model.truth.clouds import Box


class ReadOptions(NamedTuple):
    csi_topic: str = ""  # empty for every CSI topic of a bag
    lidar_topic: str = ""  # the truth, where there are several: a topic of any teacher's type, or a .csv file
    frame: str = ""  # to move a bag's truth into; empty for its own, or for a fixed one if that moves
    crop: Box | None = None  # in that frame
    radio: Options = AUTOMATIC
    axes: str = ""  # of an array, such as "packet,tone,receive"; empty to go by its shape
    rig: str = ""  # a rig file whose places replace the recording's own, and whose channel stands in for a missing one

    @property
    def truth_table(self) -> str:
        return self.lidar_topic if self.lidar_topic.lower().endswith(".csv") else ""

    @property
    def truth_topic(self) -> str:
        return "" if self.truth_table else self.lidar_topic


DEFAULTS = ReadOptions()
