"""Resamples packets, at whatever rate they come, to a model's own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def slot_edges(stamps: NDArray[np.int64], end_ns: int, rate_hz: float, count: int) -> NDArray[np.intp]:
    """Slot i holds packets edges[i]:edges[i + 1]. The last slot is centred on `end_ns`, and stops there."""
    before_end_ns = np.rint((np.arange(count, -1, -1) - 0.5).clip(0) * (1e9 / rate_hz)).astype(np.int64)
    return np.searchsorted(stamps, end_ns - before_end_ns, side="right")


def slot_means(
    stamps: NDArray[np.int64], values: NDArray[Any], end_ns: int, rate_hz: float, count: int
) -> NDArray[Any]:
    """The mean of `values` (packet, ...) in each of `count` slots that end at `end_ns`."""
    return means_between(values, slot_edges(stamps, end_ns, rate_hz, count))


def means_between(values: NDArray[Any], edges: NDArray[np.intp]) -> NDArray[Any]:
    """The mean of values[edges[i]:edges[i + 1]] for each slot i.

    An empty slot repeats the packet before it, or the first one if there is none. Raw phase is random from
    packet to packet, so complex values must be aligned before they are averaged.
    """
    sizes = edges[1:] - edges[:-1]
    means = values.take(edges[1:] - 1, axis=0, mode="clip")
    if sizes.max() > 1:
        filled = np.flatnonzero(sizes)
        sums = np.add.reduceat(values[: edges[-1]], edges[filled], axis=0)
        means[filled] = sums / sizes[filled].reshape(-1, *[1] * (values.ndim - 1))
    return means
