"""From the echo to what the network is told of movement, token by token.

Doppler spectra show how fast each limb lengthens the path to each receiver. They come from changes of the channel,
so they outlast moved furniture, and an empty room looks the same on any day.

Where the radios are too few for those to place a person, the network is also given the echo's covariances.
They tell it which delay and angle each movement has, which the fingerprints do not.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from csi2pc_model.presets.fast.echo import Echo
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import Array

HISTORY = 20  # tokens that one token's features are made from, itself included
BINS = 32  # of a spectrum, which is over as many slots
TAPER = np.hanning(BINS + 2)[1:-1].astype(np.float32) ** 0.75
LASTING = BINS + 3  # of a receiver's features come first, and outlast a change of the room
STRONGEST = 7  # directions, whose covariances are given
MOTION_TOKENS = 5
MOTION_LAG = 2  # slots


def feature_count(settings: FastSettings) -> int:
    """For each receiver."""
    return LASTING if settings.by_doppler else LASTING + 2 * min(settings.directions, STRONGEST) ** 2


def flat(hermitian: Echo) -> Array:
    """Real plus imaginary loses nothing of such a matrix, and the dot product of two is the trace of their product."""
    return (hermitian.real + hermitian.imag).reshape(*hermitian.shape[:-2], -1)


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


def _covariances(echo: Echo, token_slots: int) -> list[Array]:
    """Each (token, receiver, value). The second is one slot apart, which shows the way that a path's length changes."""
    tokens = np.moveaxis(echo[:, :STRONGEST].reshape(len(echo), -1, echo.shape[2] // token_slots, token_slots), 2, 0)
    means, directions = tokens[HISTORY - 2 :].mean(-1, keepdims=True), tokens.shape[2]
    change = tokens[HISTORY - 1 :] - (means[1:] + means[:-1]) / 2
    conjugate = change.conj().mT * np.float32(1 / token_slots)
    at_once, lagged = flat(change @ conjugate), change[..., 1:] @ conjugate[..., :-1, :]
    scale = 1 / (np.maximum(at_once[..., :: directions + 1].mean(-1, keepdims=True), 0.5) + 1)
    return [at_once * scale, flat(1j * (lagged - lagged.conj().mT)) * scale]


def token_features(echo: Echo, mismatch: Array, settings: FastSettings) -> Array:
    """(token, receiver, feature), for each token that has its whole history in `echo`.

    `echo` is (receiver, direction, slot), in units of the noise, and `mismatch` is (token, receiver).
    """
    token_slots = settings.token_slots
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
    if not settings.by_doppler:
        columns += _covariances(echo, token_slots)
    return np.concatenate(columns, axis=-1)


def motion(echo: Echo) -> Array:
    """(..., receiver, direction, slot) -> (...): the power of what moves, over these slots.

    Noise is new in each packet, so it drops out of a product of slots that are apart, however strong it is.
    """
    change = echo - echo.mean(-1, keepdims=True)
    products = np.vecdot(change[..., :-MOTION_LAG], change[..., MOTION_LAG:]).sum(-1)
    return np.abs(products).sum(-1) / change.shape[-1]
