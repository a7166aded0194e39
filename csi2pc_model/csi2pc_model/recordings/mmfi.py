"""One action of an MM-Fi tree: wifi-csi/frame001.mat and lidar/frame001.bin, and so on at ten frames a second."""

import math
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import MAX_CHAINS, MAX_TONES, Packet
from csi2pc_model.csi.streams import BLOCK_PACKETS, Trace
from csi2pc_model.csi.tones import HT20, HT40, tone_array
from csi2pc_model.errors import InputError
from csi2pc_model.recordings.matfile import real_arrays
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.recording import Labels, Recording
from csi2pc_model.truth.clouds import MAX_RANGE_M, Box, inside, real_returns
from csi2pc_model.truth.scan import Points, Scan
from csi2pc_model.truth.teachers import Teacher

CSI_FOLDER, LIDAR_FOLDER = "wifi-csi", "lidar"
FRAME_NS = 100_000_000
MAX_FRAME_BYTES = 64 << 20
FILES_AHEAD = 300

Real = NDArray[np.floating]

_FRAME = re.compile(r"(?P<name>frame(?P<number>[0-9]{1,9}))\.(?P<suffix>mat|bin)")


class FrameFile(NamedTuple):
    end_ns: int  # the frame's last stamp
    name: str  # such as frame001
    file: str  # a Path for each of MM-Fi's 640,000 files would be slow


def is_action(folder: Path) -> bool:
    return (folder / CSI_FOLDER).is_dir() or any(folder.glob(f"{LIDAR_FOLDER}/frame*.bin"))


def mmfi_recording(folder: Path, options: ReadOptions, name: str) -> Recording:
    """The action in `folder`, named as far as its path reads like E01/S05/A01, and else `name`."""
    parts: list[str] = []
    for letter, part in zip("ASE", reversed(folder.parts), strict=False):
        if not re.fullmatch(letter + "[0-9]+", part):
            break
        parts.insert(0, part)
    room, subject, action = ["", "", "", *parts][-3:]
    labels = Labels(room, subject, action)
    teacher: Teacher = "cloud" if (folder / LIDAR_FOLDER).is_dir() else ""
    return Action("/".join(parts) or name, path=folder, options=options, format="mm-fi", labels=labels, teacher=teacher)


class Action(Recording):
    """Stamps come from frame numbers, so a missing file shifts nothing. A scan has its frame's last stamp."""

    path: Path

    def files(self) -> list[str]:
        return [frame.file for frame in self._listing(CSI_FOLDER, "mat") + self._listing(LIDAR_FOLDER, "bin")]

    def frames(self) -> list[tuple[str, int]]:
        return [(frame.name, frame.end_ns) for frame in self._listing(CSI_FOLDER, "mat")]

    def packets(self) -> Iterator[Packet]:
        for stamps, values in self._blocks():
            tones, bandwidth_hz = mmfi_tones(values.shape[-1])
            for stamp_ns, packet in zip(stamps.tolist(), values[:, :, None], strict=True):
                yield Packet(packet, tones, stamp_ns, bandwidth_hz=bandwidth_hz)

    def traces(self, show_progress: bool = False) -> Iterator[Trace]:
        """The same packets in blocks, which spares the cache a Python object for each."""
        for stamps, values in self._blocks():
            tones, _ = mmfi_tones(values.shape[-1])
            stream = Packet(values[0, :, None], tones, stamp_ns=0).stream
            yield Trace(stream, stamps, values)

    def _blocks(self) -> Iterator[tuple[NDArray[np.int64], NDArray[np.complex64]]]:
        """The stamps and values of a few frames at a time, all of one shape."""
        for shape, alike in groupby(self._arrays(), key=lambda frame: frame[1].shape):
            packets = shape[0]
            before_end = FRAME_NS * np.arange(packets)[::-1] // packets  # a frame's packets are evenly spaced
            while block := list(islice(alike, max(BLOCK_PACKETS // packets, 1))):
                ends, decibels, phases = zip(*block, strict=True)
                yield np.subtract.outer(ends, before_end).ravel(), _complex(decibels, phases)

    def _arrays(self) -> Iterator[tuple[int, Real, Real]]:
        """Each readable frame's last stamp, amplitude and phase. InputError if there is none."""
        listing = self._listing(CSI_FOLDER, "mat")
        first_fault = InputError(self.path / CSI_FOLDER, "holds no frames such as frame001.mat")
        with self.counting() as skipped:
            for end_ns, _, file in _fetched_ahead(listing):
                try:
                    yield end_ns, *_csi(_read(file))
                except ValueError as error:
                    if not skipped:
                        first_fault = InputError(file, str(error))
                    skipped[f"CSI frame {error}"] += 1
            if skipped.total() == len(listing):
                raise first_fault
            expected = (listing[-1].end_ns - listing[0].end_ns) // FRAME_NS + 1
            if expected > len(listing):
                skipped["CSI frame is missing"] = expected - len(listing)

    def observations(self) -> Iterator[Scan]:
        listing = self._listing(LIDAR_FOLDER, "bin")

        @cache
        def size_step() -> int:
            return math.gcd(*(os.path.getsize(frame.file) for frame in listing))

        with self.counting() as skipped:
            for end_ns, name, file in _fetched_ahead(listing):
                try:
                    data = _read(file)
                    points = _float32_cloud(data, size_step()) if _is_float32(data) else _float64_cloud(data)
                    yield Scan(end_ns, _truth(points, self.options.crop), name)
                except ValueError as error:
                    skipped[f"LiDAR frame {error}"] += 1

    def _listing(self, modality: str, suffix: str) -> list[FrameFile]:
        """The frames in order of their numbers."""
        folder = str(self.path / modality)
        frames = {}
        for entry in sorted(os.listdir(folder)) if os.path.isdir(folder) else []:
            match = _FRAME.fullmatch(entry)
            if match and match["suffix"] == suffix:
                end_ns = (int(match["number"]) + 1) * FRAME_NS
                frames[end_ns] = FrameFile(end_ns, match["name"], f"{folder}/{entry}")
        return sorted(frames.values())


def _fetched_ahead(listing: list[FrameFile]) -> Iterator[FrameFile]:
    """Ask the kernel to read many files ahead, so that each read need not wait for the disk in turn."""
    for start in range(0, len(listing), FILES_AHEAD):
        batch = listing[start : start + FILES_AHEAD]
        if sys.platform == "linux":
            for _, _, file in batch:
                with suppress(OSError):  # reading it will say why
                    descriptor = os.open(file, os.O_RDONLY)
                    try:
                        os.posix_fadvise(descriptor, 0, 1 << 20, os.POSIX_FADV_WILLNEED)
                    finally:
                        os.close(descriptor)
        yield from batch


def _read(file: str) -> bytes:
    try:
        with open(file, "rb", buffering=0) as stream:
            size = os.fstat(stream.fileno()).st_size
            if size > MAX_FRAME_BYTES:
                raise ValueError(f"is over the limit of {MAX_FRAME_BYTES >> 20} MB")
            return stream.read(size)
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from error


def _csi(data: bytes) -> tuple[Real, Real]:
    """A frame's amplitude and phase as (packet, tone, antenna), which is their order in the file."""
    decibels, phase = real_arrays(data, ("CSIamp", "CSIphase"), MAX_FRAME_BYTES // 16)
    if decibels.shape != phase.shape or decibels.ndim != 3 or not decibels.size:
        raise ValueError("does not have CSIamp and CSIphase of one shape, antenna x tone x packet")
    if decibels.shape[0] > MAX_CHAINS or decibels.shape[1] > MAX_TONES:
        raise ValueError(f"is over the limit of {MAX_CHAINS} antennas and {MAX_TONES} tones")
    return decibels.T, phase.T


def _complex(decibels: Sequence[Real], phases: Sequence[Real]) -> NDArray[np.complex64]:
    """Frames as (packet, antenna, tone). A zero sample is stored as -inf dB."""
    with np.errstate(all="ignore"):
        amplitude, angle = np.concatenate(decibels, dtype=np.float32), np.concatenate(phases, dtype=np.float32)
        amplitude *= np.float32(math.log(10) / 20)
        np.exp(amplitude, out=amplitude)
        packets, tones, antennas = amplitude.shape
        values = np.empty((packets, antennas, tones), np.complex64)
        for part, wave in ((values.real, np.cos(angle)), (values.imag, np.sin(angle))):
            wave *= amplitude
            part[:] = wave.transpose(0, 2, 1)
    return values


@cache
def mmfi_tones(count: int) -> tuple[NDArray[np.int16], float]:
    """The files do not number their tones. MM-Fi's 114 are 802.11n's at 40 MHz; others are taken as centred."""
    for plan in (HT20, HT40):
        if count == len(plan.tones):
            return plan.tones, plan.bandwidth_hz
    below = count // 2
    return tone_array([*range(-below, 0), *range(1, count - below + 1)]), 0.0


def _is_float32(data: bytes) -> bool:
    """Read as float32, the low halves of float64 numbers are all zero or of wild sizes; real coordinates are not."""
    doubles = len(data) // 8
    step = len(data) // 512 + 1  # a sample of up to 64 is enough
    sizes = [abs(value) for value in memoryview(data)[: 8 * doubles].cast("f")[:: 2 * step]]
    plausible = [1.5e-5 < size < 1024 for size in sizes if 0 < size < math.inf]  # in metres
    return sum(plausible) > max(0.8 * len(plausible), 5)


def _float32_cloud(data: bytes, size_step: int) -> Real:
    """float32 comes as x, y, z or with intensity too. The sizes of all the action's files may settle which."""
    widths = [width for width in (3, 4) if size_step % (4 * width) == 0]
    if len(widths) != 1:
        raise ValueError("is float32 with an unknown number of columns, where MM-Fi has float64 x, y, z")
    return np.frombuffer(data, "<f4").reshape(-1, widths[0])[:, :3]


def _float64_cloud(data: bytes) -> Real:
    if len(data) % 24:
        raise ValueError("is cut short")
    return np.frombuffer(data, "<f8").reshape(-1, 3)


def _truth(points: Real, crop: Box | None) -> Points:
    truth = real_returns(points)
    if len(truth) < len(points) and (abs(points[np.isfinite(points)]) > MAX_RANGE_M).any():
        raise ValueError(f"reaches past {MAX_RANGE_M:.0f} m, so it is not float64 x, y, z in metres")
    truth = inside(truth, crop)
    if not len(truth):
        raise ValueError("has no points inside the crop" if crop else "has no points")
    return truth
