"""The CSI of Intel's AX200 and AX210, which FeitCSI and PicoScenes both pass on as the firmware gives it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi import tones
from csi2pc_model.radios.columns import Values, as_complex, fields, gather
from csi2pc_model.radios.framing import Offsets

HEADER_BYTES = 272
HEADER = fields(wall_us=("<u8", 12), loss_db=("2<u4", 60), time=("<u4", 88), rate=("<u4", 92))
OLDER_PLANS = (tones.LEGACY, tones.HT20, tones.HT40, tones.VHT80, tones.VHT160)
HIGH_EFFICIENCY_PLANS = (tones.HE20, tones.HE40, tones.HE80, tones.HE160)


class Layout(NamedTuple):
    bins: int
    places: Offsets  # the bin of each tone
    tones: tones.Tones
    bandwidth_hz: float


@lru_cache(64)
def layout(count: int, high_efficiency: bool) -> Layout | None:
    """Pilots are left out, since the firmware reports them as zero or not at all."""
    for plan in HIGH_EFFICIENCY_PLANS if high_efficiency else OLDER_PLANS:
        places = np.flatnonzero(~np.isin(plan.tones, plan.pilots))
        kept = tones.tone_array(plan.tones[places])
        half = len(plan.tones) // 2
        padding = 2 ** half.bit_length() - half  # some firmware pads the lower half of 160 MHz to a power of two
        if count == len(plan.tones):
            return Layout(count, places, kept, plan.bandwidth_hz)
        if count == len(places):
            return Layout(count, np.arange(count), kept, plan.bandwidth_hz)
        if count == len(plan.tones) + padding and plan.bandwidth_hz == 160e6:
            return Layout(count, np.where(places < half, places, places + padding), kept, plan.bandwidth_hz)
    return None


def unknown_layout(count: int) -> str:
    return f"{count} tones, which fit no 802.11a/n/ac/ax layout"


def unpack(data: bytes, starts: Offsets, receive: int, transmit: int, layout: Layout, real_first: bool) -> Values:
    words = gather(data, starts, ("<u4", (receive, transmit, layout.bins))).take(layout.places, axis=-1)
    if not real_first:
        words = (words << 16) | (words >> 16)
    return as_complex(words.view("<i2"))
