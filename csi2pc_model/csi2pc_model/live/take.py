"""A take: one new bag, written as the messages arrive."""

import itertools
import os
import time
from pathlib import Path

from csi2pc_model.csi.packet import Packet
from csi2pc_model.csi.streams import is_usable
from csi2pc_model.errors import InputError
from csi2pc_model.live.receivers import fell_silent
from csi2pc_model.live.synchroniser import Settled
from csi2pc_model.recordings.bag_writer import BagWriter
from csi2pc_model.recordings.messages import MAX_STAMP_NS
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.transforms import TimedTransforms, Transform

SAVE_EVERY_S = 0.25
MAX_LABEL = 200  # characters


class Take:
    """One new bag in `folder`. Its name is the time: labels are the user's text, and may change."""

    def __init__(self, folder: Path, labels: Labels, frame_id: str = "") -> None:
        check_labels(labels)
        self.path = _unused_path(folder, time.strftime("take-%Y%m%d-%H%M%S"))
        self.packets = 0
        self.pairs = 0  # that training will get
        self.silent_receivers: set[str] = set()  # that fell silent at some time
        self.fault = ""  # why training cannot use it, if that is known
        self._receivers: set[str] = set()
        self._bag = BagWriter(self.path, labels, frame_id)
        self._started = time.monotonic()
        self._frame_id = frame_id
        self._static: list[Transform] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def add_packet(self, packet: Packet) -> None:
        self._bag.add_packet(packet)
        self.packets += 1
        if packet.receiver not in self._receivers and is_usable(packet):
            self._receivers.add(packet.receiver)
            self.pairs = 0  # training needs every receiver, so it cannot use the scans from before this one joined

    def add_moving_transforms(self, moment: TimedTransforms) -> None:
        if 0 <= moment.stamp_ns < MAX_STAMP_NS:
            self._bag.add_moving_transforms(moment)

    def label(self, labels: Labels) -> None:
        check_labels(labels)
        self._bag.label(labels)
        self._bag.flush()

    def save(self, settled: list[Settled], static: list[Transform]) -> None:
        """Add observations, and put everything so far safely on the disk."""
        if static != self._static:
            self._static = static
            self._bag.add_transforms(static)
        for placed, paired in settled:
            if placed.frame_id != self._frame_id:  # the first one, or the first since the sensor began to move
                self._frame_id = placed.frame_id
                self._bag.set_frame(placed.frame_id)
            self._bag.add_observation(placed.observation)
            if paired:
                self.pairs += 1
        self._bag.flush()

    def close(self) -> None:
        self._bag.close()

    def __str__(self) -> str:
        return f"{self.path}: {self.seconds:.0f} s, {self.packets:,} packets, {self.pairs:,} pairs"

    def summary(self) -> str:
        """What to tell the user once it is closed."""
        parts = [f"saved {self}"]
        if self.fault:
            parts.append(f"it cannot be trained on: {self.fault}")
        elif not self.pairs:
            parts.append("with no pairs it cannot be trained on")
        if self.silent_receivers:
            parts.append(f"{fell_silent(self.silent_receivers)} during it")
        return "; ".join(parts)


def check_labels(labels: Labels) -> None:
    for name, label in labels._asdict().items():
        if len(label) > MAX_LABEL:
            raise InputError(f"the label {name}", f"may have at most {MAX_LABEL} characters")


def _unused_path(folder: Path, name: str) -> Path:
    path = folder / name
    numbers = itertools.count(2)
    while os.path.lexists(path):
        path = folder / f"{name}-{next(numbers)}"
    return path
