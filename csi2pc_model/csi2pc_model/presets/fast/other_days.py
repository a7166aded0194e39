"""How the echo of the same movement may look on another day.

A packet's phases are known only against the room's own channel. When that changes, so do each antenna's phase and the
delay that an echo seems to have.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.sites import Site

DAYS = 128

# On the most changed day, as standard deviations.
CHAIN_GAIN = 0.15
CHAIN_PHASE = 0.6  # radians
DELAY = 0.36  # radians, at a tone of usual distance from the centre
LEAKAGE = 0.2  # from each direction into the others


def _day_matrix(
    projection: NDArray[np.complex64], stream: Stream, change: float, rng: np.random.Generator
) -> NDArray[np.complex128]:
    chains, tones = stream.chains, np.array(stream.tones)
    phases = rng.normal(0, CHAIN_PHASE, (chains, 1)) + rng.normal(0, DELAY) * tones / (tones.std() or 1)
    factors = np.exp(change * (rng.normal(0, CHAIN_GAIN, (chains, 1)) + 1j * phases)).ravel()
    # The directions are orthogonal, so this undoes the projection, applies the factors, and projects again.
    squares = np.square(np.abs(projection)).sum(0)
    used = squares > 0
    matrix = (projection.T * factors) @ projection.conj() / np.where(used, squares, 1)
    leakage = rng.normal(0, LEAKAGE / np.sqrt(2 * max(used.sum(), 1)), (*matrix.shape, 2)) @ (1, 1j)
    return matrix + change * leakage * np.outer(used, used)


def day_matrices(site: Site, streams: Sequence[Stream], rng: np.random.Generator) -> NDArray[np.complex64]:
    """(receiver, day, direction, direction): each turns an echo into another day's. Later days differ more."""
    matrices = [
        [_day_matrix(site.learned[f"{i}.projection"], stream, change, rng) for change in np.linspace(0, 1, DAYS)]
        for i, stream in enumerate(streams)
    ]
    return np.array(matrices, np.complex64)
