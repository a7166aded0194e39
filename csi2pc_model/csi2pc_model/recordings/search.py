"""Walks a path for bags, MM-Fi actions, captures, arrays, and rig files that name them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from csi2pc_model.errors import InputError
from csi2pc_model.radios.rig import MOST_BYTES, Rig, is_rig_file, read_rig
from csi2pc_model.recordings.array_files import ARRAY_SUFFIXES, ArrayFile
from csi2pc_model.recordings.captures import Capture, Part, join_parts, tool_of
from csi2pc_model.recordings.mmfi import is_action, mmfi_recording
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.recordings.rig_files import RigRecording, TakeFiles, rig_takes
from csi2pc_model.recordings.with_table import TableFinder

_BAG_FILE = re.compile(r"(?P<stem>.*?)(_(?P<part>[0-9]+))?\.(mcap|db3)(\.zstd)?", re.DOTALL)

# A file with one of these suffixes is meant as CSI, so it is a fault if it holds none.
CAPTURE_SUFFIXES = {".pcap", ".pcapng", ".cap", ".csi", ".dat", ".bag"}
# These never hold any, and are not opened.
OTHER_SUFFIXES = {
    *(".md", ".pdf", ".html", ".yaml", ".yml", ".toml", ".py", ".sh", ".m", ".ipynb", ".rviz", ".tmp"),
    *(".png", ".jpg", ".jpeg", ".svg", ".mp4", ".avi", ".ply", ".pcd", ".safetensors", ".onnx", ".pth"),
    *(".db3-wal", ".db3-shm"),
}

Opener = Callable[[str], Recording]  # takes the name to give the recording
Found = tuple[Path, Opener]


class Search:
    def __init__(self, options: ReadOptions) -> None:
        self.tables = TableFinder()
        self.passed_over: list[InputError] = []  # files that might have been captures, and hold no CSI
        self._options = options
        self._in_rigs: set[Path] = set()  # what a rig file names is no recording by itself

    def under(self, path: Path, above: tuple[Path, ...] = ()) -> Iterator[Found]:
        if is_rig_file(path):
            yield from self._in_rig(read_rig(path))
        elif not path.is_dir():
            yield path, _file_opener(path, self._options)
        elif not os.access(path, os.R_OK | os.X_OK):  # as lost+found, at the top of a disk
            yield path, partial(_refuse, InputError(path, "cannot be read: Permission denied"))
        elif is_action(path):
            yield path, partial(mmfi_recording, path, self._options)
        elif path.resolve() not in above:  # links may form a loop
            yield from self._in_folder(path, (*above, path.resolve()))

    def _in_folder(self, folder: Path, above: tuple[Path, ...]) -> Iterator[Found]:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
        parts = _bag_parts(folder, entries)
        found: list[Found] = [(folder, partial(_open_bag, folder, parts, self._options))] if parts else []
        for file in filter(is_rig_file, entries):
            found += self._in_found_rig(file) if file.is_file() else []
        candidates = []
        for entry in entries:
            if entry in self._in_rigs:
                continue
            if entry.is_dir():
                found += self.under(entry, above)
            elif _BAG_FILE.fullmatch(entry.name):
                if not parts:
                    found += self.under(entry)
            elif entry.suffix.lower() in ARRAY_SUFFIXES:
                found += self.under(entry)
            elif entry.is_file() and entry.suffix.lower() not in OTHER_SUFFIXES:
                candidates.append(entry)

        captures, refused = self._captures(folder, candidates)
        for group in captures:
            fills_folder = len(group) > 1 and len(captures) == 1 and not found
            path = folder if fills_folder else group[0].file
            found.append((path, partial(Capture, path=path, parts=group, options=self._options)))
        yield from sorted(found + refused, key=lambda each: each[0])

    def _captures(self, folder: Path, files: list[Path]) -> tuple[list[list[Part]], list[Found]]:
        """The captures among those files, and the files that should be captures and are not."""
        joinable, alone, refused = [], [], list[Found]()
        for file in files:
            if file in self.tables.tables(folder):
                continue
            try:
                tool_of(file, self._options.radio)
            except InputError as error:
                if file.suffix.lower() in CAPTURE_SUFFIXES or error.option:
                    refused.append((file, partial(_refuse, error)))
                else:
                    self.passed_over.append(error)
                continue
            if self.tables.own(file):  # with truth of its own, it is a take of its own
                alone.append([Part(file)])
            else:
                joinable.append(file)
        return alone + join_parts(joinable, self._options.radio), refused

    def _in_found_rig(self, file: Path) -> list[Found]:
        """A YAML file in a folder counts only if it is a rig of files. One of live radios is no recording."""
        try:
            rig = read_rig(file)
            return self._in_rig(rig) if any(receiver.is_file for receiver in rig.receivers.values()) else []
        except InputError as error:
            return [(file, partial(_refuse, error))] if _lists_receivers(file) else []

    def _in_rig(self, rig: Rig) -> list[Found]:
        takes = rig_takes(rig)
        self._in_rigs.update(file for take in takes for file in take.files.values())
        return [(rig.path / take.name, partial(self._open_rig_take, rig, take)) for take in takes]

    def _open_rig_take(self, rig: Rig, take: TakeFiles, name: str) -> Recording:
        sources = {}
        for receiver, file in take.files.items():
            options = self._options._replace(radio=rig.receivers[receiver].options.over(self._options.radio))
            if not file.exists():
                raise InputError(rig.path, f"the source of {receiver}, {file}, does not exist")
            if not file.is_dir():
                sources[receiver] = _file_opener(file, options)(name)
            elif parts := _bag_parts(file, sorted(file.iterdir())):
                sources[receiver] = _open_bag(file, parts, options, name)
            else:
                raise InputError(rig.path, f"the source of {receiver}, {file}, is a folder; name a capture or a bag")
        return RigRecording(name, take.path, rig, sources, self._options)


def _file_opener(file: Path, options: ReadOptions) -> Opener:
    if _BAG_FILE.fullmatch(file.name):
        return partial(_open_bag, file, [file], options)
    if file.suffix.lower() in ARRAY_SUFFIXES:
        return partial(ArrayFile, path=file, options=options)
    return partial(Capture, path=file, parts=[Part(file)], options=options)


def _open_bag(path: Path, files: list[Path], options: ReadOptions, name: str) -> Recording:
    from csi2pc_model.recordings.bag import Bag  # slow to import, and a capture does not need it

    return Bag(name, path, files, options)


def _lists_receivers(file: Path) -> bool:
    """Whether a YAML file is meant as a rig file."""
    with suppress(OSError), file.open("rb") as stream:
        return b"receivers:" in stream.read(MOST_BYTES)
    return False


def _bag_parts(folder: Path, entries: list[Path]) -> list[Path]:
    """The storage files in order if the folder is one bag, and none if they are only kept in it."""
    matches = {}
    for entry in entries:
        match = _BAG_FILE.fullmatch(entry.name)
        if match and entry.is_file():
            matches[entry] = match
    # A recorder that was killed while compressing leaves both forms of a file.
    parts = [file for file in matches if file.with_suffix("") not in matches]
    parts.sort(key=lambda file: int(matches[file]["part"] or 0))
    numbered_from_zero = len({matches[file]["stem"] for file in parts}) == 1 and matches[parts[0]]["part"] == "0"
    named_as_folder = [file.stem for file in parts] == [folder.name]
    return parts if numbered_from_zero or named_as_folder or (folder / "metadata.yaml").exists() else []


def _refuse(error: InputError, name: str) -> Recording:
    raise error
