"""Describes a window of CSI by a short key, so that windows with a person in the same place lie close together."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import svds

from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.pairs import Pairs

DIRECTIONS = 10
LONGEST_WINDOW_S = 0.5  # in a longer one, a walker is in several places
MOST_PACKETS = 100
BASIS_PACKETS = 8  # from each window
LEAST_VARIANCE = 0.05  # added along each whitened direction, to keep the logarithm finite
UPPER_TRIANGLE = np.triu_indices(DIRECTIONS)

Floats = NDArray[np.float32]


def _amplitudes(trace: Trace) -> Floats:
    """(packet, chain * tone), with each chain's gain divided out."""
    packets, chains, tones = trace.values.shape
    amplitude = np.abs(trace.values[:: packets // MOST_PACKETS + 1])
    amplitude[~np.isfinite(amplitude)] = 0
    return (amplitude / (amplitude.mean(axis=2, keepdims=True) + 1e-20)).reshape(-1, chains * tones)


def fit_basis(windows: Iterable[list[Trace]]) -> Floats:
    """For each stream, its mean amplitudes and their whitened main directions: (1 + direction, all streams' tones)."""
    # Copies let go of the whole windows, which on a wide channel would take half a gigabyte.
    newest = [[_amplitudes(trace)[-BASIS_PACKETS:].copy() for trace in window] for window in windows]
    bases = []
    for of_stream in zip(*newest, strict=True):
        packets = np.concatenate(of_stream)
        basis = np.zeros((1 + DIRECTIONS, packets.shape[1]), np.float32)
        rank = min(packets.shape)
        if rank > 1 and np.ptp(packets, axis=0).any():
            basis[0] = packets.mean(axis=0)
            count = min(DIRECTIONS, rank - 1)
            start_vector = np.linspace(1, 2, rank)  # in place of a random one, so that runs agree
            _, singular_values, directions = svds(packets - basis[0], count, v0=start_vector)
            deviations = np.maximum(singular_values, 1e-3 * singular_values.max()) / np.sqrt(len(packets))
            basis[1 : 1 + count] = directions / deviations[:, None]
        bases.append(basis)
    return np.hstack(bases)


def window_key(window: list[Trace], basis: Floats) -> Floats:
    """The matrix logarithm of each stream's second moments along the basis."""
    keys, start = [], 0
    for trace in window:
        amplitudes = _amplitudes(trace)
        stop = start + amplitudes.shape[1]
        mean, directions = basis[0, start:stop], basis[1:, start:stop]
        along = ((amplitudes - mean) @ directions.T).astype(np.float64)
        variances, axes = np.linalg.eigh(along.T @ along / max(len(along), 1))
        logarithm = (axes * np.log(variances.clip(0) + LEAST_VARIANCE)) @ axes.T
        keys.append(logarithm[UPPER_TRIANGLE])
        start = stop
    return np.concatenate(keys, dtype=np.float32)


def packet_hashes(pairs: Pairs, frames: Sequence[int]) -> NDArray[np.int64]:
    """A hash of each frame's newest packet, by which a cut or restamped copy of a recording is known."""
    newest = (pairs.window_at(frame, 0.001)[0].values[-1] for frame in frames)
    digests = (blake2b(values.tobytes(), digest_size=8).digest() for values in newest)
    return np.frombuffer(b"".join(digests), "<i8")
