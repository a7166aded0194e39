"""The files that a rig file names, one for each receiver, as one recording. A `*` in their names stands for a take."""

import glob
import heapq
import os
import re
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.radios.clock import CREDIBLE_WALL_NS
from csi2pc_model.radios.rig import Rig, as_receiver
from csi2pc_model.recordings.captures import shifted
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.placement import placement_transforms
from csi2pc_model.recordings.recording import Recording, some_packets

BY_STARTS = "so they are aligned by their starts"


class TakeFiles(NamedTuple):
    name: str  # what each `*` stands for; empty if the sources have none
    path: Path  # the rig file or, for one of several takes, what its table of truth is named after
    files: dict[str, Path]  # by receiver; some may not exist


def rig_takes(rig: Rig) -> list[TakeFiles]:
    """One take, or one for each text that `*` matches in any receiver's source."""
    for name, receiver in rig.receivers.items():
        if not receiver.is_file:
            advice = "record the rig with csi2pc record, and name the take"
            raise InputError(rig.path, f"{name} is a live radio, and this needs a recording; {advice}")
    pieces = {name: receiver.source.split("*") for name, receiver in rig.receivers.items()}
    if all(len(each) == 1 or os.path.exists("*".join(each)) for each in pieces.values()):
        return [TakeFiles("", rig.path, {name: Path(receiver.source) for name, receiver in rig.receivers.items()})]
    if len({len(each) for each in pieces.values()}) > 1:
        raise InputError(rig.path, "a * stands for a take's name, so every source needs as many of them")
    matches = sorted({texts for each in pieces.values() for texts in _matches(each)})
    first = next(iter(pieces.values()))
    if not matches:
        raise InputError(rig.path, f"no file matches {'*'.join(first)}")
    takes = []
    for texts in matches:
        name = "/".join(text.strip(".") or "take" for text in texts)  # safe to use under an output folder
        files = {receiver: Path(_filled(each, texts)) for receiver, each in pieces.items()}
        takes.append(TakeFiles(name, _take_path(first, texts), files))
    return takes


def _matches(pieces: list[str]) -> Iterator[tuple[str, ...]]:
    """For each file that matches the pieces with any text between them, those texts."""
    pattern = re.compile("([^/]*)".join(map(re.escape, pieces)))
    for file in glob.iglob("*".join(map(glob.escape, pieces))):
        if match := pattern.fullmatch(file):
            yield match.groups()


def _filled(pieces: list[str], texts: tuple[str, ...]) -> str:
    return "".join(piece + text for piece, text in zip(pieces, (*texts, ""), strict=True))


def _take_path(pieces: list[str], texts: tuple[str, ...]) -> Path:
    """The take's own folder if it has one, and else its name beside its first file."""
    file = Path(_filled(pieces, texts))
    depth = pieces[-1].count("/")
    return file.parents[depth - 1] if depth else file.parent / (texts[-1].strip(".") or "take")


def place_by_rig(recording: Recording, rig: Rig) -> None:
    """Give any recording the rig's places, as if its /tf_static held them."""
    placed = {link.child: link for link in (*recording.transforms, *placement_transforms(rig.placement))}
    recording.transforms = tuple(placed.values())


class RigRecording(Recording):
    """Files that all carry the time of day keep it. Otherwise their first packets are taken as simultaneous."""

    def __init__(self, name: str, path: Path, rig: Rig, sources: dict[str, Recording], options: ReadOptions) -> None:
        super().__init__(
            name,
            path=path,
            options=options,
            format=", ".join(sorted({source.format for source in sources.values()})),
            simulated=any(source.simulated for source in sources.values()),
            frame_id=rig.frame,
            transforms=placement_transforms(rig.placement),
        )
        self._rig_file, self._sources = rig.path, sources

    def files(self) -> list[str]:
        return [str(self._rig_file), *chain.from_iterable(source.files() for source in self._sources.values())]

    def packets(self) -> Iterator[Packet]:
        shifts = self._shifts_ns()
        streams = [
            shifted(as_receiver(name, source.packets(), source.path), shifts[name])
            for name, source in self._sources.items()
        ]
        with self.counting() as skipped:
            yield from heapq.merge(*streams, key=attrgetter("stamp_ns"))
            for name, source in self._sources.items():
                skipped.update({f"{name}: {reason}": count for reason, count in source.skipped.items()})
                self.notices.update(f"{name}: {notice}" for notice in source.notices)

    def _shifts_ns(self) -> dict[str, int]:
        """What puts each receiver's stamps on the common clock."""
        starts = {name: next(some_packets(source)).stamp_ns for name, source in self._sources.items()}
        dated = [start for start in starts.values() if start in CREDIBLE_WALL_NS]
        if len(dated) == len(starts):
            if all(_reaches(source, max(dated)) for source in self._sources.values()):
                return dict.fromkeys(starts, 0)
            self.notices.add(f"by their times of day its files do not overlap, {BY_STARTS}; are they of one take?")
        elif dated:
            self.notices.add(f"only some of its files carry the time of day, {BY_STARTS}")
        common_ns = min(dated, default=0)
        return {name: common_ns - start for name, start in starts.items()}


def _reaches(source: Recording, stamp_ns: int) -> bool:
    return any(packet.stamp_ns >= stamp_ns for packet in source.packets())
