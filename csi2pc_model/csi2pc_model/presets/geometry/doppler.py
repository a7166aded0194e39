"""What one receiver tells of a walker at one moment: the Doppler spectrum, and the echo's strength and delay."""

from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.alignment import TINY
from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.phasor import phasor
from csi2pc_model.csi.streams import Trace
from csi2pc_model.presets.geometry.echo import Echo, EchoReader
from csi2pc_model.presets.geometry.layout import LIGHT_M_S
from csi2pc_model.runtime.runner import Array

RATE_STEP_M_S = 0.05
RATES_M_S = np.arange(-56, 57, dtype=np.float32) * np.float32(RATE_STEP_M_S)  # at which an echo's path may grow
CLEAR_OF_ROOM = np.abs(RATES_M_S) > 0.3  # slower echoes are partly taken out with the room's own channel
LEAST_SHOWN_M_S = 1.0
OUTLIER = 4.0  # times a packet's usual distance from the others
HANN_BINS = 1.5  # the taper's noise bandwidth
FEWEST_PACKETS = 8  # in a window
NOISE_QUANTILE, NOISE_DEVIATIONS = 0.2, -0.84  # the same point of a normal distribution


class Reading(NamedTuple):
    spectrum: Array  # the power over the noise at each of RATES_M_S
    clarity: float  # how many standard deviations of the noise its peak has; noise alone gives about 2
    peak_is_clear: bool  # of the room's own channel, so that its delay can be trusted
    strength_db: float  # of the echo, against the room's own channel
    change_db: float  # the same with slow changes too, such as a shadow
    detour_m: float
    detour_fit: float  # from 0 to 1, the share of the echo that has this one delay

    def conjugated(self) -> "Reading":
        """What the complex conjugate of the CSI would have given."""
        return self._replace(spectrum=self.spectrum[::-1], detour_m=-self.detour_m)


class DopplerReader:
    def __init__(self, stream: Stream, window_s: float) -> None:
        self.wavelength_m = LIGHT_M_S / stream.centre_hz
        self._window_ns = round(window_s * 1e9)
        self._bin_share = RATE_STEP_M_S * window_s / self.wavelength_m / HANN_BINS
        self._echoes = EchoReader(stream)
        self.antennas = self._echoes.antennas
        self._stamps = np.zeros(0, np.int64)
        self._echo = np.zeros((0, self._echoes.size), np.complex64)

    def read(self, trace: Trace, end_ns: int) -> Reading | None:
        """Take the new packets, and read the window that ends at `end_ns`. None if it has too few packets."""
        if len(trace.stamps):
            self._stamps = np.concatenate([self._stamps, trace.stamps])
            self._echo = np.concatenate([self._echo, self._echoes.read(trace.values)])
        in_window = self._stamps > end_ns - self._window_ns
        self._stamps, self._echo = self._stamps[in_window], self._echo[in_window]
        if len(self._stamps) < FEWEST_PACKETS or np.ptp(self._stamps) < self._window_ns / 2:
            return None

        # Each packet counts at its own time, so lost packets and uneven rates need no resampling.
        from_middle_ns = self._stamps - end_ns + self._window_ns // 2
        taper = np.cos(np.pi * from_middle_ns / self._window_ns).astype(np.float32) ** 2
        taper /= taper.sum()
        echo = _without_outliers(self._echoes.quietened(self._echo))
        slow = taper @ echo
        waves = phasor(2 * np.pi / self.wavelength_m * RATES_M_S[:, None] * (from_middle_ns / 1e9))
        by_rate = (waves * taper) @ (echo - slow)
        # Past half of the packet rate, the spectrum only repeats itself.
        rate_hz = (len(self._stamps) - 1) * 1e9 / np.ptp(self._stamps)
        shown = np.abs(RATES_M_S) <= max(self.wavelength_m * rate_hz / 2, LEAST_SHOWN_M_S)
        power = np.square(np.abs(by_rate)).sum(1) * shown

        noise = np.quantile(power[CLEAR_OF_ROOM & shown], NOISE_QUANTILE) + TINY
        spectrum = (power - noise).clip(0)
        peak = int(power.argmax())
        return Reading(
            spectrum,
            _clarity(float(power[peak] / noise), self._echoes.size),
            bool(CLEAR_OF_ROOM[peak]),
            float(10 * np.log10(spectrum[CLEAR_OF_ROOM].sum() + TINY)),
            float(10 * np.log10(np.vdot(slow, slow).real + spectrum.sum() * self._bin_share + TINY)),
            *self._echoes.detour(by_rate[peak]),
        )


def _without_outliers(echo: Echo) -> Echo:
    """One damaged packet would drown the whole spectrum, so it is replaced by the window's middle."""
    middle = np.median(echo.view(np.float32), axis=0).view(np.complex64)
    distances = np.linalg.norm(echo - middle, axis=1, keepdims=True)
    return np.where(distances > OUTLIER * np.median(distances), middle, echo)


def _clarity(peak_over_noise: float, terms: int) -> float:
    """The noise's power is a sum of squares, whose cube root is nearly normal (Wilson and Hilferty)."""
    deviation = (9 * terms) ** -0.5
    mean = 1 - deviation**2
    return (peak_over_noise ** (1 / 3) * (mean + NOISE_DEVIATIONS * deviation) - mean) / deviation
