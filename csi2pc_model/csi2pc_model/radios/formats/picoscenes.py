"""PicoScenes .csi files: each record is a row of named, versioned segments, and then the received frame."""

import math
import struct
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import MAX_CHAINS, MAX_TONES
from csi2pc_model.csi.tones import Tones, tone_array
from csi2pc_model.radios import columns
from csi2pc_model.radios.columns import Batch, Values, fields, gather
from csi2pc_model.radios.formats import atheros, intel5300, intel_ax
from csi2pc_model.radios.framing import Framer, Framing, Offsets
from csi2pc_model.radios.options import Options

MAGIC = b"\x15\x03\x15\x20"
MAX_RECORD = 16 << 20
QCA9300, IWL5300, AX200, AX210, USRP = 0x9300, 0x5300, 0x2000, 0x2100, 0x1234
HIGH_EFFICIENCY = 3
RECORD = fields(size=("<u4", 0), version=("<u2", 8), segments=("u1", 10))
SEGMENT = fields(size=("<u4", 0), name_size=("u1", 4), name=("<u8", 5))
NAMES = (b"RxSBasic", b"MVMExtra", b"CSI")
BASIC = {
    1: fields(time=("<u8", 2), noise=("i1", 21), rssi=("i1", 22)),
    2: fields(time=("<u8", 2), noise=("i1", 23), rssi=("i1", 24)),
    3: fields(time=("<u8", 2), rssi=("i1", 28)),
    4: fields(time=("<u8", 2), wall=("<i8", 10), rssi=("i1", 36)),
    5: fields(time=("<u8", 2), wall=("<i8", 10), rssi=("i1", 38)),
    6: fields(time=("<u8", 2), wall=("<i8", 10), rssi=("<f4", 41)),
}
# The fields of Shape, by the CSI segment's version. The first version has no tone offset.
SHAPES = {
    1: struct.Struct("<HbHQ12xHBBxB0sI"),
    2: struct.Struct("<HbHQ12xHBBxBhI"),
    3: struct.Struct("<HbHQ12xHBB3xBhI"),
    4: struct.Struct("<HxbHQ12xHBB3xBhI"),
    **dict.fromkeys((5, 6, 7), struct.Struct("<HxbHQ21xHBB3xBhI")),
}
MATRIX_SIZE_TYPES = {b"BBv1": "I", b"BBv2": "Q"}
MATRIX_VALUE_TYPES = {b"CD\x40": "<c16", b"CF\x20": "<c8"}
BROKEN = "segments that do not fit their record"


class Shape(NamedTuple):
    device: int
    modulation: int
    megahertz: int
    carrier_hz: int
    tones: int
    transmit: int
    receive: int
    antennas: int
    tone_offset: int
    size: int


class Segments(NamedTuple):
    """One kind of segment in each record. The version is 0 where a record has none."""

    version: Offsets
    start: Offsets
    size: Offsets


class UnreadableError(Exception):
    """The reason for skipping some records."""


def record_size(size: int, magic: bytes, version: int) -> int:
    return 4 + size if magic == MAGIC and version in (1, 2) and 9 <= size <= MAX_RECORD else 0


def walk(data: bytes, starts: Offsets) -> tuple[list[Segments], Offsets, Offsets]:
    """Step through the segments of all the records together.

    Gives the segments in NAMES, and the start and size of each record's frame. That size is -1 in a broken record.
    """
    record = gather(data, starts, RECORD)
    newer = record["version"] > 1  # these count their frames, and give each one's size
    at = starts + np.where(newer, 13, 11)
    ends = starts + 4 + record["size"]
    found = [Segments(*np.zeros((3, len(starts)), np.int64)) for _ in NAMES]
    for index in range(record["segments"].max(initial=0)):
        inside = (index < record["segments"]) & (at <= ends)
        if not inside.any():
            break
        segment = gather(data, at, SEGMENT)
        body = at + 7 + segment["name_size"]
        end = at + 4 + segment["size"]
        for name, segments in zip(NAMES, found, strict=True):
            first_letters = segment["name"] & np.uint64(256 ** len(name) - 1)
            named = inside & (first_letters == int.from_bytes(name, "little"))
            named &= segment["name_size"] <= len(name) + 1  # newer names end with a NUL
            if named.any():
                np.copyto(segments.version, gather(data, body - 2, "<u2"), where=named)
                np.copyto(segments.start, body, where=named)
                np.copyto(segments.size, end - body, where=named)
        at = np.where(inside, end, at)
    frame_sizes = np.where(newer, np.minimum(gather(data, at, "<u4"), ends - at - 4), ends - at)
    return found, np.where(newer, at + 4, at), np.where(at <= ends, np.maximum(frame_sizes, 0), -1)


def bytes_after_csi(shape: Shape, version: int) -> int:
    """From version 7, a software radio's tones follow its CSI and are not counted in that size."""
    return 2 * shape.tones if shape.device == USRP and version >= 7 else 0


def sdr_values(data: bytes, start: int, shape: Shape, version: int) -> tuple[Values, Tones]:
    """A software radio's CSI is a self-describing matrix, with its tones before it or, from version 7, after."""
    body = data[start : start + shape.size + bytes_after_csi(shape, version)]
    if version >= 7:
        matrix, listed = body[: shape.size], body[shape.size :]
    else:
        listed, matrix = body[: 2 * shape.tones], body[2 * shape.tones :]
    try:
        rank = matrix[4]
        header = struct.Struct(f"<5x{rank}{MATRIX_SIZE_TYPES[matrix[:4]]}3sc")
        *sizes, kind, major = header.unpack_from(matrix)
        flat = np.frombuffer(matrix, MATRIX_VALUE_TYPES[kind], offset=header.size)
        if math.prod(sizes) != len(flat):
            raise UnreadableError(columns.WRONG_SIZE)
        tone_count, transmit, receive = [*sizes, 1, 1, 1][:3]  # trailing axes of 1 may be left out
        estimates = flat.reshape(tone_count, transmit, receive, -1, order="C" if major == b"R" else "F")
        values = estimates[..., 0].T
        tones = np.frombuffer(listed, "<i2", values.shape[-1])
    except (LookupError, ValueError, struct.error) as error:
        raise UnreadableError(columns.WRONG_SIZE) from error
    if values.size > MAX_CHAINS * len(tones) or len(tones) > MAX_TONES or (tones[1:] <= tones[:-1]).any():
        raise UnreadableError(columns.WRONG_SIZE)
    with np.errstate(all="ignore"):
        return values.astype(np.complex64, order="C")[None], tone_array(tones)


def card_values(data: bytes, starts: Offsets, shape: Shape) -> tuple[Values, Tones]:
    """A card's CSI is as its firmware gave it. Extra sounding streams count as transmit antennas."""
    receive, size = shape.receive, shape.size
    if shape.device == QCA9300:
        stream_bytes = atheros.csi_bytes(receive, 1, shape.tones)
        transmit = size // stream_bytes if stream_bytes else 0
        if atheros.csi_bytes(receive, transmit, shape.tones):
            return atheros.unpack(data, starts, receive, transmit, shape.tones), atheros.PLANS[shape.tones].tones
    elif shape.device == IWL5300:
        transmit = (size - 12) // (60 * receive) if receive else 0
        tones = intel5300.TONES.get(shape.megahertz * 1e6)
        if intel5300.csi_bytes(receive, transmit) and tones is not None:
            return intel5300.unpack(data, starts, receive, transmit, shape.antennas), tones
    elif shape.device not in (AX200, AX210):
        raise UnreadableError("CSI from a device other than a QCA9300, Intel 5300, AX200, AX210 or USRP")
    elif receive * shape.transmit <= MAX_CHAINS and size == 4 * receive * shape.transmit * shape.tones:
        layout = intel_ax.layout(shape.tones, shape.modulation >= HIGH_EFFICIENCY)
        if not layout:
            raise UnreadableError(intel_ax.unknown_layout(shape.tones))
        return intel_ax.unpack(data, starts, receive, shape.transmit, layout, real_first=False), layout.tones
    raise UnreadableError(columns.WRONG_SIZE)


class PicoScenes:
    framing = Framing("<I4sH", record_size, MAGIC, mark_at=4)

    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.framer = Framer(self.framing, skipped)
        self.skipped = skipped

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Iterator[Batch]:
        data, starts = self.framer.split(chunk, quiet, ended)
        if not len(starts):
            return
        (basic, extra, csi), frames, frame_sizes = walk(data, starts)
        for kind, alike in columns.groups(frame_sizes >= 0, basic.version, basic.size, csi.version, csi.size):
            if reason := self.fault(*kind):
                self.skipped[reason] += len(alike)
                continue
            _, basic_version, _, version, size = kind
            header = SHAPES[version]
            for (described,), among in columns.groups(gather(data, csi.start[alike], f"V{header.size}")):
                shape, order = Shape(*header.unpack(described)), alike[among]
                bodies = csi.start + header.size
                for part, values, tones in self.values(data, bodies, order, shape, version, size - header.size):
                    status = gather(data, basic.start[part], BASIC[basic_version])
                    yield Batch(
                        part,
                        values,
                        tones,
                        float(shape.carrier_hz),
                        shape.megahertz * 1e6,
                        columns.frame_senders(data, frames[part], frame_sizes[part]),
                        status["rssi"] + status["noise"].astype(float) if basic_version < 3 else status["rssi"],
                        self.times_ns(data, status, extra, part, shape),
                        wall_ns=int(status["wall"][0]) if basic_version >= 4 else 0,
                    )

    @staticmethod
    def fault(whole: bool, basic_version: int, basic_size: int, version: int, size: int) -> str:
        if not whole:
            return BROKEN
        if not version:
            return columns.NO_CSI
        if basic_version not in BASIC or version not in SHAPES:
            return "segments newer than RxSBasic 6 and CSI 7, or missing"
        return BROKEN if basic_size < BASIC[basic_version].itemsize or size < SHAPES[version].size else ""

    def values(
        self, data: bytes, starts: Offsets, order: Offsets, shape: Shape, version: int, room: int
    ) -> Iterator[tuple[Offsets, Values, Tones]]:
        """A card's records are decoded together. A software radio's each describe themselves, so go one by one."""
        parts = np.split(order, len(order)) if shape.device == USRP else [order]
        for part in parts:
            try:
                if not 0 < shape.size <= room - bytes_after_csi(shape, version):
                    raise UnreadableError(columns.WRONG_SIZE if shape.size else columns.NO_CSI)
                if shape.device == USRP:
                    yield part, *sdr_values(data, int(starts[part[0]]), shape, version)
                    continue
                values, tones = card_values(data, starts[part], shape)
                offset = shape.tone_offset or 0
                if abs(offset) > MAX_TONES:
                    raise UnreadableError(BROKEN)
                yield part, values, tone_array(tones + offset) if offset else tones
            except UnreadableError as error:
                self.skipped[str(error)] += len(part)

    @staticmethod
    def times_ns(data: bytes, status: NDArray[np.void], extra: Segments, order: Offsets, shape: Shape) -> Offsets:
        """An AX200's firmware header has a time, and so has the record. Some versions leave either one at zero."""
        if shape.device == USRP:
            return status["time"].astype(np.int64) & (2**62 - 1)
        firmware = gather(data, extra.start[order] + 2, intel_ax.HEADER)["time"]
        has_firmware_time = (extra.size[order] >= 2 + intel_ax.HEADER_BYTES) & (firmware > 0)
        return columns.nanoseconds(np.where(has_firmware_time, firmware, status["time"]))
