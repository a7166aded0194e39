"""The keys of a keyboard or a presentation clicker, each with the time at which it was pressed."""

import os
import re
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from threading import Event, Thread
from typing import Literal, NamedTuple

from csi2pc_model.radios.live import readable

Meaning = Literal["arrived", "undo", "skip", "quit", "other"]

STDIN = 0
PAGE_DOWN, PAGE_UP = b"\x1b[6~", b"\x1b[5~"
UP, DOWN, RIGHT, LEFT = (b"\x1b[A", b"\x1b[B", b"\x1b[C", b"\x1b[D")
MEANINGS: dict[bytes, Meaning] = {
    **dict.fromkeys((b" ", b"\n", b"\r", PAGE_DOWN, RIGHT, DOWN), "arrived"),
    **dict.fromkeys((b"u", b"U", b"\x7f", b"\b", PAGE_UP, LEFT, UP), "undo"),
    **dict.fromkeys((b"s", b"S"), "skip"),
    **dict.fromkeys((b"q", b"Q"), "quit"),
}
KEY = re.compile(rb"\x1b\[+[0-9;]*[@-~]|\x1bO.|.", re.DOTALL)  # an escape sequence, or any other byte
UNFINISHED = re.compile(rb"(\x1b(\[+[0-9;]{0,16}|O)?)?\Z")
BOUNCE_NS = 200_000_000  # the same key again within this time has bounced, or is being held


class Key(NamedTuple):
    meaning: Meaning
    stamp_ns: int


class KeyParser:
    """A terminal may deliver an escape sequence in pieces."""

    def __init__(self) -> None:
        self._unfinished = b""
        self._last = Key("other", 0)

    def feed(self, data: bytes, now_ns: int) -> list[Key]:
        data = self._unfinished + data
        end = next(UNFINISHED.finditer(data)).start()
        self._unfinished = data[end:]
        keys = []
        for match in KEY.finditer(data[:end]):
            sequence = match[0].replace(b"\x1bO", b"\x1b[")  # as arrows come in a terminal's application mode
            key = Key(MEANINGS.get(sequence, "other"), now_ns)
            if key.meaning != self._last.meaning or abs(now_ns - self._last.stamp_ns) > BOUNCE_NS:
                keys.append(key)
            self._last = key
        return keys


@contextmanager
def pressed_keys() -> Iterator[SimpleQueue[Key]]:
    """A thread stamps each key at once, however long the disk keeps the caller waiting."""
    keys: SimpleQueue[Key] = SimpleQueue()
    done = Event()

    def listen() -> None:
        parser = KeyParser()
        with suppress(OSError):  # the terminal was closed
            while not done.is_set():
                if readable(STDIN, 0.1):
                    data = os.read(STDIN, 1024)
                    if not data:
                        return
                    for key in parser.feed(data, time.time_ns()):
                        keys.put(key)

    with ExitStack() as undo:
        if os.isatty(STDIN):
            undo.callback(_restore, termios.tcgetattr(STDIN))
            tty.setcbreak(STDIN)
        thread = Thread(target=listen)
        thread.start()
        undo.callback(thread.join)
        undo.callback(done.set)
        yield keys


def _restore(settings: list) -> None:
    with suppress(termios.error):  # the terminal was closed
        termios.tcsetattr(STDIN, termios.TCSAFLUSH, settings)
