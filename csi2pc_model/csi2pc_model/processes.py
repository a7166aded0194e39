"""Sharing whole recordings out among the processor's cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

MAX_WORKERS = 8


def usable_cores() -> int:
    """Fewer than the machine has, where a cluster's scheduler or taskset confines this process."""
    return len(os.sched_getaffinity(0))


def parallel_map(function: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
    """Like `map`, in other processes when there are several calls to make.

    The workers start at once, so that they are not forked from under a progress bar's thread.
    """
    workers = min(len(arguments[0]), usable_cores(), MAX_WORKERS)
    if workers < 2:
        return map(function, *arguments)
    pool = ProcessPoolExecutor(workers, initializer=_end_with_parent)
    return _then_shut_down(pool.map(function, *arguments), pool)


def _then_shut_down(results: Iterator[Result], pool: ProcessPoolExecutor) -> Iterator[Result]:
    with pool:
        try:
            yield from results
        except BrokenExecutor as error:
            raise ChildProcessError("a worker process was killed, perhaps for lack of memory") from error


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after their parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is the parent's to report

    def watch(parent: Any) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, args=(multiprocessing.parent_process(),), daemon=True).start()
