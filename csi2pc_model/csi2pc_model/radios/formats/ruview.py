"""RuView's ESP32 nodes: their UDP datagrams, and its recordings of those as JSON lines. Each node is a receiver."""

import json
import math
import re
import struct
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from csi2pc_model.radios import columns
from csi2pc_model.radios.columns import Batch, gather
from csi2pc_model.radios.formats.esp32 import AMPLITUDES, arrange
from csi2pc_model.radios.formats.esp32_layouts import Mode
from csi2pc_model.radios.formats.pcap import Datagrams
from csi2pc_model.radios.formats.text_lines import BYTE_ORDER_MARKS, TextLines
from csi2pc_model.radios.framing import Offsets
from csi2pc_model.radios.options import Options
from csi2pc_model.radios.times import date_ns

CSI_MAGIC = 0xC5110001
MAGIC_HIGH = CSI_MAGIC >> 16  # the nodes' other datagrams, such as their vital signs, share it
HEADER_BYTES = 20
HEADER = columns.fields(
    magic=("<u4", 0), node=("u1", 4), antennas=("u1", 5), bins=("<u2", 6), megahertz=("<u4", 8), rssi=("i1", 16)
)
HEADER_END = struct.Struct("<I4xb3x")  # from the frequency on
EVIDENCE = re.compile(rb'"raw_csi"|"iq_hex"')
GARBLED = "line that is not a whole RuView record"


class Frame(NamedTuple):
    node: int
    megahertz: int
    rssi_dbm: float
    time_ns: int
    numbers: bytes


class Frames(NamedTuple):
    """The same as columns, with the numbers at `starts` in `data`."""

    data: bytes
    starts: Offsets
    bins: Offsets
    nodes: Offsets
    megahertz: Offsets
    rssi_dbm: Offsets
    times_ns: Offsets


def evidence(data: bytes) -> int | None:
    match = EVIDENCE.search(data)
    return match.end() if match else None


def batches(frames: Frames, tone_order: str, skipped: Counter[str]) -> Iterator[Batch]:
    for (bins, node, megahertz), alike in columns.groups(frames.bins, frames.nodes, frames.megahertz):
        rows = gather(frames.data, frames.starts[alike], (np.int8, 2 * bins)).astype(np.int16)
        for among, layout, values in arrange(rows, Mode(bins, tone_order), skipped):
            order = alike[among]
            yield Batch(
                order,
                values,
                layout.tones,
                megahertz * 1e6,
                layout.bandwidth_hz,
                np.full(len(order), "", object),
                frames.rssi_dbm[order],
                frames.times_ns[order],
                by_device=False,
                receiver=f"node{node}",
                tool="ruview",
            )


class RuViewDatagrams:
    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.tone_order = options.tone_order
        self.skipped = skipped

    def read(self, datagrams: Datagrams) -> Iterator[Batch]:
        headers = gather(datagrams.data, datagrams.starts, HEADER)
        bins = headers["bins"].astype(np.int64)
        is_csi = headers["magic"] == CSI_MAGIC
        whole = is_csi & (headers["antennas"] == 1) & (bins > 0) & (datagrams.sizes == HEADER_BYTES + 2 * bins)
        self.skipped += Counter({columns.WRONG_SIZE: int((is_csi & ~whole).sum())})
        data, starts, _, times_ns = datagrams.only(whole)
        nodes, megahertz, rssi_dbm = (headers[name][whole] for name in ("node", "megahertz", "rssi"))
        frames = Frames(data, starts + HEADER_BYTES, bins[whole], nodes, megahertz, rssi_dbm, times_ns)
        return batches(frames, self.tone_order, self.skipped)


def recorded_frame(record: dict[str, Any]) -> Frame | None:
    """None for another kind of datagram, which one of RuView's recorders also saves as CSI."""
    numbers = bytes.fromhex(record["iq_hex"])
    megahertz, rssi = 0, float(record.get("rssi", math.nan))
    if "ts_ns" in record:
        # scripts/record-csi-udp.py takes the header to be 8 bytes long. So its values begin with the header's end,
        # and its RSSI and channel are the two bytes of the number of bins.
        time_ns = int(record["ts_ns"])
        bins = int(rssi) % 256 + 256 * record["channel"]
        if len(numbers) != HEADER_END.size + 2 * bins:
            return None
        megahertz, rssi = HEADER_END.unpack_from(numbers)
        numbers = numbers[HEADER_END.size :]
    elif isinstance(record["timestamp"], str):
        time_ns = date_ns(record["timestamp"])
    else:
        time_ns = round(record["timestamp"] * 1e6) * 1000
    if not numbers or len(numbers) % 2 or not 0 <= time_ns < 2**62 or not 0 <= record["node_id"] < 256:
        raise ValueError(record)
    # Another recorder saves the number of antennas as the RSSI.
    return Frame(int(record["node_id"]), megahertz, rssi if rssi < 0 else math.nan, time_ns, numbers)


class RuViewRecording:
    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.lines = TextLines(skipped)
        self.tone_order = options.tone_order
        self.skipped = skipped

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Iterator[Batch]:
        frames = [frame for line in self.lines.read(chunk, ended) if (frame := self._parse(line))]
        if not frames:
            return iter(())
        nodes, megahertz, rssi_dbm, times_ns, numbers = zip(*frames, strict=True)
        sizes = np.array(list(map(len, numbers)))
        per_frame = map(np.array, (nodes, megahertz, rssi_dbm, times_ns))
        as_columns = Frames(b"".join(numbers), sizes.cumsum() - sizes, sizes // 2, *per_frame)
        return batches(as_columns, self.tone_order, self.skipped)

    def _parse(self, line: str) -> Frame | None:
        if line.isspace():
            return None
        try:
            record = json.loads(line.lstrip(BYTE_ORDER_MARKS))
            if "iq_hex" in record:
                return recorded_frame(record)
            if record.get("type") == "raw_csi":
                self.skipped[AMPLITUDES] += 1
        except (ValueError, KeyError, AttributeError, TypeError, OverflowError, RecursionError):
            self.skipped[GARBLED] += 1
        return None
