"""The reader of text logs and tables. Whole numbers are an ESP32's pairs, and complex ones are any radio's values."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.packet import DEFAULT_RECEIVER
from csi2pc_model.csi.tones import Tones, channel_hz
from csi2pc_model.radios import columns
from csi2pc_model.radios.clock import SECOND
from csi2pc_model.radios.columns import Batch, Values
from csi2pc_model.radios.formats import esp32
from csi2pc_model.radios.formats.esp32_layouts import Mode
from csi2pc_model.radios.formats.text_lines import TextLines
from csi2pc_model.radios.framing import Offsets
from csi2pc_model.radios.options import Options
from csi2pc_model.radios.tables.columns import RadioSettings
from csi2pc_model.radios.tables.complex_cells import ComplexCells
from csi2pc_model.radios.tables.integers import integers
from csi2pc_model.radios.tables.records import CUT, Records

LEGACY_VALUES = 128  # a build for the legacy field alone prints this many, whatever `len` says
CENTRE_SHIFT_HZ = {1: 10e6, 2: -10e6}  # of a 40 MHz frame, by its secondary channel
MISCOUNTED = "line with more or fewer values than its len column says"
FRACTIONS = "line of fractions, such as amplitudes with phases or scaled values, and not a radio's raw whole numbers"
UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")
FIRMWARE_EVIDENCE = re.compile(rb"CSI_DATA[\"', ;\t|]|local_timesta")
TABLE_EVIDENCE = re.compile(rb'(?<![0-9.])(?:[0-9][-+0-9.eij]{0,60}+[ ,;\t|"()+-]{1,9}+){47}|[,"][0-9A-Za-z+/]{128}')


class Decoded(NamedTuple):
    """Rows with the same settings and tones."""

    order: Offsets
    values: Values
    tones: Tones
    bandwidth_hz: float


def search_text(pattern: re.Pattern[bytes], data: bytes) -> int | None:
    """Where the first match ends."""
    is_utf_16 = data.startswith(UTF_16_MARKS) or not any(data[1:64:2]) or not any(data[0:64:2])
    match = pattern.search(data.replace(b"\0", b"") if is_utf_16 else data)
    return match.end() if match else None


def firmware_evidence(data: bytes) -> int | None:
    return search_text(FIRMWARE_EVIDENCE, data)


def table_evidence(data: bytes) -> int | None:
    return search_text(TABLE_EVIDENCE, data)


def why_unreadable(text: str, otherwise: str) -> str:
    """Says so if a row that is not pairs of whole numbers holds amplitudes, phases or the like."""
    with suppress(ValueError):
        numbers = np.array(re.split("[,; ]+", text.strip(",; ")), float)
        if reason := esp32.not_pairs(numbers):
            return reason
        if (numbers != np.round(numbers)).mean() > 0.25:
            return FRACTIONS
    return otherwise


class TableReader:
    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.options = options
        self.skipped = skipped
        self.lines = TextLines(skipped)
        self.records = Records(options, skipped)
        self.complex_cells = ComplexCells(options.tone_order, skipped)
        self.count = 0  # of the records so far

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Iterator[Batch]:
        records = self.records.read(self.lines.read(chunk, ended), ended)
        if not records:
            return
        row_settings, rssi, times, texts = zip(*records, strict=True)
        kind_of: dict[RadioSettings, int] = {}
        kinds = np.array([kind_of.setdefault(settings, len(kind_of)) for settings in row_settings])
        distinct = list(kind_of)
        rssi_dbm, times_ns = np.array(rssi), np.array(times)
        first_wall_ns = times[0] + self.records.host_offset_ns
        if self.options.packet_rate:
            times_ns = ((self.count + np.arange(len(records))) * (SECOND / self.options.packet_rate)).astype(np.int64)
        self.count += len(records)
        inferred = self.records.inferred
        by_device = inferred.by_device if inferred else not self.options.packet_rate
        is_complex = bool(inferred and inferred.shape.is_complex)
        decoded = self._complex_rows(texts, kinds) if is_complex else self._esp32_rows(texts, kinds, distinct)
        for order, values, tones, bandwidth_hz in decoded:
            settings = row_settings[order[0]]
            centre_hz = channel_hz(settings.channel or 0)
            if centre_hz and bandwidth_hz == 40e6:
                centre_hz += CENTRE_SHIFT_HZ.get(settings.secondary, 0)
            yield Batch(
                order,
                values,
                tones,
                centre_hz,
                bandwidth_hz,
                np.full(len(order), settings.transmitter, object),
                rssi_dbm[order],
                times_ns[order],
                by_device,
                wall_ns=first_wall_ns + int(times_ns[order[0]] - times_ns[0]),
                receiver=settings.receiver or DEFAULT_RECEIVER,
                tool="table" if is_complex else "esp32",
                notices=tuple(self.records.notices),
            )

    def _complex_rows(self, texts: Sequence[str], kinds: Offsets) -> Iterator[Decoded]:
        for alike, (tones, bandwidth_hz), values in self.complex_cells.read(texts):
            for _, among in columns.groups(kinds[alike]):
                yield Decoded(alike[among], values[among], tones, bandwidth_hz)

    def _esp32_rows(self, texts: Sequence[str], kinds: Offsets, distinct: list[RadioSettings]) -> Iterator[Decoded]:
        numbers, counts, well_formed = integers(texts)
        starts = numbers.itemsize * (counts.cumsum() - counts)
        data = numbers.tobytes()
        for (count, kind), alike in columns.groups(np.where(well_formed, counts, 0), kinds):
            settings = distinct[kind]
            agrees = settings.size is None or count == settings.size or count == LEGACY_VALUES < settings.size
            if not count or count % 2 or not agrees:
                damage = CUT if not count or agrees else MISCOUNTED
                self.skipped.update(why_unreadable(texts[index], damage) for index in alike)
                continue
            rows = columns.gather(data, starts[alike], (np.int16, count))
            mode = Mode(count // 2, self.options.tone_order, settings.width, settings.secondary, settings.first_word)
            for among, layout, values in esp32.arrange(rows, mode, self.skipped):
                yield Decoded(alike[among], values, layout.tones, layout.bandwidth_hz)
