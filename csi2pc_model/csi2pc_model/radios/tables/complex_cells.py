"""Rows of complex numbers, one for each bin or tone, as people save them from Nexmon's and other parsers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from csi2pc_model.csi.tones import HT20, HT40, LEGACY, VHT80, Tones, tone_array
from csi2pc_model.radios.columns import Values, groups
from csi2pc_model.radios.formats.nexmon_tones import PLANS, FrameTones, frames_by_tones
from csi2pc_model.radios.framing import Offsets
from csi2pc_model.radios.options import ADVICE
from csi2pc_model.radios.tables.inference import SAMPLE_ROWS
from csi2pc_model.radios.tables.records import CUT

SEPARATORS = re.compile(r"""[\s,;|"'()\[\]]+""")
CLEARLY_ROUGHER = 1.1
UNKNOWN_ORDER = f"row of complex values whose null bins show neither order; {ADVICE['tone_order']}"
# Rows with no null bins, by their length.
WITHOUT_NULLS = {len(plan.tones): FrameTones(plan.tones, plan.bandwidth_hz) for plan in (LEGACY, HT20, HT40, VHT80)}
for _plan in (HT40, VHT80):
    _data_tones = tone_array(np.setdiff1d(_plan.tones, _plan.pilots))
    WITHOUT_NULLS[len(_data_tones)] = FrameTones(_data_tones, _plan.bandwidth_hz)


def complex_numbers(text: str) -> list[complex]:
    """As Python or MATLAB writes them. Empty if any is damaged."""
    text = text.replace("i", "j").replace(" + ", "+").replace(" - ", "-")
    try:
        return [complex(cell) for cell in SEPARATORS.split(text) if cell]
    except ValueError:
        return []


def bins_of(tones: Tones, bins: int, order: str) -> Offsets:
    return tones.astype(np.int64) + bins // 2 if order == "centred" else tones.astype(np.int64) % bins


def likelier_order(rows: Values) -> str:
    """Null bins hold zeros or junk. So the wrong order, which takes them for tones, gives the rougher amplitudes."""
    bins = rows.shape[1]
    tones = PLANS[bins].tones
    inner_tones = tones[(abs(tones) > 2) & (abs(tones) < tones[-1] - 1)]
    amplitudes = np.nan_to_num(abs(rows), posinf=0)
    levels = np.log(amplitudes + 0.01 * np.median(amplitudes) + 1e-30).mean(axis=0)
    centred, fft = (abs(np.diff(levels[bins_of(inner_tones, bins, order)])).sum() for order in ("centred", "fft"))
    if fft > CLEARLY_ROUGHER * centred:
        return "centred"
    return "fft" if centred > CLEARLY_ROUGHER * fft else ""


class ComplexCells:
    def __init__(self, tone_order: str, skipped: Counter[str]) -> None:
        self.tone_order = tone_order
        self.skipped = skipped
        self.orders: dict[int, str] = {}  # by the number of bins, settled by the first rows

    def read(self, texts: Sequence[str]) -> Iterator[tuple[Offsets, FrameTones, Values]]:
        """Which of `texts` have each set of tones, and their values as (row, 1, 1, tone)."""
        numbers = [complex_numbers(text) for text in texts]
        for (count,), alike in groups(np.array(list(map(len, numbers)))):
            with np.errstate(over="ignore"):
                rows = np.array([numbers[index] for index in alike], np.complex64)
            if count in WITHOUT_NULLS:
                yield alike, WITHOUT_NULLS[count], rows[:, None, None]
            elif count in PLANS:
                for among, tones, values in self._without_null_bins(rows):
                    yield alike[among], tones, values
            elif count:
                self.skipped["row of complex values whose number fits no 802.11 channel"] += len(alike)
            else:
                self.skipped[CUT] += len(alike)

    def _without_null_bins(self, rows: Values) -> Iterator[tuple[Offsets, FrameTones, Values]]:
        bins = rows.shape[1]
        if bins not in self.orders:
            self.orders[bins] = self.tone_order or likelier_order(rows[:SAMPLE_ROWS])
        order = self.orders[bins]
        if not order:
            self.skipped[UNKNOWN_ORDER] += len(rows)
            return

        def values_at(frames: Offsets, tones: Tones) -> Values:
            return rows[frames].take(bins_of(tones, bins, order), axis=1)[:, None]

        for among, tones in frames_by_tones(values_at, np.arange(len(rows)), bins):
            yield among, tones, values_at(among, tones.tones)[:, None]
