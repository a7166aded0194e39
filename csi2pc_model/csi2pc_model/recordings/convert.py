"""Turns any recordings into bags, or one into a file of arrays."""

from collections.abc import Sequence
from pathlib import Path

from csi2pc_model.errors import InputError
from csi2pc_model.files import staged
from csi2pc_model.processes import parallel_map
from csi2pc_model.recordings.array_files import ARRAY_SUFFIXES, write_array_file
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.recordings.warnings import report, warnings_of
from csi2pc_model.reporting import progress


def convert(recordings: Sequence[Recording], out: Path) -> None:
    """The suffix of `out` chooses between arrays and bags."""
    if out.suffix.lower() not in ARRAY_SUFFIXES:
        write_bags(recordings, out)
        return
    recording, *others = recordings
    if others:
        raise InputError(out, f"can hold one recording, and there are {len(recordings)}; name one, as {recording.path}")
    write_array_file(recording, out)
    if recording.teacher:
        recording.notices.add(f"{out.name} holds its CSI, and not its truth")
    report([], warnings_of(recording.name, recording.notices, recording.skipped), anything_left=True)


def write_bags(recordings: Sequence[Recording], out: Path) -> None:
    """Write one recording as the bag `out`, or several as a folder of bags. Says what it leaves out."""
    with staged(out) as draft:
        if len(recordings) == 1:
            results = iter([_try_bag(recordings[0], draft, show_progress=True)])
        else:
            results = parallel_map(_try_bag, recordings, [draft / recording.name for recording in recordings])
        faults, notices = [], []
        for result in progress(results, "converting", len(recordings)):
            if isinstance(result, InputError):
                faults.append(result)
            else:
                notices += result
        report(faults, notices, anything_left=len(faults) < len(recordings))


def _try_bag(recording: Recording, out: Path, show_progress: bool = False) -> InputError | list[str]:
    try:
        write_bag(recording, out, show_progress)
    except InputError as error:
        return error
    return warnings_of(recording.name, recording.notices, recording.skipped)
