"""How well a measured Doppler spectrum suits each way in which someone may be walking."""

import numpy as np

from csi2pc_model.csi.alignment import TINY
from csi2pc_model.presets.geometry.doppler import RATE_STEP_M_S, RATES_M_S, Reading
from csi2pc_model.runtime.runner import Array

SPEED_STEP_M_S = 0.2
SPEEDS_M_S = np.arange(10) * SPEED_STEP_M_S

LINE_WIDTH_M_S = 0.12  # of the torso's line, as the body sways
MIRRORED = 0.12  # the power on the wrong sign, against the line's
MIRRORED_BY_ONE_ANTENNA = 0.35  # taking out one antenna's gain and phase leaves less of the sign
SCATTERED = 0.9  # the power that comes by way of the walls, or from the limbs
SCATTER_WIDTH_M_S = 0.2  # of that power for someone who stands
SCATTER_WIDTH_BY_SPEED = 1.2
BACKGROUND = 0.12  # the power at any rate, so that no spectrum rules a walker out
PEAKING = 2.0  # the power to which a measured spectrum is raised, so that its peaks count most
HALF_WEIGHT_CLARITY = 7.0  # a spectrum this clear counts half


class Spectra:
    """The spectrum to expect at one receiver, for each speed of the walker and each rate of the path."""

    def __init__(self, wavelength_m: float, window_s: float, antennas: int) -> None:
        resolution = wavelength_m / window_s
        speeds, rates = SPEEDS_M_S[:, None, None], RATES_M_S[:, None]

        def bell(middle: np.ndarray, width: float | np.ndarray) -> np.ndarray:
            return np.exp(-0.5 * ((RATES_M_S - middle) / width) ** 2) / width

        width = float(np.hypot(LINE_WIDTH_M_S, resolution / 2))
        mirrored = MIRRORED if antennas > 1 else MIRRORED_BY_ONE_ANTENNA
        # An echo that bounces off a wall shares only one of its two legs with the straight one.
        scattered = bell(rates / 2, SCATTER_WIDTH_M_S + SCATTER_WIDTH_BY_SPEED * speeds)
        power = bell(rates, width) + mirrored * bell(-rates, width) + SCATTERED * scattered + BACKGROUND
        power *= 1.001 - np.exp(-((RATES_M_S / resolution) ** 2))  # the slowest part went with the room's channel
        shares = power / power.sum(-1, keepdims=True)
        self._log_shares = np.log(shares).reshape(-1, len(RATES_M_S)).astype(np.float32)

    def log_likelihoods(self, reading: Reading, speeds: Array, rates: Array) -> Array:
        """For each walker of these speeds, whose path grows at these rates."""
        measured = (reading.spectrum / (reading.spectrum.max() + TINY)) ** PEAKING
        clarity = max(reading.clarity, 0)
        weight = clarity / (clarity + HALF_WEIGHT_CLARITY)
        table = self._log_shares @ (measured * (weight / (measured.sum() + TINY)))
        rows = (speeds / SPEED_STEP_M_S + 0.5).astype(np.intp).clip(max=len(SPEEDS_M_S) - 1)
        columns = ((rates - RATES_M_S[0]) / RATE_STEP_M_S + 0.5).astype(np.intp).clip(0, len(RATES_M_S) - 1)
        return table[rows * len(RATES_M_S) + columns]
