"""The serial output of ESP32-CSI-Tool and esp-csi."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.tones import channel_hz
from csi2pc_model.radios import columns
from csi2pc_model.radios.columns import Batch
from csi2pc_model.radios.formats.esp32_layouts import Layout, Mode, layouts
from csi2pc_model.radios.formats.esp32_lines import CUT, Lines
from csi2pc_model.radios.formats.integers import integers
from csi2pc_model.radios.framing import Offsets
from csi2pc_model.radios.options import ADVICE, Options

LEGACY_VALUES = 128  # a build for the legacy field alone prints this many, whatever `len` says
TWELVE_BIT_BYTES = 106
CENTRE_SHIFT_HZ = {1: 10e6, 2: -10e6}  # of a 40 MHz frame, by its secondary channel
MAX_REASONS = 16
NO_LAYOUT = "line that fits no known ESP32 layout"
MISCOUNTED = "line with more or fewer values than its len column says"


def twelve_bit(rows: NDArray[np.int16]) -> NDArray[np.bool_]:
    """Which of these 106-byte rows are a C5's legacy field, printed as bytes though its numbers have 12 bits."""
    high = rows[:, 1::2]
    return np.asarray((high >> 4 == 0).all(axis=1) & (high == 0).any(axis=1) & (high == 15).any(axis=1))


class Esp32:
    def __init__(self, options: Options, skipped: Counter[str]) -> None:
        self.lines = Lines(skipped)
        self.tone_order = options.tone_order
        self.skipped = skipped

    def read(self, chunk: bytes, quiet: bool, ended: bool) -> Iterator[Batch]:
        if not (lines := self.lines.read(chunk, ended)):
            return
        line_settings, rssi, times, texts = zip(*lines, strict=True)
        distinct = list(dict.fromkeys(line_settings))
        kind_of = {settings: kind for kind, settings in enumerate(distinct)}
        kinds = np.array([kind_of[settings] for settings in line_settings])
        numbers, counts, well_formed = integers(texts)
        starts = numbers.itemsize * (counts.cumsum() - counts)
        data, rssi_dbm = numbers.tobytes(), np.array(rssi)
        times_ns = np.array(times) % 2**32 * 1000  # some firmware prints its counter with a sign
        for (count, kind), alike in columns.groups(np.where(well_formed, counts, 0), kinds):
            transmitter, size, channel, width, secondary, first_word = distinct[kind]
            if not count or count % 2 or not (size in (None, count) or count == LEGACY_VALUES < size):
                self.skipped[MISCOUNTED if count else CUT] += len(alike)
                continue
            rows = columns.gather(data, starts[alike], (np.int16, count))
            # ESP32-CSI-Tool does not say whether the first word is invalid, and on the original ESP32 it always is.
            mode = Mode(count // 2, width, secondary or 0, first_word != 0)
            for among, layout, values in self.arrange(rows, mode):
                order = alike[among]
                centre_hz = channel_hz(channel or 0)
                if centre_hz and layout.bandwidth_hz == 40e6:
                    centre_hz += CENTRE_SHIFT_HZ.get(mode.secondary, 0)
                yield Batch(
                    order,
                    values,
                    layout.tones,
                    centre_hz,
                    layout.bandwidth_hz,
                    np.full(len(order), transmitter, object),
                    rssi_dbm[order],
                    times_ns[order],
                )

    def arrange(self, rows: NDArray[np.int16], mode: Mode) -> Iterator[tuple[Offsets, Layout, columns.Values]]:
        """Each row takes the first layout whose null bins it leaves empty."""
        left = np.ones(len(rows), bool)
        if rows.shape[1] == TWELVE_BIT_BYTES and (packed := twelve_bit(rows)).any():
            numbers = (rows[packed, 1:-2:2] << 12 >> 4) | (rows[packed, :-2:2] & 0xFF)
            for among, layout, values in self.arrange(numbers, mode._replace(bins=numbers.shape[1] // 2)):
                yield np.flatnonzero(packed)[among], layout, values
            left = ~packed
        pairs = rows.view(np.int32)
        candidates = layouts(mode, self.tone_order)
        # Where the chip's manual or the user gives the order, it holds even if the nulls are not empty.
        trusted = candidates[-1:] if self.tone_order else candidates[:1] if mode.width is not None else []
        for index, layout in enumerate(candidates + trusted):
            fits = left & ~pairs.take(layout.nulls, axis=1).any(axis=1) if index < len(candidates) else left
            if fits.any():
                yield (
                    np.flatnonzero(fits),
                    layout,
                    columns.as_complex((rows if fits.all() else rows[fits]).take(layout.places, axis=1)),
                )
                left = left & ~fits
            if not left.any():
                return
        for row in pairs[left]:
            reason = unknown(row, bool(candidates))
            self.skipped[reason if reason in self.skipped or len(self.skipped) < MAX_REASONS else NO_LAYOUT] += 1


def unknown(pairs: NDArray[np.int32], size_known: bool) -> str:
    if not size_known:
        return f"line of {2 * len(pairs)} values, which is no known ESP32 layout"
    nulls = np.flatnonzero(pairs == 0).tolist()
    pattern = "null bins " + ", ".join(map(str, nulls[:16])) if nulls else "no null bins"
    if len(nulls) > 16:
        pattern += " and more"
    return f"line of {2 * len(pairs)} values with {pattern}, which fits no known layout; {ADVICE['tone_order']}"
