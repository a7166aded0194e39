"""A take's clock, and the blocks in which it is worked out."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

START_NS = 1_767_225_600 * 10**9  # every take starts on 2026-01-01
BLOCK = 50  # moments worked out at once

# Matrix products this small cost several times the processor time when BLAS shares them among threads.
one_thread = partial(ThreadpoolController().limit, limits=1, user_api="blas")


def blocks(count: float) -> Iterator[NDArray[np.intp]]:
    """The numbers from 0 up to `count`, a block at a time. There is always at least one."""
    total = max(round(count), 1)
    for start in range(0, total, BLOCK):
        yield np.arange(start, min(start + BLOCK, total))


def stamps(times: NDArray[np.floating]) -> list[int]:
    return (START_NS + np.rint(times * 1e9).astype(np.int64)).tolist()


def time_of(stamp_ns: int) -> float:
    """Seconds into the take."""
    return (stamp_ns - START_NS) / 1e9
