"""From the echo to what the network is told of movement, token by token.

Doppler spectra show how fast each limb lengthens the path to each receiver. They come from changes of the channel,
so they outlast moved furniture, and an empty room looks the same on any day.

Where the radios are too few for those to place a person, the network is also given the echo's covariances.
They tell it which delay and angle each movement has, which the fingerprints do not.
"""

import numpy as np

from csi2pc_model.presets.fast.echo import Echo
from csi2pc_model.presets.fast.history import HISTORY, PAIR_TOKENS, EchoHistory, windows
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import Array

BINS = 32  # of a spectrum, which is over as many slots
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


def _spectrum_matrix() -> Echo:
    """(slot, bin): takes out a window's mean, tapers it and transforms it, so that noise keeps its power."""
    taper = np.hanning(BINS + 2)[1:-1] ** 0.75
    tapering = np.diag(taper) - np.outer(taper, taper) / taper.sum()
    return (np.fft.fft(tapering) / np.linalg.norm(taper)).astype(np.complex64)


SPECTRUM = _spectrum_matrix()


def _spectra(echo: Echo, token_slots: int) -> Array:
    """(receiver, direction, slot) -> (receiver, token, bin): log power over the noise."""
    slots = windows(echo[..., HISTORY * token_slots - BINS :], BINS, token_slots)
    spectra = (slots.reshape(-1, BINS) @ SPECTRUM).reshape(slots.shape)
    power = np.square(np.abs(spectra)).sum(1) / echo.shape[1]
    return np.log1p(np.maximum(power, 0.5))  # the floor makes a quieter radio look the same


def _covariances(change: Echo) -> list[Array]:
    """Each (receiver, token, value). The second is one slot apart, which shows the way that a path's length changes."""
    directions, slots = change.shape[2:]
    conjugate = change.conj().mT / slots
    at_once, lagged = flat(change @ conjugate), change[..., 1:] @ conjugate[..., :-1, :]
    power = at_once[..., :: directions + 1].sum(-1, keepdims=True) / directions
    scale = 1 / (np.maximum(power, 0.5) + 1)
    return [at_once * scale, flat(1j * (lagged - lagged.conj().mT)) * scale]


def token_features(history: EchoHistory, mismatch: Array, settings: FastSettings) -> Array:
    """(token, receiver, feature). `mismatch` is (token, receiver)."""
    spectra = _spectra(history.echo, settings.token_slots)
    level = spectra.sum(-1, keepdims=True) / BINS
    # From token to token, the echo shows whether anyone breathes.
    sway = np.vecdot(history.sway, history.sway).real.sum(-1, keepdims=True) / (HISTORY * history.echo.shape[1])
    columns = [
        spectra - level,
        level - 1,
        np.log(sway + 0.2) / 2,
        np.log(mismatch.T[..., None] + 0.02) / 2 + 1,  # tells the network how far to trust the fingerprints
    ]
    if not settings.by_doppler:
        columns += _covariances(history.change[:, PAIR_TOKENS - 1 :, :STRONGEST])
    return np.concatenate(columns, axis=-1).swapaxes(0, 1)


def motion(echo: Echo) -> Array:
    """(..., receiver, direction, slot) -> (...): the power of what moves, over these slots.

    Noise is new in each packet, so it drops out of a product of slots that are apart, however strong it is.
    """
    change = echo - echo.sum(-1, keepdims=True) / echo.shape[-1]
    products = np.vecdot(change[..., :-MOTION_LAG], change[..., MOTION_LAG:]).sum(-1)
    return np.abs(products).sum(-1) / change.shape[-1]
