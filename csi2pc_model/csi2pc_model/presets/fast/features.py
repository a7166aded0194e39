"""From the echo to the network's input, token by token.

The echo's phase turns once for every 5 cm of path, so it says little of place. Two things do not turn with it:

- Doppler spectra show how fast each limb lengthens the path to each receiver. They outlast moved furniture.
- Covariances hold the delays and angles. They place a person better, and break sooner.

Both come from changes of the channel, so an empty room looks the same on any day. Only a receiver with one antenna,
which has little else, also uses how far the channel stands from the site's.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from csi2pc_model.presets.fast.echo import Echo
from csi2pc_model.runtime.runner import Array

HISTORY = 20  # tokens that one token's features are made from, itself included
BINS = 32  # of a spectrum, which is over as many slots
TAPER = np.hanning(BINS + 2)[1:-1].astype(np.float32) ** 0.75
LASTING = BINS + 4  # of a receiver's features come first, and outlast a change of the room; the rest may not
MOTION_TOKENS = 5
MOTION_LAG = 2  # slots


def feature_count(directions: int) -> int:
    """For each receiver."""
    return LASTING + 3 * directions**2 + 2 * directions


def with_history(echo: Echo, token_slots: int) -> Echo:
    """The start of a run, with a past in which nothing changed."""
    return np.concatenate([np.repeat(echo[..., :1], (HISTORY - 1) * token_slots, axis=-1), echo], axis=-1)


def _spectra(echo: Echo, token_slots: int) -> Array:
    """(..., receiver, direction, slot) -> (..., token, receiver, bin): log power over the noise."""
    windows = sliding_window_view(echo[..., HISTORY * token_slots - BINS :], BINS, axis=-1)[..., ::token_slots, :]
    windows = windows * TAPER
    windows -= windows.sum(-1, keepdims=True) * (TAPER / TAPER.sum())
    spectra = fft.fft(windows, overwrite_x=True)
    power = (np.square(spectra.real) + np.square(spectra.imag)).mean(-3) / np.square(TAPER).sum()
    return np.log1p(np.maximum(power, 0.5)).swapaxes(-2, -3)  # the floor makes a quieter radio look the same


def _power(covariance: Echo) -> Array:
    return np.einsum("...ii->...", covariance.real)[..., None]


def _flat(covariance: Echo) -> Array:
    """Real plus imaginary loses nothing of a Hermitian matrix."""
    return (covariance.real + covariance.imag).reshape(*covariance.shape[:-2], -1)


def token_features(echo: Echo, mismatch: Array, shadows: NDArray[np.bool_], token_slots: int) -> Array:
    """(..., token, receiver, feature), for each token that has its whole history in `echo`.

    `echo` is (..., receiver, direction, slot), in units of the noise. `mismatch` is (..., token, receiver), and
    `shadows` says which receivers go by those.
    """
    directions = echo.shape[-2]
    spectra = _spectra(echo, token_slots)
    level = spectra.mean(-1, keepdims=True)
    tokens = np.moveaxis(
        echo.reshape(*echo.shape[:-1], -1, token_slots), -2, -4
    )  # (..., token, receiver, direction, slot)
    means = tokens.mean(-1)

    # Within a token, the covariance shows people who move, and the same one slot apart shows which way.
    steady = (means[..., HISTORY - 1 :, :, :] + means[..., HISTORY - 2 : -1, :, :]) / 2
    change = tokens[..., HISTORY - 1 :, :, :, :] - steady[..., None]
    conjugate = change.conj().mT * np.float32(1 / token_slots)
    quick = change @ conjugate
    lagged = (change[..., 1:] @ conjugate[..., :-1, :]).view(np.float32).reshape(*quick.shape[:-2], -1)
    quick_power = np.maximum(_power(quick), directions / 2) + directions

    # From token to token, the echo shows whether anyone breathes.
    sway_power = sliding_window_view(means, HISTORY, axis=-3).var(-1).sum(-1, keepdims=True) + 0.2 * directions
    shadow = np.ascontiguousarray(means[..., HISTORY - 1 :, :, :]).view(np.float32) * shadows[:, None]

    columns = [
        spectra - level,
        level - 1,
        np.log(quick_power / directions) / 2 - 1,
        np.log(sway_power / directions) / 2,
        np.log(mismatch[..., None] + 0.02) / 2 + 1,  # tells the network how far to trust the covariances
        _flat(quick) * (directions / quick_power),
        lagged * (directions / quick_power),
        np.arcsinh(shadow),
    ]
    return np.concatenate(columns, axis=-1)


def motion(echo: Echo) -> Array:
    """(..., receiver, direction, slot) -> (...): the power of what moves, over these slots.

    Noise is new in each packet, so it drops out of a product of slots that are apart, however strong it is.
    """
    change = echo - echo.mean(-1, keepdims=True)
    products = np.vecdot(change[..., :-MOTION_LAG], change[..., MOTION_LAG:]).sum(-1)
    return np.abs(products).sum(-1) / change.shape[-1]
