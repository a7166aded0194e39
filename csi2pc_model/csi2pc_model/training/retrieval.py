"""Describes a window of CSI by a short key, so that windows with a person in the same place lie close together."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import svds

from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.pairs import Pairs

DIRECTIONS = 10
LONGEST_WINDOW_S = 0.5  # in a longer one, a walker is in several places
MOST_PACKETS = 100
FLOOR = 0.05  # of a direction's variance; keeps the logarithm finite

Floats = NDArray[np.float32]


def _amplitudes(trace: Trace) -> Floats:
    """(packet, chain * tone), with each chain's gain divided out."""
    packets, chains, tones = trace.values.shape
    amplitude = np.nan_to_num(abs(trace.values[:: packets // MOST_PACKETS + 1]), posinf=0)
    return (amplitude / (amplitude.mean(axis=2, keepdims=True) + 1e-20)).reshape(-1, chains * tones)


def fit_basis(windows: Sequence[list[Trace]]) -> Floats:
    """For each stream, its mean amplitudes and their whitened main directions: (1 + direction, all streams' tones)."""
    bases = []
    for traces in zip(*windows, strict=True):
        packets = np.concatenate([_amplitudes(trace)[-8:] for trace in traces])
        basis = np.zeros((1 + DIRECTIONS, packets.shape[1]), np.float32)
        if min(packets.shape) > 1 and np.ptp(packets, axis=0).any():
            basis[0] = packets.mean(axis=0)
            count = min(DIRECTIONS, min(packets.shape) - 1)
            _, sizes, directions = svds(packets - basis[0], count, v0=np.linspace(1, 2, min(packets.shape)))
            basis[1 : 1 + count] = directions * len(packets) ** 0.5 / np.maximum(sizes, 1e-3 * sizes.max())[:, None]
        bases.append(basis)
    return np.hstack(bases)


def window_key(window: list[Trace], basis: Floats) -> Floats:
    """The matrix logarithm of each stream's second moments along the basis."""
    keys, start = [], 0
    for amplitudes in map(_amplitudes, window):
        own = basis[:, start : (start := start + amplitudes.shape[1])]
        along = (amplitudes - own[0]) @ own[1:].T
        sizes, axes = np.linalg.eigh(along.T.astype(np.float64) @ along / max(len(along), 1))
        keys.append(((axes * np.log(sizes.clip(0) + FLOOR)) @ axes.T)[np.triu_indices(DIRECTIONS)])
    return np.concatenate(keys, dtype=np.float32)


def packet_marks(pairs: Pairs, frames: Sequence[int]) -> NDArray[np.int64]:
    """A hash of each frame's newest packet, by which a cut or restamped copy of a recording is known."""
    newest = (pairs.window_at(frame, 0.001)[0].values[-1] for frame in frames)
    return np.frombuffer(b"".join(blake2b(values.tobytes(), digest_size=8).digest() for values in newest), "<i8")
