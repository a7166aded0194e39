"""A take of a rig's radios, with no ROS: the bag, and inside it the truth that a guided walk gives."""

import os
from collections import Counter
from pathlib import Path

from csi2pc_model.csi.packet import Packet
from csi2pc_model.files import staged
from csi2pc_model.live.take import Take
from csi2pc_model.radios.rig import Rig
from csi2pc_model.recordings.placement import placement_transforms
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.presses import Stretch, table_text

TRUTH_FILE = "truth.csv"


class RigTake(Take):
    """The truth is a table of its own, since a bag cannot take back what an undone press had put into it."""

    def __init__(self, rig: Rig, folder: Path, labels: Labels) -> None:
        super().__init__(folder, labels, rig.frame)
        self.by_receiver = Counter(dict.fromkeys(rig.receivers, 0))  # how many packets each has given
        self._places = list(placement_transforms(rig.placement))

    def add(self, packets: list[Packet]) -> None:
        for packet in packets:
            self.add_packet(packet)
            self.by_receiver[packet.receiver] += 1

    def save_packets(self) -> None:
        """Put the packets so far safely on the disk."""
        self.save([], self._places)

    def save_truth(self, stretches: list[Stretch]) -> None:
        """Replace the table in one step, so that a kill leaves the old one or the new."""
        file = self.path / TRUTH_FILE
        if not stretches:
            file.unlink(missing_ok=True)
            return
        with staged(file, replace=True) as draft, draft.open("w", encoding="utf-8") as table:
            table.write(table_text(stretches))
            table.flush()
            os.fsync(table.fileno())

    def close(self) -> None:
        self.save_packets()
        super().close()
