"""Plays recordings at their own pace, with their stamps moved to the present."""

import heapq
import itertools
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from operator import attrgetter

from csi2pc_model.csi.packet import Packet
from csi2pc_model.recordings.recording import Recording, some_packets
from csi2pc_model.truth.scan import Observation

PAUSE_NS = 3_000_000_000  # between recordings, so that no window holds the end of one and the start of the next
SLIP_NS = 2_000_000_000  # after a longer stall or jump of the clock, playing resumes and does not catch up

Item = Packet | Observation


class Player:
    """Reads like a LiveSource, and gives the teacher's observations too."""

    def __init__(self, recordings: Sequence[Recording], loop: bool, now_ns: Callable[[], int] = time.time_ns) -> None:
        self.recording = recordings[0]
        self._now_ns = now_ns
        self._items = self._in_turn(itertools.cycle(recordings) if loop else recordings)
        self._next: tuple[int, Item] | None = next(self._items)
        self._ended = False
        self._read_at_ns: int | None = None
        self._shift_ns = 0

    @property
    def status(self) -> str:
        return "played to the end" if self._ended else f"playing {self.recording.name}"

    @property
    def skipped(self) -> Counter[str]:
        return self.recording.skipped

    def read(self, timeout_s: float) -> list[Item]:
        """The next item if it is due. Otherwise nothing, after waiting until it is, or for `timeout_s`."""
        self._next = self._next or next(self._items, None)
        self._ended = self._next is None
        if self._next is None:
            time.sleep(timeout_s)
            return []
        at_ns, item = self._next
        now_ns = self._now_ns()
        if self._read_at_ns is None or not 0 <= now_ns - self._read_at_ns < SLIP_NS:
            self._shift_ns = now_ns - at_ns
        self._read_at_ns = now_ns
        stamp_ns = at_ns + self._shift_ns
        if stamp_ns > now_ns:
            time.sleep(min((stamp_ns - now_ns) / 1e9, timeout_s))
            return []
        self._next = None
        return [item._replace(stamp_ns=stamp_ns)]

    def close(self) -> None:
        self._items.close()

    def _in_turn(self, recordings: Iterable[Recording]) -> Generator[tuple[int, Item], None, None]:
        """Every item, with a time that runs on from one recording to the next."""
        at_ns = 0
        for recording in recordings:
            self.recording = recording
            shift_ns = None
            sources: list[Iterable[Item]] = [some_packets(recording), recording.observations()]
            for item in heapq.merge(*sources, key=attrgetter("stamp_ns")):
                if shift_ns is None:
                    shift_ns = at_ns + PAUSE_NS - item.stamp_ns
                at_ns = item.stamp_ns + shift_ns
                yield at_ns, item
