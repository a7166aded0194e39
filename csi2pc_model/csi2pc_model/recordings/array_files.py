"""CSI in .npy, .npz and .mat files: ours, which describe themselves, and other people's, which say less."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.files import refuse_larger, staged
from csi2pc_model.radios.clock import TICK_NS
from csi2pc_model.radios.options import ADVICE, Options
from csi2pc_model.radios.tables.inference import NO_TIMES
from csi2pc_model.radios.tables.time_column import USUAL_STEPS_NS
from csi2pc_model.radios.times import UNITS_NS, number, unix_unit
from csi2pc_model.recordings.array_axes import AXES, arranged, is_like_esp32
from csi2pc_model.recordings.array_tones import without_empty_bins
from csi2pc_model.recordings.arrays import MAX_ARRAY_BYTES, CsiArrays, checked, from_packets, to_packets
from csi2pc_model.recordings.matfile import load_arrays
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.recording import Labels, Recording, some_packets

ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
MAX_MAT_VALUES = 1 << 27  # MATLAB's version 5 files hold at most 2 GB in a variable
LEAST_VALUES = 60  # of an array that could be CSI

# The names that other people's files give to what lies beside the CSI. A time's or a duration's may end in its unit.
TONES = ("tones", "subcarriers", "subcarrier_indices")
TIMES = ("stamps", "timestamps", "timestamp", "times", "time", "t", "ts")
RATES = ("rate_hz", "packet_rate", "sample_rate", "sampling_rate", "fs")
RSSI = ("rssi_dbm", "rssi")

Variables = dict[str, NDArray]


class ArrayFile(Recording):
    path: Path

    def __init__(self, name: str, path: Path, options: ReadOptions) -> None:
        super().__init__(name, path=path, options=options, format="arrays")
        variables = _load(path)
        self.simulated = any(arrays.simulated for arrays in self._streams(variables))
        self.labels = Labels(*(_text(variables.get(label)) for label in Labels._fields))

    def files(self) -> list[str]:
        return [str(self.path)]

    def packets(self) -> Iterator[Packet]:
        wanted = self.options.radio.transmitter.lower()
        streams = []
        with self.counting() as skipped:
            for arrays in self._streams(_load(self.path)):
                if wanted and arrays.transmitter != wanted:
                    skipped[f"packet from {arrays.transmitter or 'an unnamed transmitter'}"] += len(arrays.values)
                else:
                    streams.append(arrays)
        return to_packets(streams)

    def _streams(self, variables: Variables) -> list[CsiArrays]:
        try:
            return [checked(_stream(variables, name, self.options, self.notices)) for name in _csi_names(variables)]
        except InputError as error:
            raise InputError(self.path, error.cause, error.option) from error
        except (ValueError, TypeError) as error:
            raise InputError(self.path, str(error)) from error


def write_array_file(recording: Recording, out: Path) -> None:
    """The busiest stream has plain names, and the others' end in _1, _2 and so on."""
    if out.suffix.lower() == ".npy":
        raise InputError(out, "would hold one array, with no stamps or tones; name a .npz or .mat file")
    packets = some_packets(recording, show_progress=True)
    try:
        streams = from_packets(packets)
        variables: dict[str, Any] = {"axes": ",".join(AXES), **recording.labels._asdict()}
        for index, arrays in enumerate(streams):
            fields = arrays._asdict()
            fields["csi"] = fields.pop("values")
            variables |= {f"{name}_{index}" if index else name: value for name, value in fields.items()}
        if out.suffix.lower() == ".mat" and streams[0].values.size > MAX_MAT_VALUES:
            raise ValueError(f"its CSI is over the limit of {MAX_MAT_VALUES:,} values for a MAT file; name a .npz file")
    except InputError:
        raise
    except ValueError as error:
        raise InputError(recording.path, str(error)) from error
    with staged(out) as draft, draft.open("wb") as file:
        if out.suffix.lower() == ".mat":
            from scipy.io import savemat  # slow to import

            savemat(file, variables, oned_as="column")
        else:
            np.savez(file, **variables)


def _load(path: Path) -> Variables:
    """The file's arrays, by their names in lower case. Pickled objects are never loaded."""
    refuse_larger(path, MAX_ARRAY_BYTES)
    try:
        if path.suffix.lower() == ".npy":
            return {"csi": np.load(path, mmap_mode="r")}
        loaded = load_arrays(path.read_bytes(), MAX_MAT_VALUES) if path.suffix.lower() == ".mat" else _load_npz(path)
    except InputError:
        raise
    except Exception as error:  # numpy and zipfile raise several kinds for a damaged file
        if path.suffix.lower() == ".mat" and isinstance(error, ValueError):
            raise InputError(path, str(error)) from error
        raise InputError(path, "is cut short, or is not a file of plain NumPy arrays") from error
    return {name.lower(): array for name, array in loaded.items() if isinstance(array, np.ndarray)}


def _load_npz(path: Path) -> Variables:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_ARRAY_BYTES:
            raise InputError(path, f"is over the limit of {MAX_ARRAY_BYTES:,} bytes when unpacked")
    variables = {}
    with np.load(path) as file:
        for name in file:
            with suppress(ValueError):  # a pickled object
                variables[name] = file[name]
    return variables


def _csi_names(variables: Variables) -> list[str]:
    """`csi`, `csi_1` and so on; else the only array that is complex, that has csi in its name, or that is large."""
    large = [name for name, array in variables.items() if array.dtype.kind in "cfiu" and array.ndim >= 2]
    ours = [name for name in large if re.fullmatch(r"csi(_[0-9]+)?", name)]
    if ours:
        return ours
    large = [name for name in large if variables[name].size >= LEAST_VALUES and variables[name].squeeze().ndim >= 2]
    complex_ones = [name for name in large if variables[name].dtype.kind == "c"]
    likeliest = complex_ones or [name for name in large if "csi" in name] or large
    if not likeliest:
        raise ValueError(f"has no plain array that could be CSI among {', '.join(variables) or 'its contents'}")
    if len(likeliest) > 1:
        raise ValueError(f"has several arrays that could be CSI, {', '.join(likeliest)}; save the complex one as csi")
    return likeliest


def _stream(variables: Variables, name: str, options: ReadOptions, notices: set[str]) -> CsiArrays:
    numbered = re.fullmatch(r"csi(_[0-9]+)", name)
    suffix = numbered[1] if numbered else ""
    # What describes csi_1 ends in _1, unless all streams share it.
    beside = variables | {key.removesuffix(suffix): array for key, array in variables.items() if key.endswith(suffix)}
    array = variables[name]
    if not array.size:
        raise ValueError(f"its array {name} is empty")
    values = arranged(array, options.axes or _text(beside.get("axes")))

    tones, bandwidth_hz = _first(beside, TONES), _number(beside.get("bandwidth_hz"))
    if tones is None:
        values, tones, bandwidth_hz = without_empty_bins(values, options.radio.tone_order, is_like_esp32(array))
    elif tones.shape == values.shape[-1:] and (np.diff(tones.astype(float)) < 0).any():
        values, tones = values[..., np.argsort(tones)], np.sort(tones)
    rssi = _first(beside, RSSI)
    return CsiArrays(
        values=values,
        stamps_ns=_stamps(beside, len(values), options.radio, notices),
        tones=tones,
        rssi_dbm=rssi if rssi is not None and len(rssi) == len(values) else np.nan,
        receiver=_text(beside.get("receiver")) or f"csi{suffix}",
        transmitter=_text(beside.get("transmitter")),
        centre_hz=_number(beside.get("centre_hz")) or options.radio.centre_hz,
        bandwidth_hz=bandwidth_hz,
        device_time_ns=beside["device_time_ns"].ravel() if "device_time_ns" in beside else 0,
        simulated=bool(_number(beside.get("simulated"))),
    )


def _stamps(beside: Variables, count: int, radio: Options, notices: set[str]) -> NDArray[np.int64]:
    """From the rate that the user gave, or else the file's times, its rate or its duration."""
    rate_hz = radio.packet_rate
    if not rate_hz:
        times, unit_ns = _with_unit(beside, TIMES, radio.time_unit)
        if times is not None and len(times) == count:
            return _as_nanoseconds(times, unit_ns or _likely_unit_ns(times))
        duration, unit_ns = _with_unit(beside, ("duration",), radio.time_unit)
        rate_hz = _number(_first(beside, RATES))
        if not rate_hz and _number(duration) > 0:
            rate_hz = count * 1e9 / (_number(duration) * (unit_ns or 10**9))
    if not 0 < rate_hz < np.inf:
        notices.add(NO_TIMES)
        return np.arange(count) * TICK_NS  # as in a table with no times: the values can be read, and are not fit to use
    return np.rint(np.arange(count) * 1e9 / rate_hz).astype(np.int64)


def _likely_unit_ns(times: NDArray) -> int:
    """The unit of a Unix time, or else the one that gives a usual packet rate."""
    with suppress(ValueError):
        return UNITS_NS[unix_unit(number(f"{times[0]:.0f}"))]
    step = (float(times[-1]) - float(times[0])) / max(len(times) - 1, 1)
    for unit_ns in UNITS_NS.values():
        if step != 1 and USUAL_STEPS_NS.start <= step * unit_ns < USUAL_STEPS_NS.stop:  # steps of 1 may count packets
            return unit_ns
    raise InputError("array", f"has times whose unit is not clear; {ADVICE['time_unit']}", "time_unit")


def _as_nanoseconds(times: NDArray, unit_ns: int) -> NDArray[np.int64]:
    if not np.isfinite(times).all() or abs(times.astype(float)).max() * unit_ns >= 2**63:
        raise ValueError("has times that are not numbers, or are too large for their unit")
    whole = np.floor(times) if times.dtype.kind == "f" else times
    return whole.astype(np.int64) * unit_ns + np.rint((times - whole).astype(float) * unit_ns).astype(np.int64)


def _with_unit(beside: Variables, names: tuple[str, ...], given_unit: str) -> tuple[NDArray | None, int]:
    """The first of those arrays, and its unit in nanoseconds: the user's, or its name's, or 0."""
    for unit in ("ns", "us", "ms", "s", ""):
        array = _first(beside, tuple(f"{name}_{unit}" if unit else name for name in names))
        if array is not None:
            return array, UNITS_NS.get(given_unit or unit, 0)
    return None, 0


def _first(beside: Variables, names: tuple[str, ...]) -> NDArray | None:
    for name in names:
        if name in beside and beside[name].dtype.kind in "fiu":
            return beside[name].ravel()
    return None


def _number(array: NDArray | None) -> float:
    return float(array.item()) if array is not None and array.size == 1 and array.dtype.kind in "fiub" else 0.0


def _text(array: NDArray | None) -> str:
    return str(array.item()) if array is not None and array.size == 1 and array.dtype.kind == "U" else ""
