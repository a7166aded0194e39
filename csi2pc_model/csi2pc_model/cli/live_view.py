"""What the commands that listen to live radios share: a status line, and stopping when asked."""

import math
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event

from csi2pc_model.cli.terminal import say
from csi2pc_model.csi.motion import Motion
from csi2pc_model.reporting import printable

CLEAR_LINE = "\r\x1b[K"
BAR_CELLS = 20
BAR_LEVELS = (0.004, 0.2)  # of an empty and a full bar


class StatusLine:
    """On a terminal, one line of stderr that is written again and again. In a log, a line for each change of state."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._state = ""

    def __enter__(self) -> "StatusLine":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # the terminal may have been closed
            self.clear()

    def show(self, state: str, detail: str = "") -> None:
        """The detail changes too often for a log."""
        if self._on_terminal:
            line = printable(f"{state}  {detail}")[: shutil.get_terminal_size().columns - 1]
            print(CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
        elif state != self._state:
            say(state.rstrip())
        self._state = state

    def clear(self) -> None:
        """Make room for other output."""
        if self._on_terminal:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)


def motion_bar(motion: Motion) -> str:
    """The level, on a logarithmic scale."""
    empty, full = BAR_LEVELS
    share = math.log(min(max(motion.level, empty), full) / empty) / math.log(full / empty)
    return f"[{'#' * round(share * BAR_CELLS):<{BAR_CELLS}}] {motion.level:.3f}"


@contextmanager
def stop_signals() -> Iterator[Event]:
    """During the block, Ctrl-C, `kill` and a closed terminal only set the event, so that the work can end whole."""
    stop = Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup, it stays ignored
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
