"""Which subcarrier each column of an array is, where its file does not say."""

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.tones import HE80, HE160, VHT160, Tones, tone_array
from csi2pc_model.errors import InputError
from csi2pc_model.radios.formats import intel5300
from csi2pc_model.radios.formats.esp32_layouts import Mode, layouts
from csi2pc_model.radios.formats.nexmon_tones import PLANS, FrameTones, frames_by_tones
from csi2pc_model.radios.framing import Offsets
from csi2pc_model.radios.options import ADVICE
from csi2pc_model.radios.tables.complex_cells import WITHOUT_NULLS, bins_of, likelier_order

WIDE_PLANS = {512: VHT160, 1024: HE80, 2048: HE160}  # by the number of bins
QUIET = 0.1  # of the usual amplitude; a null bin holds only noise
SAMPLED_PACKETS = 200

Values = NDArray[np.complexfloating]  # (packet, receive, transmit, bin)


def without_empty_bins(values: Values, tone_order: str, like_esp32: bool) -> tuple[Values, Tones, float]:
    """The columns that are tones, in ascending order; their indices; and the bandwidth, or 0 if that is not clear."""
    count = values.shape[-1]
    if count in WITHOUT_NULLS:
        return values, *WITHOUT_NULLS[count]
    if count == 30:
        return values, intel5300.TONES[20e6], 0.0

    sample = np.nan_to_num(values[:: max(len(values) // SAMPLED_PACKETS, 1)]).astype(np.complex64)
    sample = sample.reshape(len(sample), -1, count)  # (packet, chain, bin)
    amplitudes = abs(sample).mean(axis=(0, 1))
    found = _esp32_bins(amplitudes, tone_order) if like_esp32 else None
    bins, (tones, bandwidth_hz) = found or _plain_bins(sample, tone_order)
    used = amplitudes[bins] > 0
    return values[..., bins[used]], tones[used], bandwidth_hz


def _esp32_bins(amplitudes: NDArray[np.floating], tone_order: str) -> tuple[Offsets, FrameTones] | None:
    """An ESP32's row can hold several training fields. The layout whose null bins are quiet is the right one."""
    quiet = amplitudes <= QUIET * np.median(amplitudes)
    for layout in layouts(Mode(len(amplitudes), tone_order)):
        bins = layout.places[0, 0, ::2] // 2
        if len(layout.nulls) and quiet[layout.nulls].mean() > 0.8 and quiet[bins].mean() < 0.1:
            return bins, FrameTones(layout.tones, layout.bandwidth_hz)
    return None


def _plain_bins(sample: NDArray[np.complex64], tone_order: str) -> tuple[Offsets, FrameTones]:
    """The bins of one FFT, or any other number of columns, which are taken to be centred."""
    count = sample.shape[-1]
    if count not in PLANS and count not in WIDE_PLANS:
        return np.arange(count), FrameTones(tone_array(np.arange(count) - count // 2), 0.0)
    order = tone_order
    if not order and count in PLANS:
        order = likelier_order(sample.reshape(-1, count))
    if not order:
        cause = f"has {count} bins whose guard band does not show their order"
        raise InputError("array", f"{cause}; {ADVICE['tone_order']}", "tone_order")
    if count in WIDE_PLANS:
        return bins_of(WIDE_PLANS[count].tones, count, order), FrameTones(WIDE_PLANS[count].tones, 0.0)

    def values_at(packets: Offsets, tones: Tones) -> NDArray[np.complex64]:
        return sample[packets].take(bins_of(tones, count, order), axis=-1)

    # An array is one stream, so it gets the tones that most of its packets fill.
    _, usual = max(frames_by_tones(values_at, np.arange(len(sample)), count), key=lambda kind: len(kind[0]))
    return bins_of(usual.tones, count, order), usual
