"""What the user reads: results on stdout, and notices, errors and progress on stderr."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from csi2pc_model.errors import InputError
from csi2pc_model.reporting import logger, printable, show_progress_with

Item = TypeVar("Item")
Spelling = Callable[[str], str]  # from an option's name in the core to what this interface's users type

LOG_EVERY_S = 10.0
FLAGS = {"start_from": "--from", "lidar_topic": "--truth"}  # those not spelt as the core's option is


def show(*lines: object) -> None:
    print(*map(printable, lines), sep="\n")


def say(*lines: object) -> None:
    print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)


def as_flag(option: str) -> str:
    return FLAGS.get(option, f"--{option.replace('_', '-')}")


def with_option(text: object, option: str, spell: Spelling = as_flag) -> str:
    """A message of the core's, completed with the option that it advises, if there is one."""
    return f"{text} with {spell(option)}" if option else str(text)


class _Notices(logging.Handler):
    def __init__(self, spell: Spelling) -> None:
        super().__init__()
        self._spell = spell

    def emit(self, record: logging.LogRecord) -> None:
        say(with_option(record.getMessage(), getattr(record, "option", ""), self._spell))


@contextmanager
def on_terminal(*also: type[Exception], spell: Spelling = as_flag) -> Iterator[None]:
    """Show the core's notices and progress during the block.

    An error that the user can mend, or one of `also`, ends the program with one line and no traceback.
    """
    logger.handlers, logger.propagate = [_Notices(spell)], False
    logger.setLevel(logging.INFO)
    show_progress_with(_progress)
    mendable: tuple[type[Exception], ...] = (OSError, *also)
    try:
        yield
    except InputError as error:
        say(f"csi2pc: {with_option(error, error.option, spell)}")
        sys.exit(1)
    except mendable as error:
        text = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        say(f"csi2pc: {text}")
        sys.exit(1)


def _progress(items: Iterable[Item], what: str, total: int) -> Iterator[Item]:
    """Yield `items` while showing the time left: as a bar on a terminal, and as occasional lines in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import track

        yield from track(items, escape(printable(what)), total, console=Console(stderr=True), transient=True)
        return
    started = shown = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - shown > LOG_EVERY_S and done < total:
            shown = now
            say(f"{what}: {done} of {total}, {(now - started) * (total - done) / done:.0f} s left")
