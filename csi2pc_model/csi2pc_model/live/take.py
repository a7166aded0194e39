"""A take: one new bag, written as the messages arrive."""

import itertools
import os
import time
from collections.abc import Mapping
from pathlib import Path

from csi2pc_model.csi.packet import Packet
from csi2pc_model.csi.streams import is_usable
from csi2pc_model.errors import InputError
from csi2pc_model.live.synchroniser import Settled
from csi2pc_model.recordings.bag_writer import BagWriter
from csi2pc_model.recordings.recording import Labels
from csi2pc_model.truth.transforms import Transform


class Take:
    """One new bag in `folder`. Its name is the time: labels are the user's text, and may change."""

    def __init__(self, folder: Path, labels: Labels) -> None:
        self.path = _unused_path(folder, time.strftime("take-%Y%m%d-%H%M%S"))
        self.packets = 0
        self.pairs = 0  # that training will get
        self.silent_receivers: set[str] = set()  # that fell silent at some time
        self._receivers: set[str] = set()
        self._bag = BagWriter(self.path, labels, "")
        self._started = time.monotonic()
        self._frame_id = ""
        self._transforms: list[Transform] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def add_packet(self, packet: Packet) -> None:
        self._bag.add_packet(packet)
        self.packets += 1
        if packet.receiver not in self._receivers and is_usable(packet):
            self._receivers.add(packet.receiver)
            self.pairs = 0  # training needs every receiver, so it cannot use the scans from before this one joined

    def label(self, labels: Labels) -> None:
        self._bag.label(labels)
        self._bag.flush()

    def save(self, settled: list[Settled], frame_id: str, transforms: list[Transform]) -> None:
        """Add scans, and put everything so far safely on the disk."""
        if frame_id != self._frame_id:
            self._frame_id = frame_id
            self._bag.set_frame(frame_id)
        if transforms != self._transforms:
            self._transforms = transforms
            self._bag.add_transforms(transforms)
        for scan, paired in settled:
            self._bag.add_observation(scan)
            if paired:
                self.pairs += 1
        self._bag.flush()

    def close(self) -> None:
        self._bag.close()

    def __str__(self) -> str:
        return f"{self.path}: {self.seconds:.0f} s, {self.packets:,} packets, {self.pairs:,} pairs"


def _unused_path(folder: Path, name: str) -> Path:
    path = folder / name
    numbers = itertools.count(2)
    while os.path.lexists(path):
        path = folder / f"{name}-{next(numbers)}"
    return path


def upright_frame(frame_id: str, static: Mapping[str, Transform]) -> str:
    """A cloud's own frame or, since a camera's optical frames have z forward, the frame that those hang from."""
    parents = {child: link.parent for child, link in static.items()}
    frame = frame_id
    while "optical" in frame:
        if frame not in parents:
            raise InputError("cloud", f"{frame_id!r} has z forward; name a frame that has z up", option="frame")
        frame = parents.pop(frame)
    return frame
