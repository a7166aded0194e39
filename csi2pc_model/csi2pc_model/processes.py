"""Sharing whole recordings out among the processor's cores."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

MAX_WORKERS = 8


def parallel_map(function: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
    """Like `map`, in other processes when there are several calls to make."""
    workers = min(len(arguments[0]), os.cpu_count() or 1, MAX_WORKERS)
    if workers < 2:
        yield from map(function, *arguments)
        return
    with ProcessPoolExecutor(workers, initializer=_end_with_parent) as pool:
        yield from pool.map(function, *arguments)


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after their parent is killed."""

    def watch(parent: Any) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, args=(multiprocessing.parent_process(),), daemon=True).start()
