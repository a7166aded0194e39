"""Which subcarrier each column of an array is, where its file does not say."""

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.tones import HE20, HE80, HE160, HT20, HT40, LEGACY, VHT80, VHT160, Tones, tone_array
from csi2pc_model.errors import InputError
from csi2pc_model.radios.formats import intel5300
from csi2pc_model.radios.formats.esp32_layouts import Mode, layouts
from csi2pc_model.radios.options import ADVICE

BY_TONE_COUNT = {len(plan.tones): plan for plan in (LEGACY, HT20, HT40, VHT80, VHT160, HE80, HE160)}
BY_FFT_SIZE = {64: HT20, 128: HT40, 256: HE20, 512: VHT160, 1024: HE80, 2048: HE160}
QUIET = 0.1  # of the usual amplitude; a guard bin holds only noise
SAMPLED_PACKETS = 200

Values = NDArray[np.complexfloating]  # (packet, receive, transmit, bin)


def without_empty_bins(values: Values, tone_order: str, like_esp32: bool) -> tuple[Values, Tones, float]:
    """The columns that are tones, in ascending order; their indices; and the bandwidth, or 0 if that is not clear."""
    count = values.shape[-1]
    sample = values[:: max(len(values) // SAMPLED_PACKETS, 1)]
    amplitudes = np.nan_to_num(abs(sample)).reshape(-1, count).mean(axis=0)
    quiet = amplitudes <= QUIET * np.median(amplitudes)

    if like_esp32 and count > 64:  # the legacy field, then one or two more
        for width, secondary in ((0, 0), (1, 1), (None, 0)):
            for layout in layouts(Mode(count, tone_order, width, secondary, first_word=0)):
                bins = layout.places[0, 0, ::2] // 2
                if len(layout.nulls) and quiet[layout.nulls].mean() > 0.8 and quiet[bins].mean() < 0.1:
                    used = amplitudes[bins] > 0
                    return values[..., bins[used]], layout.tones[used], layout.bandwidth_hz
    if count in BY_FFT_SIZE:
        return _fft_bins(values, amplitudes, quiet, tone_order)
    if count in BY_TONE_COUNT:
        return values, BY_TONE_COUNT[count].tones, BY_TONE_COUNT[count].bandwidth_hz
    if count == 30:
        return values, intel5300.TONES[20e6], 0.0
    centred = np.arange(count) - count // 2
    used = np.flatnonzero(amplitudes)
    return values[..., used], tone_array(centred[used]), 0.0


def _fft_bins(values: Values, amplitudes: NDArray, quiet: NDArray[np.bool_], order: str) -> tuple[Values, Tones, float]:
    """The guard band shows the order: it lies at both ends if the bins are centred, and in the middle in FFT order."""
    size = values.shape[-1]
    plan = BY_FFT_SIZE[size]
    centred = np.arange(size) - size // 2
    orders = {"centred": centred, "fft": np.fft.ifftshift(centred)}
    if not order:
        in_guard = {name: quiet[abs(tones) > plan.tones[-1]].mean() for name, tones in orders.items()}
        fitting = [name for name, share in in_guard.items() if share > 0.5]
        if len(fitting) != 1:
            cause = f"has {size} bins whose guard band does not show"
            raise InputError("array", f"{cause}; {ADVICE['tone_order']}", "tone_order")
        (order,) = fitting
    tones = orders[order]
    used = np.flatnonzero(np.isin(tones, plan.tones) & (amplitudes > 0))
    used = used[np.argsort(tones[used])]
    bandwidth_hz = plan.bandwidth_hz if size <= 128 else 0.0  # larger sizes are of two standards
    return values[..., used], tone_array(tones[used]), bandwidth_hz
