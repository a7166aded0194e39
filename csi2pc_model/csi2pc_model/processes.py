"""Sharing work out among the processor's cores."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WORKERS = 8

_worker_function: Callable[[Any], Any]  # set in each worker of `pipelined`


def usable_cores() -> int:
    """Fewer than the machine has, where a cluster's scheduler or taskset confines this process."""
    return len(os.sched_getaffinity(0))


def parallel_map(function: Callable[..., Result], *arguments: Sequence[Any]) -> Iterator[Result]:
    """Like `map`, in other processes when there are several calls to make.

    The workers start at once, so that they are not forked from under a progress bar's thread.
    """
    workers = _worker_count(len(arguments[0]))
    if workers < 2:
        return map(function, *arguments)
    pool = ProcessPoolExecutor(workers, initializer=_end_with_parent)
    return _then_shut_down(pool.map(function, *arguments), pool)


def pipelined(function: Callable[[Job], Result], jobs: Iterable[Job], count: int) -> Iterator[Result]:
    """Like `parallel_map`, for `count` jobs that this process makes while the workers do the earlier ones.

    Only a few jobs wait at a time. Each worker is given `function` once, so it may hold much data.
    """
    workers = _worker_count(count)
    if workers < 2:
        return map(function, jobs)
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(function,))
    pool.submit(int)  # this starts the workers
    return _then_shut_down(_results_in_order(pool, jobs, most_waiting=2 * workers), pool)


def _worker_count(jobs: int) -> int:
    return min(jobs, usable_cores(), MAX_WORKERS)


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    _end_with_parent()


def _do(job: Any) -> Any:
    return _worker_function(job)


def _results_in_order(pool: ProcessPoolExecutor, jobs: Iterable[Any], most_waiting: int) -> Iterator[Any]:
    waiting: deque[Future[Any]] = deque()
    for job in jobs:
        waiting.append(pool.submit(_do, job))
        while waiting and (waiting[0].done() or len(waiting) >= most_waiting):
            yield waiting.popleft().result()
    for future in waiting:
        yield future.result()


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
