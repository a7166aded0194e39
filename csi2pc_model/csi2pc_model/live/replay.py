"""Turns a played bag back into a bag, so that the one reader gives training the same pairs from both."""

from array import array
from bisect import bisect_left
from collections import Counter, deque
from pathlib import Path
from typing import NamedTuple

from csi2pc_model.csi.clocks import JumpWatch
from csi2pc_model.errors import InputError
from csi2pc_model.recordings.bag import header
from csi2pc_model.recordings.bag_format import (
    CLOUD_TYPE,
    CSI_TOPIC,
    CSI_TYPE,
    LABELS_TOPIC,
    LABELS_TYPE,
    LIDAR_TOPIC,
    TF_TOPIC,
    TF_TYPE,
)
from csi2pc_model.recordings.mcap_writer import McapWriter

TYPES = {CSI_TOPIC: CSI_TYPE, LIDAR_TOPIC: CLOUD_TYPE, TF_TOPIC: TF_TYPE, LABELS_TOPIC: LABELS_TYPE}
MAX_WAITING_BYTES = 256 << 20
MAX_STRETCHES = 200  # each holds a file open


class Heard(NamedTuple):
    """A serialised message, and what the middleware knows of it."""

    topic: str  # one of TYPES
    data: bytes
    sent_ns: int  # by the player's wall clock
    number: int  # the publisher's count, from 1


class _Stretch:
    """What was played between two jumps back in time: one storage file."""

    def __init__(self, folder: Path, first: bytes) -> None:
        self.first = first
        self.sent, self.stamps = array("q"), array("q")  # of the leading receiver's packets
        self.counts = Counter[str]()
        self.last_numbers = Counter[str]()
        self.writer = McapWriter(folder, compress=False)

    def write(self, message: Heard, time_ns: int) -> None:
        self.writer.write(message.topic, TYPES[message.topic], max(time_ns, 0), message.data)
        self.counts[message.topic] += 1
        self.last_numbers[message.topic] = max(self.last_numbers[message.topic], message.number)

    def time_at(self, sent_ns: int) -> int:
        """The stamp that the CSI had reached when something else was sent."""
        after = bisect_left(self.sent, sent_ns)
        if not after:
            return self.stamps[0]
        share = (sent_ns - self.sent[after - 1]) / (self.sent[after] - self.sent[after - 1])
        return self.stamps[after - 1] + round(share * (self.stamps[after] - self.stamps[after - 1]))


class Replay:
    """Keeps what a player sends, and of a loop exactly one lap, wherever in the lap it began to listen.

    The reader finds a LiDAR's own clock from the times in a bag. Here those are the CSI's stamps at the moment of
    sending, which the player's rate, its pauses and a busy listener all leave as they were recorded.
    """

    def __init__(self, folder: Path, expected: Counter[str]) -> None:
        """`expected` counts a bag that is known to be played once, and is empty otherwise."""
        self.heard = Counter[str]()
        self._expected = expected
        self._folder = folder
        self._stretches: list[_Stretch] = []
        self._lap: slice | None = None
        self._rejoined = False  # whether the first packet heard has come round again
        self._leader: str | None = None  # the receiver whose stamps mark time
        self._watch = JumpWatch()
        self._held: Heard | None = None  # a jump shows only at the packet after it
        self._waiting: deque[Heard] = deque()  # for a packet sent after them
        self._waiting_bytes = 0
        self._lags: dict[str, int] = {}  # of each frame's stamps, behind the leader's
        self._early = Counter[str]()
        self._last_early: Heard | None = None
        self._latched: list[Heard] = []

    @property
    def looped(self) -> bool:
        """Whether a whole lap has gone by."""
        return self._lap is not None

    def add(self, message: Heard) -> None:
        self.heard[message.topic] += 1
        if message.topic in (TF_TOPIC, LABELS_TOPIC):
            self._latched = [*(other for other in self._latched if other.data != message.data), message]
            return
        stamp_ns, frame_id = header(message.data)
        if message.topic == CSI_TOPIC and self._leader in (None, frame_id):
            self._leader = frame_id
            self._write_held(jumped=self._watch.jumped(stamp_ns))
            self._held = message
        else:
            self._waiting.append(message)
            self._waiting_bytes += len(message.data)
        sent_ns = self._stretches[-1].sent[-1] if self._stretches else 0
        while self._waiting and (self._waiting[0].sent_ns <= sent_ns or self._waiting_bytes > MAX_WAITING_BYTES):
            self._write_waiting()

    def finish(self) -> tuple[Path, Counter[str]]:
        """The bag, and how many packets and scans it lacks: of those expected, or else by the publishers' counts."""
        self._write_held(jumped=False)
        while self._waiting:
            self._write_waiting()
        if not self._stretches:
            raise InputError("replay", "no CSI was heard")
        self._write_early()
        before, kept = self._choose()
        for message in self._latched:
            kept[0].write(message, kept[0].stamps[0])
        self.close()
        bag = self._folder / "replay"
        bag.mkdir()
        for index, stretch in enumerate(kept):
            stretch.writer.path.rename(bag / f"replay_{index}.mcap")
        sent = _last_numbers(kept) - _last_numbers(before)
        missing = (self._expected or sent) - sum((stretch.counts for stretch in kept), Counter[str]())
        return bag, +Counter({topic: missing[topic] for topic in (CSI_TOPIC, LIDAR_TOPIC)})

    def close(self) -> None:
        for stretch in self._stretches:
            stretch.writer.close()

    def _choose(self) -> tuple[list[_Stretch], list[_Stretch]]:
        """The stretches before those to keep, and those to keep. No moment may be kept twice."""
        first, *rest = self._stretches
        part = self._lap or slice(0, None)
        if self._rejoined and not (self._lap or self._expected):
            part = slice(0, 1) if len(first.sent) >= sum(len(stretch.sent) for stretch in rest) else slice(1, None)
        return self._stretches[: part.start], self._stretches[part]

    def _write_held(self, *, jumped: bool) -> None:
        packet, self._held = self._held, None
        if not packet:
            return
        if jumped or not self._stretches:
            firsts = [stretch.first for stretch in self._stretches]
            if not (self._lap or self._expected) and packet.data in firsts:
                self._lap = slice(firsts.index(packet.data), len(firsts))
            if not self._lap and len(firsts) == MAX_STRETCHES:
                raise InputError("replay", f"time jumped back more than {MAX_STRETCHES} times")
            if not self._lap or len(firsts) == self._lap.stop:  # one more takes all that follows the lap
                self._stretches.append(_Stretch(self._folder / str(len(firsts)), packet.data))
        self._rejoined |= len(self._stretches) > 1 and packet.data == self._stretches[0].first
        stretch, stamp_ns = self._stretches[-1], header(packet.data)[0] or packet.sent_ns
        stretch.sent.append(packet.sent_ns)
        stretch.stamps.append(stamp_ns)
        stretch.write(packet, stamp_ns)

    def _write_waiting(self) -> None:
        message = self._waiting.popleft()
        self._waiting_bytes -= len(message.data)
        stamp_ns, frame_id = header(message.data)
        earlier = [stretch for stretch in self._stretches if stretch.sent[0] <= message.sent_ns]
        if not earlier:
            self._early[message.topic] += 1
            self._last_early = message
        elif message.sent_ns <= earlier[-1].sent[-1]:
            time_ns = earlier[-1].time_at(message.sent_ns)
            self._lags[frame_id] = time_ns - stamp_ns
            earlier[-1].write(message, time_ns)
        else:  # after a stretch's last packet, or before the next one's first: only its own stamp can tell
            time_ns = stamp_ns + self._lags.get(frame_id, 0)
            edges = [(earlier[-1].stamps[-1], earlier[-1])]
            edges += [(stretch.stamps[0], stretch) for stretch in self._stretches[len(earlier) :][:1]]
            min(edges, key=lambda edge: abs(edge[0] - time_ns))[1].write(message, time_ns)

    def _write_early(self) -> None:
        """Of the scans from before the first packet only the last can pair, and it had to wait for its lag."""
        if message := self._last_early:
            stamp_ns, frame_id = header(message.data)
            self._stretches[0].write(message, stamp_ns + self._lags.get(frame_id, 0))
            self._stretches[0].counts += self._early - Counter([message.topic])


def _last_numbers(stretches: list[_Stretch]) -> Counter[str]:
    numbers = Counter[str]()
    for stretch in stretches:
        numbers |= stretch.last_numbers
    return numbers
