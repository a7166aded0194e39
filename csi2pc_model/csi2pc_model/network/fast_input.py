"""From a person's echo to the tokens of the `fast` network.

The echo's phase turns once for every 5 cm of path, so it says little of place. Its covariance does not turn: it
holds the delays and angles, and the same one slot later holds the Doppler shifts. Its mean holds shadows, and people
who stand still.
"""

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.network.fast_settings import FastSettings
from csi2pc_model.network.sites import Echo

POWER_FLOOR = 0.03  # a token in a gap has no power at all


def token_size(directions: int) -> int:
    return 3 * directions**2 + 2 * directions + 1


def fast_input(echo: Echo, site: int | NDArray[np.integer], settings: FastSettings) -> NDArray[np.float32]:
    """(..., slot, direction) -> (..., token, token_size + 1). The last column is the site's number."""
    *batch, _, directions = echo.shape
    echo = echo.reshape(*batch, settings.tokens, settings.token_slots, directions)
    mean = echo.mean(-2)
    change = echo - mean[..., None, :]
    conjugate = change.conj()
    covariance = change.mT @ conjugate
    lagged = change[..., 1:, :].mT @ conjugate[..., :-1, :]
    power = np.einsum("...ii->...", covariance.real)[..., None] + np.float32(POWER_FLOOR * settings.token_slots)
    gain = directions / power
    columns = [
        (covariance.real + covariance.imag).reshape(*mean.shape[:-1], -1) * gain,  # loses nothing of a Hermitian matrix
        lagged.view(np.float32).reshape(*mean.shape[:-1], -1) * gain,
        np.arcsinh(mean.view(np.float32)),
        np.log(power / settings.token_slots) - 2,
        np.broadcast_to(np.asarray(site, np.float32)[..., None, None], power.shape),
    ]
    return np.concatenate(columns, axis=-1)
