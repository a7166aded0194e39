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

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import MAX_CHAINS, MAX_TONES, Packet
from csi2pc_model.csi.streams import BLOCK_PACKETS, Trace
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
Listed = tuple[int, str, str]  # a frame's last stamp, name and file

_FRAME = re.compile(r"frame([0-9]{1,9})\.(mat|bin)")


def is_action(folder: Path) -> bool:
    return (folder / CSI_FOLDER).is_dir() or any(folder.glob(f"{LIDAR_FOLDER}/frame*.bin"))


def mmfi_recording(folder: Path, options: ReadOptions, name: str) -> Recording:
    """The action in `folder`, named as far as its path reads like E01/S05/A01, and else `name`."""
    parts: list[str] = []
    for letter, part in zip("ASE", reversed(folder.parts), strict=False):
        if not re.fullmatch(letter + "[0-9]+", part):
            break
        parts.insert(0, part)
    labels = Labels(*[""] * (3 - len(parts)), *parts)
    teacher: Teacher = "cloud" if (folder / LIDAR_FOLDER).is_dir() else ""
    return Action("/".join(parts) or name, path=folder, options=options, format="mm-fi", labels=labels, teacher=teacher)


class Action(Recording):
    """Stamps come from frame numbers, so a missing file shifts nothing. A scan has its frame's last stamp."""

    path: Path

    def files(self) -> list[str]:
        return [file for _, _, file in self._listing(CSI_FOLDER, "mat") + self._listing(LIDAR_FOLDER, "bin")]

    def frames(self) -> list[tuple[str, int]]:
        return [(name, end_ns) for end_ns, name, _ in self._listing(CSI_FOLDER, "mat")]

    def packets(self) -> Iterator[Packet]:
        for stamps, values in self._blocks():
            tones, bandwidth_hz = mmfi_tones(values.shape[-1])
            for stamp_ns, packet in zip(stamps.tolist(), values[:, :, None], strict=True):
                yield Packet(packet, tones, stamp_ns, bandwidth_hz=bandwidth_hz)

    def traces(self, show_progress: bool = False) -> Iterator[Trace]:
        """The same packets in blocks, which spares the cache a Python object for each."""
        for stamps, values in self._blocks():
            yield Trace(Packet(values[0, :, None], mmfi_tones(values.shape[-1])[0], 0).stream, stamps, values)

    def _blocks(self) -> Iterator[tuple[NDArray[np.int64], NDArray[np.complex64]]]:
        for (packets, *_), alike in groupby(self._arrays(), key=lambda frame: frame[1].shape):
            before_end = FRAME_NS * np.arange(packets)[::-1] // packets
            while block := list(islice(alike, max(BLOCK_PACKETS // packets, 1))):
                ends, decibels, phases = zip(*block, strict=True)
                yield np.subtract.outer(ends, before_end).ravel(), _complex(decibels, phases)

    def _arrays(self) -> Iterator[tuple[int, Real, Real]]:
        listing = self._listing(CSI_FOLDER, "mat")
        first_fault = InputError(self.path / CSI_FOLDER, "holds no frames such as frame001.mat")
        with self.counting() as skipped:
            for end_ns, _, file in _fetched_ahead(listing):
                try:
                    yield end_ns, *_csi(_read(file))
                except ValueError as error:
                    first_fault = first_fault if skipped else InputError(file, str(error))
                    skipped[f"CSI frame {error}"] += 1
            if skipped.total() == len(listing):
                raise first_fault
            if missing := (listing[-1][0] - listing[0][0]) // FRAME_NS + 1 - len(listing):
                skipped["CSI frame is missing"] = missing

    def observations(self) -> Iterator[Scan]:
        listing = self._listing(LIDAR_FOLDER, "bin")
        size_step = cache(lambda: math.gcd(*(os.path.getsize(file) for _, _, file in listing)))
        with self.counting() as skipped:
            for end_ns, name, file in _fetched_ahead(listing):
                try:
                    data = _read(file)
                    points = _float32_cloud(data, size_step()) if _is_float32(data) else _float64_cloud(data)
                    yield Scan(end_ns, _truth(points, self.options.crop), name)
                except ValueError as error:
                    skipped[f"LiDAR frame {error}"] += 1

    def _listing(self, modality: str, suffix: str) -> list[Listed]:
        """The frames in order. Plain strings, since there are 640,000."""
        folder = self.path / modality
        names, prefix = sorted(os.listdir(folder)) if folder.is_dir() else [], f"{folder}/"
        found = {int(match[1]): name for name in names if (match := _FRAME.fullmatch(name)) and match[2] == suffix}
        return [((number + 1) * FRAME_NS, name[:-4], prefix + name) for number, name in sorted(found.items())]


def _fetched_ahead(listing: list[Listed]) -> Iterator[Listed]:
    """Let the disk work on many files at once, where one after another would each wait for it."""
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
            if (size := os.fstat(stream.fileno()).st_size) > MAX_FRAME_BYTES:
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
    gap, bandwidth_hz = {114: (2, 40e6), 56: (1, 20e6)}.get(count, (1, 0.0))
    below = count // 2
    return np.r_[1 - gap - below : 1 - gap, gap : gap + count - below].astype(np.int16), bandwidth_hz


def _is_float32(data: bytes) -> bool:
    """Read as float32, the low halves of float64 numbers are all zero or of wild sizes; real coordinates are not."""
    low_halves = memoryview(data)[: len(data) // 8 * 8].cast("I")[:: 2 * (len(data) // 512 + 1)]
    plausible = [110 < (word >> 23 & 0xFF) < 137 for word in low_halves if 0 < word & 0x7FFFFFFF < 0x7F800000]
    return sum(plausible) > max(0.8 * len(plausible), 5)  # exponents of 10 micrometres to 1 km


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
