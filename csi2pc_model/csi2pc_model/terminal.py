"""Notices and progress. Both go to stderr, which leaves stdout to results."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

LOG_EVERY_S = 10.0


def printable(text: object) -> str:
    """Text with its control characters spelt out, so that a label or file name cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def say(text: object) -> None:
    print(printable(text), file=sys.stderr, flush=True)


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
