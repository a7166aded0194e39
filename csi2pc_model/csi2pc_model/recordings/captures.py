"""A radio tool's capture as a recording, from one file or from the several that a tool split it into."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.radios.capture import capture_format, read_capture
from csi2pc_model.radios.clock import CREDIBLE_WALL_NS, WRAP_NS
from csi2pc_model.radios.options import Options
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.recording import Recording

LONGEST_SEAM_NS = 1_000_000_000  # between the last packet of one part and the first of the next


class Part(NamedTuple):
    file: Path
    shift_ns: int = 0  # added to its stamps, which start again at 0 where a file has no time of day


class Capture(Recording):
    def __init__(self, name: str, path: Path, parts: list[Part], options: ReadOptions) -> None:
        super().__init__(name, path=path, options=options, format=tool_of(parts[0].file, options.radio))
        self._parts = parts

    def files(self) -> list[str]:
        return [str(part.file) for part in self._parts]

    def packets(self) -> Iterator[Packet]:
        return chain.from_iterable(self._each_part())  # quicker than yielding each packet

    def _each_part(self) -> Iterator[Iterator[Packet]]:
        with self.counting() as skipped:
            for file, shift_ns in self._parts:
                yield shifted(read_capture(file, self.options.radio, skipped, self.notices), shift_ns)


def shifted(packets: Iterator[Packet], shift_ns: int) -> Iterator[Packet]:
    return (packet._replace(stamp_ns=packet.stamp_ns + shift_ns) for packet in packets) if shift_ns else packets


def tool_of(file: Path, options: Options) -> str:
    """The format of a capture. InputError for any other file."""
    try:
        with file.open("rb") as stream:
            start = stream.read(7)
    except OSError as error:
        raise InputError(file, f"cannot be read: {error.strerror}") from error
    if start == b"#ROSBAG":
        raise InputError(file, "is a ROS 1 bag; make it a ROS 2 bag with rosbags-convert --src FILE --dst FOLDER")
    return capture_format(file, options)


def join_parts(files: list[Path], options: Options) -> list[list[Part]]:
    """Group a folder's captures.

    A file carries on the one before if only numbers in their names differ, and it starts as that one ends.
    """
    groups: list[list[Part]] = []
    for file in sorted(files, key=_numbered_name):
        previous = groups[-1][-1] if groups else None
        if previous and _numbered_name(previous.file)[0] == _numbered_name(file)[0]:
            shift_ns = _shift_to_follow(previous, file, options)
            if shift_ns is not None:
                groups[-1].append(Part(file, shift_ns))
                continue
        groups.append([Part(file)])
    return groups


def _numbered_name(file: Path) -> tuple[str, list[int]]:
    """The name without its numbers, and the numbers: tcpdump writes a.pcap, a.pcap1, ... a.pcap10."""
    return re.sub(r"[-_.]?[0-9]+", "", file.name), [int(digits) for digits in re.findall("[0-9]+", file.name)]


def _shift_to_follow(previous: Part, file: Path, options: Options) -> int | None:
    """What makes a file's stamps carry on from the previous part's. None if it is another capture."""
    first = next(read_capture(file, options))
    if first.stamp_ns not in CREDIBLE_WALL_NS and not first.device_time_ns:
        return None
    (last,) = deque(read_capture(previous.file, options), maxlen=1)
    if first.stamp_ns in CREDIBLE_WALL_NS:
        gap_ns = first.stamp_ns - last.stamp_ns
    else:
        gap_ns = (first.device_time_ns - last.device_time_ns) % WRAP_NS
    if not 0 < gap_ns <= LONGEST_SEAM_NS:
        return None
    return last.stamp_ns + previous.shift_ns + gap_ns - first.stamp_ns
