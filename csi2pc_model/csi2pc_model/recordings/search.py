"""Walks a path for bags, MM-Fi actions, captures and arrays."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.array_files import ARRAY_SUFFIXES, ArrayFile
from csi2pc_model.recordings.captures import Capture, Part, join_parts, tool_of
from csi2pc_model.recordings.mmfi import is_action, mmfi_recording
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.recording import Recording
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

    def under(self, path: Path, above: tuple[Path, ...] = ()) -> Iterator[Found]:
        if not path.is_dir():
            yield path, self._file_opener(path)
        elif not os.access(path, os.R_OK | os.X_OK):  # as lost+found, at the top of a disk
            yield path, partial(_refuse, InputError(path, "cannot be read: Permission denied"))
        elif is_action(path):
            yield path, partial(mmfi_recording, path, self._options)
        elif path.resolve() not in above:  # links may form a loop
            yield from self._in_folder(path, (*above, path.resolve()))

    def _in_folder(self, folder: Path, above: tuple[Path, ...]) -> Iterator[Found]:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
        parts = _bag_parts(folder, entries)
        found: list[Found] = [(folder, partial(self._open_bag, folder, parts))] if parts else []
        candidates = []
        for entry in entries:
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

    def _file_opener(self, file: Path) -> Opener:
        if _BAG_FILE.fullmatch(file.name):
            return partial(self._open_bag, file, [file])
        if file.suffix.lower() in ARRAY_SUFFIXES:
            return partial(ArrayFile, path=file, options=self._options)
        return partial(Capture, path=file, parts=[Part(file)], options=self._options)

    def _open_bag(self, path: Path, files: list[Path], name: str) -> Recording:
        from csi2pc_model.recordings.bag import Bag  # slow to import, and a capture does not need it

        return Bag(name, path, files, self._options)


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
