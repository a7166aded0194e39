"""Wrappers that even out rclpy's EventsExecutor."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from csi2pc_model.errors import InputError


def with_info(hear: Callable[[Any, dict[str, Any]], None]) -> Callable[..., None]:
    """A subscription's callback that also gets the middleware's times, which rclpy 7.1.6 passes in one tuple."""
    return wraps(hear)(lambda *given: hear(*(given if len(given) == 2 else given[0])))


class Guard:
    """Keeps a callback's error for `close` to raise. The executor would bury its message under a stack."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self._stop = stop
        self._error: Exception | None = None

    def __call__(self, callback: Callable[..., None]) -> Callable[..., None]:
        @wraps(callback)
        def guarded(*arguments: object) -> None:
            try:
                callback(*arguments)
            except (InputError, OSError) as error:
                self._error = self._error or error
                self._stop()

        return guarded

    def close(self) -> None:
        if self._error:
            raise self._error
