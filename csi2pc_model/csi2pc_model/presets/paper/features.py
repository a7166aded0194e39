"""The authors' preprocessing: amplitude in dB scaled to 0..1, and raw phase."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.resampling import slot_edges
from csi2pc_model.csi.streams import Trace
from csi2pc_model.errors import InputError
from csi2pc_model.presets.paper.settings import MOST_TOKENS, PaperSettings


def paper_layout(streams: Sequence[Stream]) -> tuple[int, int]:
    """The network's chains and tones. Several receivers count as one radio with all their antennas."""
    chains = sum(stream.receive_count * stream.transmit_count for stream in streams)
    tones = max(len(stream.tones) for stream in streams)
    if chains * tones > MOST_TOKENS:
        raise InputError("the paper preset", f"{chains} chains x {tones} tones is over the limit of {MOST_TOKENS:,}")
    return chains, tones


def amplitude_and_phase(window: Sequence[Trace], settings: PaperSettings) -> NDArray[np.float32]:
    """(chain, tone, 2, slot). Raw phase cannot be averaged, so each slot takes its newest packet."""
    values = np.zeros((settings.slots, *paper_layout([trace.stream for trace in window])), np.complex64)
    chain = 0
    for trace in window:
        _, chains, tones = trace.values.shape
        if len(trace.stamps):
            edges = slot_edges(trace.stamps, int(window[0].stamps[-1]), settings.rate_hz, settings.slots)
            values[:, chain : chain + chains, :tones] = trace.values[(edges[1:] - 1).clip(0)]
        chain += chains

    # As in the authors' code, a sample of zero takes the mean amplitude of its packet.
    magnitude = np.abs(values)  # (slot, chain, tone)
    known = np.isfinite(magnitude) & (magnitude > 0)
    decibels = 20 * np.log10(np.where(known, magnitude, 1))
    packet_means = decibels.sum((1, 2), keepdims=True) / known.sum((1, 2), keepdims=True).clip(1)
    decibels = np.where(known, decibels, packet_means)
    amplitude = (decibels - decibels.min()) / (np.ptp(decibels) or 1)
    phase = np.angle(np.where(known, values, 1))
    phase[phase < 1e-5 - np.pi] = np.pi  # a sample on the negative real axis, whichever way it was rounded
    return np.ascontiguousarray(np.stack([amplitude, phase]).transpose(2, 3, 0, 1), np.float32)


def paper_input(window: Sequence[Trace], settings: PaperSettings) -> NDArray[np.float32]:
    """What PaperNetwork takes, less the batch axis."""
    frame = amplitude_and_phase(window, settings)
    mean, deviation = settings.input_moments or (float(frame.mean()), float(frame.std(ddof=1)))
    return (frame - mean) / (deviation or 1)
