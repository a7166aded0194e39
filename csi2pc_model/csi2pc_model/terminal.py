"""What the user reads: results on stdout, and notices, errors and progress on stderr."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from csi2pc_model.errors import InputError

Item = TypeVar("Item")

LOG_EVERY_S = 10.0


def printable(text: object) -> str:
    """One line with its control characters spelt out, so that a label or file name cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def show(*lines: object) -> None:
    print(*map(printable, lines), sep="\n")


def say(*lines: object) -> None:
    print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)


@contextmanager
def one_message(*also: type[Exception]) -> Iterator[None]:
    """End the program with one line and no traceback, where the error is one that the user can mend."""
    mendable: tuple[type[Exception], ...] = (InputError, OSError, *also)
    try:
        yield
    except mendable as error:
        text = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        say(f"csi2pc: {text}")
        sys.exit(1)


def progress(items: Iterable[Item], what: str, total: int) -> Iterator[Item]:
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
