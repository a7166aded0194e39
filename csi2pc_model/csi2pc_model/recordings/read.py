"""Opens the recordings that the user's paths name, each under a name of its own."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.radios.rig import read_rig
from csi2pc_model.recordings.mmfi import CSI_FOLDER, LIDAR_FOLDER, is_action
from csi2pc_model.recordings.options import DEFAULTS, ReadOptions
from csi2pc_model.recordings.recording import Recording, some_packets
from csi2pc_model.recordings.rig_files import place_by_rig
from csi2pc_model.recordings.search import Search
from csi2pc_model.recordings.warnings import report, warnings_of


def read_csi(
    path: str | os.PathLike[str], options: ReadOptions = DEFAULTS, *, axes: str = "", **radio: Any
) -> Iterator[Packet]:
    """Every packet of a capture, an array file, a bag, a rig file's captures or one MM-Fi action.

    What was skipped is logged after the last. `axes`, and `radio` with the fields of radios.options.Options, settle
    what a file leaves open.
    """
    options = options._replace(axes=axes or options.axes, radio=replace(options.radio, **radio))
    recordings = find_recordings([Path(path)], options)
    if len(recordings) > 1:
        raise InputError(path, f"holds {len(recordings)} recordings; name one, such as {recordings[0].path}")
    return chain(some_packets(recordings[0]), _say_skipped(recordings[0]))


def _say_skipped(recording: Recording) -> Iterator[Packet]:
    """Yields nothing. Chained after the packets, it runs when they have ended, at no cost for each one."""
    report([], warnings_of(recording.name, recording.notices, recording.skipped), anything_left=True)
    yield from ()


def find_recordings(paths: Sequence[Path], options: ReadOptions = DEFAULTS) -> list[Recording]:
    """Each recording once. Says which do not open; every path must give one that does."""
    recordings, faults = open_recordings(paths, options)
    report(faults, [], anything_left=True)
    return recordings


def open_recordings(paths: Sequence[Path], options: ReadOptions) -> tuple[list[Recording], list[InputError]]:
    """The recordings that open, and the faults of those that do not."""
    rig = read_rig(options.rig) if options.rig else None
    if rig and not options.radio.channel:
        options = options._replace(radio=replace(options.radio, channel=rig.channel))
    search = Search(options)
    found = {path: dict(search.under(path)) for path in map(_whole_recording, paths)}
    # Names are relative to the folder that holds them all.
    root = os.path.commonpath([path.parent if path in found[path] else path for path in found])
    recordings: dict[Path, Recording] = {}
    all_faults: list[InputError] = []
    for path, openers in found.items():
        if not openers:
            example = f" ({search.passed_over[0]})" if search.passed_over else ""
            raise InputError(path, f"holds no ROS 2 bag, MM-Fi recording or capture{example}")
        faults = []
        for place, opener in openers.items():
            try:
                recording = opener(_name(place, root))
                if rig:
                    place_by_rig(recording, rig)
                recordings.setdefault(place.resolve(), search.tables.attach(recording))
            except InputError as error:
                faults.append(error)
        if len(faults) == len(openers):
            raise faults[0]
        all_faults += faults
    report([], [f"passing over {fault}" for fault in search.passed_over], anything_left=True)
    _make_names_unique(list(recordings.values()))
    return list(recordings.values()), all_faults


def _name(place: Path, root: str) -> str:
    """A file loses its suffix, unless only dots would be left."""
    if place.is_file() and place.stem.strip("."):
        place = place.with_suffix("")
    return place.relative_to(root).as_posix()


def _make_names_unique(recordings: list[Recording]) -> None:
    taken = set()
    for recording in recordings:
        first_choice, numbers = recording.name, count(2)
        while recording.name in taken:
            recording.name = f"{first_choice}-{next(numbers)}"
        taken.add(recording.name)


def _whole_recording(given: Path) -> Path:
    """The absolute path, or the recording's where it names a part of one."""
    path = Path(os.path.abspath(given))
    if not path.exists():
        raise InputError(given, "does not exist")
    if path.is_file() and path.parent.name in (CSI_FOLDER, LIDAR_FOLDER) and is_action(path.parent.parent):
        raise InputError(given, f"is one frame of an MM-Fi recording; name its folder, {path.parent.parent}")
    part_of_action = path.name in (CSI_FOLDER, LIDAR_FOLDER) and is_action(path.parent)
    return path.parent if part_of_action or path.name == "metadata.yaml" else path
