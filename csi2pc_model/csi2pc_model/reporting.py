"""How the core tells of its work without printing.

Notices go to the logger `csi2pc`, whose warnings Python shows on stderr unless a program says otherwise. Progress is
shown only once an interface has given a display for it.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")
ProgressDisplay = Callable[[Iterable[Any], str, int], Iterator[Any]]  # takes what `progress` takes

logger = logging.getLogger("csi2pc")
_display: ProgressDisplay | None = None


def printable(text: object) -> str:
    """One line with its control characters spelt out, so that a label or file name cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def inform(text: str) -> None:
    logger.info(printable(text))


def warn(text: str, option: str = "") -> None:
    """`option` names the setting that mends it, as in InputError."""
    logger.warning(printable(text), extra={"option": option})


def progress(items: Iterable[Item], what: str, total: int) -> Iterator[Item]:
    """The same items, with the time left shown as they are taken."""
    return _display(items, what, total) if _display else iter(items)


def show_progress_with(display: ProgressDisplay | None) -> None:
    global _display
    _display = display
