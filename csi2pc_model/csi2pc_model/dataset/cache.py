"""Reads each recording once, into plain arrays on disk that are good until its files change.

An entry is a folder: index.json, stamps.npz, one N.c64 of values for each stream, and the files of its truth.
"""

import atexit
import hashlib
import json
import operator
import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.streams import Trace, usable
from csi2pc_model.dataset.truth_files import TruthFiles, write_truth
from csi2pc_model.errors import InputError
from csi2pc_model.files import cache_folder, prune, staged
from csi2pc_model.processes import parallel_map
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import progress
from csi2pc_model.truth.separation import find_truth
from csi2pc_model.truth.truth import NO_POINTS, Truth

VERSION = (version("csi2pc_model"), 9)  # raise the number when a reader or an entry changes within a release


class Entry:
    """A cached recording. It holds no file open."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        index = json.loads((folder / "index.json").read_bytes())
        if any((folder / name).stat().st_size != size for name, size in index["sizes"].items()):
            raise ValueError("a file of the entry has been cut")
        self.streams = [Stream(**fields | {"tones": tuple(fields["tones"])}) for fields in index["streams"]]
        self.digest: str = index["digest"]
        self.frames: list[tuple[str, int]] = index["frames"]
        self.skipped = Counter[str](index["skipped"])
        self.notices: list[str] = index["notices"]
        self.scan_fault: str = index["scan_fault"]  # why the truth cannot be read, if it cannot
        self.scan_fault_option: str = index["scan_fault_option"]
        with np.load(folder / "stamps.npz") as arrays:
            self.stamps = {stream: arrays[str(number)] for number, stream in enumerate(self.streams)}
        self.truth = TruthFiles(folder)

    def values_file(self, stream: Stream) -> Path:
        return self.folder / f"{self.streams.index(stream)}.c64"


def cached(recordings: Sequence[Recording]) -> list[Entry | InputError]:
    """Each recording's entry, or why it cannot be read. Those on disk are read in parallel."""
    root = cache_folder("recordings")
    folders = [_folder(root, recording) for recording in recordings]
    entries: dict[Path, Entry | InputError] = {}
    missing: dict[Path, Recording] = {}
    for folder, recording in zip(folders, recordings, strict=True):
        if entry := _existing(folder):
            entries[folder] = entry
        else:
            missing[folder] = recording
    prune(root, *entries)
    for folder, fault in zip(missing, _fill_all(missing), strict=True):
        entries[folder] = fault or Entry(folder)
    return [entries[folder] for folder in folders]


def _folder(root: Path, recording: Recording) -> Path:
    """The entry's place, named by a hash of all that settles it. Data in memory gets one that lasts for this run."""
    if recording.path is None:
        holder = tempfile.mkdtemp(prefix="temporary-", dir=root)
        atexit.register(shutil.rmtree, holder, ignore_errors=True)
        return Path(holder)
    key = hashlib.sha256(ascii((VERSION, recording.path, recording.options)).encode())
    for file in recording.files():
        with suppress(OSError):  # the reader reports a file that it cannot open
            stat = os.stat(file)
            key.update(b"%b %d %d %d" % (os.fsencode(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return root / key.hexdigest()[:32]


def _existing(folder: Path) -> Entry | None:
    if not folder.exists():
        return None
    try:
        return Entry(folder)
    except (OSError, ValueError):  # empty or damaged
        shutil.rmtree(folder, ignore_errors=True)
        return None


def _fill_all(jobs: dict[Path, Recording]) -> list[InputError | None]:
    if len(jobs) < 2:
        return [_fill(folder, recording, alone=True) for folder, recording in jobs.items()]
    on_disk = all(recording.path for recording in jobs.values())
    spread: Any = parallel_map if on_disk else map  # what is in memory may not pickle
    return list(progress(spread(_fill, list(jobs), list(jobs.values())), "reading recordings", len(jobs)))


def _fill(folder: Path, recording: Recording, alone: bool = False) -> InputError | None:
    try:
        with staged(folder) as draft:
            draft.mkdir()
            _write_entry(draft, recording, alone)
    except (InputError, OSError) as error:
        if (folder / "index.json").exists():  # another process was quicker
            return None
        if isinstance(error, InputError):
            return error
        if isinstance(error, ChildProcessError):
            raise
        raise InputError(
            error.filename or folder.parent, f"{error.strerror} (XDG_CACHE_HOME moves the cache)"
        ) from error
    return None


def _write_entry(folder: Path, recording: Recording, alone: bool) -> None:
    """A recording that is read `alone` shows its progress, and has a second core for its truth."""
    writers = [partial(_write_csi, show=alone and not recording.teacher), partial(_write_truth, show=alone)]
    spread: Any = parallel_map if alone and recording.path and recording.teacher else map
    csi, truth = spread(operator.call, writers, [folder] * 2, [recording] * 2)
    index = csi | truth
    index["skipped"] = (csi["skipped"] | truth["skipped"]) + index.pop("unusable")
    index["notices"] = sorted(csi["notices"] | truth["notices"])
    index["sizes"] = {file.name: file.stat().st_size for file in folder.iterdir()}
    (folder / "index.json").write_text(json.dumps(index))


def _write_csi(folder: Path, recording: Recording, show: bool) -> dict[str, Any]:
    """Gives its part of the index."""
    unusable = Counter[str]()
    stamps, index = _write_traces(folder, recording.traces(show), unusable)
    np.savez(folder / "stamps.npz", **stamps)
    index |= {"frames": recording.frames(), "unusable": unusable}
    return index | {"skipped": recording.skipped, "notices": recording.notices}


def _write_truth(folder: Path, recording: Recording, show: bool) -> dict[str, Any]:
    """Gives its part of the index."""
    observations = recording.observations_with_progress if show else recording.observations
    index = {"scan_fault": "", "scan_fault_option": ""}
    try:
        write_truth(folder, find_truth(observations, recording.to_level))
    except InputError as error:  # prediction needs no truth
        index = {"scan_fault": error.cause, "scan_fault_option": error.option}
        write_truth(folder, Truth(NO_POINTS, [], np.eye(4)))
    return index | {"skipped": recording.skipped, "notices": recording.notices}


def _write_traces(
    folder: Path, traces: Iterator[Trace], skipped: Counter[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Write each stream's values in order of time. Gives the stamps by file, and the index's part on CSI."""
    files: dict[Stream, Path] = {}
    stamps = defaultdict(list)
    sums: dict[Stream, Any] = {}  # for the digest, which must not depend on the packets' order or stamps
    for trace in traces:
        stream, kept, values = usable(trace)
        skipped["packet holds only zeros or NaN"] += len(trace.stamps) - len(kept)
        if len(kept):
            if stream not in files:
                files[stream] = folder / f"{len(files)}.c64"
            with files[stream].open("ab") as file:
                file.write(values.data)
            stamps[stream].append(kept)
            sums[stream] = sums.get(stream, 0) + values.view(np.uint64).sum(axis=0)
    digest = hashlib.sha256(b"".join(sorted(total.tobytes() for total in sums.values()))).hexdigest()[:32]
    ordered = {file.stem: _put_in_order(file, np.concatenate(stamps[stream])) for stream, file in files.items()}
    return ordered, {"streams": [stream._asdict() for stream in files], "digest": digest}


def _put_in_order(file: Path, stamps: np.ndarray) -> np.ndarray:
    """Sort a file's packets by their stamps, where some came late."""
    if (np.diff(stamps) >= 0).all():
        return stamps
    order = np.argsort(stamps, kind="stable")
    size = file.stat().st_size // len(stamps)  # of one packet
    with staged(file, replace=True) as draft, file.open("rb") as unsorted, draft.open("wb") as out:
        out.writelines(os.pread(unsorted.fileno(), size, int(row) * size) for row in order)
    return stamps[order]
