"""Finds the recordings that the user's paths name: bags, MM-Fi trees at any level, and captures."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.radios.capture import capture_format, read_capture
from csi2pc_model.recordings.mmfi import CSI_FOLDER, LIDAR_FOLDER, mmfi_recording
from csi2pc_model.recordings.options import DEFAULTS, ReadOptions
from csi2pc_model.recordings.recording import Recording, some_packets
from csi2pc_model.recordings.warnings import report, warnings_of

_BAG_FILE = re.compile(r"(?P<stem>.*?)(_(?P<part>[0-9]+))?\.(mcap|db3)(\.zstd)?", re.DOTALL)

Opener = Callable[[str], Recording]  # takes the name to give it


def read_csi(path: str | os.PathLike[str], options: ReadOptions = DEFAULTS) -> Iterator[Packet]:
    """Every packet of a capture, a bag or one MM-Fi action. After the last, what was skipped is said on stderr."""
    recordings = find_recordings([Path(path)], options)
    if len(recordings) > 1:
        raise InputError(path, f"holds {len(recordings)} recordings; name one, such as {recordings[0].path}")
    return chain(some_packets(recordings[0]), _say_skipped(recordings[0]))


def _say_skipped(recording: Recording) -> Iterator[Packet]:
    """No packets. It runs when they have ended, and costs nothing for each one."""
    report([], warnings_of(recording.name, recording.notices, recording.skipped), anything_left=True)
    yield from ()


def find_recordings(paths: Sequence[Path], options: ReadOptions = DEFAULTS) -> list[Recording]:
    """Each recording once, under a name of its own. Says which do not open; every path must give one that does."""
    recordings, faults = open_recordings(paths, options)
    report(faults, [], anything_left=True)
    return recordings


def open_recordings(paths: Sequence[Path], options: ReadOptions) -> tuple[list[Recording], list[InputError]]:
    found = {path: dict(_search(path, options)) for path in map(_meant, paths)}
    root = os.path.commonpath([path.parent if path in found[path] else path for path in found])
    recordings: dict[Path, Recording] = {}
    all_faults: list[InputError] = []
    for path, openers in found.items():
        if not openers:
            raise InputError(path, "holds no ROS 2 bag or MM-Fi recording; name a capture by its file")
        faults = []
        for place, opener in openers.items():
            name = (place.with_suffix("") if place.is_file() and place.stem.strip(".") else place).relative_to(root)
            try:
                recordings.setdefault(place.resolve(), opener(name.as_posix()))
            except InputError as error:
                faults.append(error)
        if len(faults) == len(openers):
            raise faults[0]
        all_faults += faults
    named: dict[str, Recording] = {}
    for recording in recordings.values():
        names = chain([recording.name], (f"{recording.name}-{number}" for number in count(2)))
        recording.name = next(name for name in names if name not in named)
        named[recording.name] = recording
    return list(named.values()), all_faults


def _meant(given: Path) -> Path:
    """The absolute path, or the recording's where it names a part of one."""
    path = Path(os.path.abspath(given))
    if not path.exists():
        raise InputError(given, "does not exist")
    if path.is_file() and path.parent.name in (CSI_FOLDER, LIDAR_FOLDER) and _is_action(path.parent.parent):
        raise InputError(given, f"is one frame of an MM-Fi recording; name its folder, {path.parent.parent}")
    part_of_action = path.name in (CSI_FOLDER, LIDAR_FOLDER) and _is_action(path.parent)
    return path.parent if part_of_action or path.name == "metadata.yaml" else path


def _is_action(folder: Path) -> bool:
    return (folder / CSI_FOLDER).is_dir() or any(folder.glob(f"{LIDAR_FOLDER}/frame*.bin"))


def _search(path: Path, options: ReadOptions, above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, Opener]]:
    if not path.is_dir():
        is_bag = _BAG_FILE.fullmatch(path.name)
        yield path, partial(_open_bag, path, [path], options) if is_bag else partial(_open_capture, path, options)
    elif not os.access(path, os.R_OK | os.X_OK):  # as lost+found, at the top of a disk
        yield path, partial(_refuse, path)
    elif _is_action(path):
        yield path, partial(mmfi_recording, path, options)
    elif path.resolve() not in above:  # links may form a loop
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "__MACOSX")))
        if parts := _bag_parts(path, entries):
            yield path, partial(_open_bag, path, parts, options)
        for entry in entries:
            loose_bag = entry.suffix == ".bag" or (not parts and _BAG_FILE.fullmatch(entry.name))
            if entry.is_dir() or loose_bag:
                yield from _search(entry, options, (*above, path.resolve()))


def _bag_parts(folder: Path, entries: list[Path]) -> list[Path]:
    """The storage files in order if the folder is one bag, and none if they are only kept in it."""
    files = {file: match for file in entries if (match := _BAG_FILE.fullmatch(file.name)) and file.is_file()}
    # A recorder that was killed while compressing leaves both forms.
    parts = [file for file in files if file.with_suffix("") not in files]
    parts.sort(key=lambda file: int(files[file]["part"] or 0))
    from_zero = len({files[file]["stem"] for file in parts}) == 1 and files[parts[0]]["part"] == "0"
    ours = [file.stem for file in parts] == [folder.name]
    return parts if from_zero or ours or (folder / "metadata.yaml").exists() else []


def _refuse(folder: Path, name: str) -> Recording:
    raise InputError(folder, "cannot be read: Permission denied")


def _open_bag(path: Path, files: list[Path], options: ReadOptions, name: str) -> Recording:
    from csi2pc_model.recordings.bag import Bag  # slow to import, and a capture does not need it

    return Bag(name, path, files, options)


def _open_capture(path: Path, options: ReadOptions, name: str) -> Recording:
    with path.open("rb") as file:
        if file.read(7) == b"#ROSBAG":
            raise InputError(path, "is a ROS 1 bag; make it a ROS 2 bag with rosbags-convert --src FILE --dst FOLDER")
    return Capture(name, path=path, options=options, format=capture_format(path, options.radio))


class Capture(Recording):
    path: Path

    def files(self) -> list[str]:
        return [str(self.path)]

    def packets(self) -> Iterator[Packet]:
        with self.counting() as skipped:
            yield from read_capture(self.path, self.options.radio, skipped)
