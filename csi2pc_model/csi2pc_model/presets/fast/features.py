"""From a person's echo to the tokens of the `fast` network.

The echo's phase turns once for every 5 cm of path, so it says little of place. Its covariance does not turn: it
holds the delays and angles, and the same one slot later holds the Doppler shifts. Within a token that shows people
who walk; from token to token, people who only breathe and sway; and the mean itself holds shadows.
"""

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.dataset.sites import Echo
from csi2pc_model.presets.fast.settings import FastSettings

Floats = NDArray[np.float32]

FADE = 8


def token_size(directions: int) -> int:
    return 5 * directions**2 + 2 * directions + 3


def _shape_and_power(covariance: Echo, floor: float | Floats) -> tuple[Floats, Floats]:
    """Real plus imaginary loses nothing of a Hermitian matrix. The floor keeps noise from passing for a shape."""
    power = np.einsum("...ii->...", covariance.real)[..., None] + floor
    return (covariance.real + covariance.imag).reshape(*power.shape[:-1], -1) / power, power


def _outer(echo: Echo) -> Echo:
    return echo[..., :, None] * echo.conj()[..., None, :]


def fast_input(echo: Echo, site: int | NDArray[np.integer], settings: FastSettings) -> Floats:
    """(..., slot, direction) -> (..., token, token_size + 1). The last column is the site's number."""
    *batch, _, directions = echo.shape
    echo = echo.reshape(*batch, settings.tokens, settings.token_slots, directions)
    mean = echo.mean(-2)
    change = echo - mean[..., None, :]
    conjugate = change.conj() * np.float32(1 / settings.token_slots)
    quick, quick_power = _shape_and_power(change.mT @ conjugate, 0.03)
    lagged = (change[..., 1:, :].mT @ conjugate[..., :-1, :]).view(np.float32).reshape(*quick.shape[:-1], -1)
    # While someone walks, these two are mostly chance, which the network would learn by heart. So they fade.
    slow, slow_power = _shape_and_power(_outer(mean - mean.mean(-2, keepdims=True)), 0.3 + FADE * quick_power)
    still, still_power = _shape_and_power(_outer(mean), 1 + FADE * quick_power)
    columns = [
        quick * directions,
        lagged * (directions / quick_power),
        slow * (directions / 2),
        still * (directions / 2),
        np.arcsinh(mean.view(np.float32)),
        np.log(quick_power) - 2,
        np.log(slow_power) / 2,
        np.log(still_power) / 2,
        np.broadcast_to(np.asarray(site, np.float32)[..., None, None], quick_power.shape),
    ]
    return np.concatenate(columns, axis=-1)
