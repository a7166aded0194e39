"""From the echo to what the network is told of movement, token by token.

Doppler spectra show how fast each limb lengthens the path to each receiver. They come from changes of the channel,
so they outlast moved furniture, and an empty room looks the same on any day.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from csi2pc_model.presets.fast.echo import Echo
from csi2pc_model.runtime.runner import Array

HISTORY = 20  # tokens that one token's features are made from, itself included
BINS = 32  # of a spectrum, which is over as many slots
TAPER = np.hanning(BINS + 2)[1:-1].astype(np.float32) ** 0.75
FEATURES = BINS + 3  # of each receiver
MOTION_TOKENS = 5
MOTION_LAG = 2  # slots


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


def token_features(echo: Echo, mismatch: Array, token_slots: int) -> Array:
    """(token, receiver, FEATURES), for each token that has its whole history in `echo`.

    `echo` is (receiver, direction, slot), in units of the noise, and `mismatch` is (token, receiver).
    """
    spectra = _spectra(echo, token_slots)
    level = spectra.mean(-1, keepdims=True)
    # From token to token, the echo shows whether anyone breathes.
    means = echo.reshape(*echo.shape[:-1], -1, token_slots).mean(-1)
    sway = sliding_window_view(means, HISTORY, axis=-1).var(-1).mean(1).T[..., None]
    columns = [
        spectra - level,
        level - 1,
        np.log(sway + 0.2) / 2,
        np.log(mismatch[..., None] + 0.02) / 2 + 1,  # tells the network how far to trust the fingerprints
    ]
    return np.concatenate(columns, axis=-1)


def motion(echo: Echo) -> Array:
    """(..., receiver, direction, slot) -> (...): the power of what moves, over these slots.

    Noise is new in each packet, so it drops out of a product of slots that are apart, however strong it is.
    """
    change = echo - echo.mean(-1, keepdims=True)
    products = np.vecdot(change[..., :-MOTION_LAG], change[..., MOTION_LAG:]).sum(-1)
    return np.abs(products).sum(-1) / change.shape[-1]
