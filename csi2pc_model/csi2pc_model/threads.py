"""Keeps NumPy's threads off the cores that a network needs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.RLock()  # the limit is the whole process's, so overlapping blocks would restore the wrong one


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # searches the loaded libraries, which is too slow to do for each frame


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For a frame's small matrix products. After sharing one out, BLAS threads would spin for about 0.1 s."""
    with _lock, _thread_pools().limit(limits=1, user_api="blas"):
        yield
