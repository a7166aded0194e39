"""Turns a played bag back into a bag, so that the one reader gives training the same pairs from both."""

from array import array
from bisect import bisect_left
from collections import Counter, deque
from pathlib import Path
from typing import NamedTuple

from csi2pc_model.csi.clocks import JumpWatch
from csi2pc_model.errors import InputError
from csi2pc_model.recordings.bag_format import (
    CSI_TOPIC,
    CSI_TYPE,
    LABELS_TOPIC,
    LABELS_TYPE,
    LIDAR_TOPIC,
    MOVING_TF_TOPIC,
    TF_TOPIC,
    TF_TYPE,
)
from csi2pc_model.recordings.decoding import header, tf_header
from csi2pc_model.recordings.mcap_writer import McapWriter
from csi2pc_model.truth.teachers import CLOUD_TYPE

# The roles that a message can have, and their usual types. LIDAR_TOPIC stands for the teacher, of any type.
TYPES = {
    CSI_TOPIC: CSI_TYPE,
    LIDAR_TOPIC: CLOUD_TYPE,
    TF_TOPIC: TF_TYPE,
    MOVING_TF_TOPIC: TF_TYPE,
    LABELS_TOPIC: LABELS_TYPE,
}
MAX_WAITING_BYTES = 256 << 20
MAX_SEGMENTS = 200  # each holds a file open


class Heard(NamedTuple):
    """A serialised message, and what the middleware knows of it."""

    topic: str  # its role: a key of TYPES
    data: bytes
    sent_ns: int  # by the player's wall clock
    number: int  # the publisher's count, from 1
    type: str = ""  # if it is not the usual one of its role

    def header(self) -> tuple[int, str]:
        return tf_header(self.data) if self.topic == MOVING_TF_TOPIC else header(self.data)


class _Segment:
    """What was played between two jumps back in time. It becomes one file of the new bag."""

    def __init__(self, folder: Path, first_packet: bytes) -> None:
        self.first_packet = first_packet
        self.sent = array("q")  # when each packet of the leading receiver was sent
        self.stamps = array("q")  # and its stamp
        self.counts = Counter[str]()  # of messages, by role
        self.last_numbers = Counter[str]()  # the highest of the publisher's counts, by role
        self.writer = McapWriter(folder, compress=False)

    def write(self, message: Heard, time_ns: int) -> None:
        self.writer.write(message.topic, message.type or TYPES[message.topic], max(time_ns, 0), message.data)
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
    """Keeps what a player sends. Of a loop it keeps exactly one lap, wherever in the lap it began to listen.

    The bag reader finds a LiDAR's own clock from each message's time of arrival. Here that time is the CSI's stamp
    at the moment of sending, which the player's rate, its pauses and a busy listener do not change. The CSI of the
    first receiver to be heard, the leader, gives those stamps.
    """

    def __init__(self, folder: Path, expected: Counter[str]) -> None:
        """`expected` counts the messages of a bag that is known to be played once, and is empty otherwise."""
        self.heard = Counter[str]()
        self._expected = expected
        self._folder = folder
        self._segments: list[_Segment] = []
        self._lap: slice | None = None  # the segments of one whole lap, once one has gone by
        self._came_round = False  # whether the first packet heard has been heard again
        self._leader: str | None = None
        self._watch = JumpWatch()
        self._held: Heard | None = None  # the leader's newest packet: a jump shows only at the packet after it
        self._waiting: deque[Heard] = deque()  # for a packet of the leader's that was sent after them
        self._waiting_bytes = 0
        self._lags: dict[str, int] = {}  # how far each frame's stamps are behind the leader's
        self._early_counts = Counter[str]()  # of messages sent before the leader's first packet, by role
        self._last_early: dict[str, Heard] = {}  # by role
        self._latched: dict[bytes, Heard] = {}  # labels and static transforms, in the order last heard

    @property
    def looped(self) -> bool:
        """Whether a whole lap has gone by."""
        return self._lap is not None

    def add(self, message: Heard) -> None:
        self.heard[message.topic] += 1
        if message.topic in (TF_TOPIC, LABELS_TOPIC):
            self._latched.pop(message.data, None)
            self._latched[message.data] = message
            return
        stamp_ns, frame_id = message.header()
        if message.topic == CSI_TOPIC and self._leader in (None, frame_id):
            self._leader = frame_id
            self._write_held(jumped=self._watch.jumped(stamp_ns))
            self._held = message
        else:
            self._waiting.append(message)
            self._waiting_bytes += len(message.data)
        reached_ns = self._segments[-1].sent[-1] if self._segments else 0
        while self._waiting and (self._waiting[0].sent_ns <= reached_ns or self._waiting_bytes > MAX_WAITING_BYTES):
            self._write_waiting()

    def finish(self) -> tuple[Path, Counter[str]]:
        """The bag, and how many packets and scans it lacks: of those expected, or else by the publishers' counts."""
        self._write_held(jumped=False)
        while self._waiting:
            self._write_waiting()
        if not self._segments:
            raise InputError("replay", "no CSI was heard")
        self._write_early()
        part = self._part_to_keep()
        before, kept = self._segments[: part.start], self._segments[part]
        for message in self._latched.values():
            kept[0].write(message, kept[0].stamps[0])
        self.close()

        bag = self._folder / "replay"
        bag.mkdir()
        for index, segment in enumerate(kept):
            segment.writer.path.rename(bag / f"replay_{index}.mcap")
        sent = self._expected or _last_numbers(kept) - _last_numbers(before)
        missing = sent - sum((segment.counts for segment in kept), Counter[str]())
        return bag, Counter({topic: count for topic, count in missing.items() if topic in (CSI_TOPIC, LIDAR_TOPIC)})

    def close(self) -> None:
        for segment in self._segments:
            segment.writer.close()

    def _part_to_keep(self) -> slice:
        """No moment may be kept twice. Of a loop that ended before a whole lap, the longer side of the jump is kept."""
        if self._lap:
            return self._lap
        if self._expected or not self._came_round:
            return slice(0, None)
        first, *rest = (len(segment.sent) for segment in self._segments)
        return slice(0, 1) if first >= sum(rest) else slice(1, None)

    def _write_held(self, *, jumped: bool) -> None:
        packet, self._held = self._held, None
        if not packet:
            return
        if jumped or not self._segments:
            self._start_segment(packet)
        if len(self._segments) > 1 and packet.data == self._segments[0].first_packet:
            self._came_round = True
        stamp_ns = packet.header()[0] or packet.sent_ns
        segment = self._segments[-1]
        segment.sent.append(packet.sent_ns)
        segment.stamps.append(stamp_ns)
        segment.write(packet, stamp_ns)

    def _start_segment(self, packet: Heard) -> None:
        """A segment that starts as an earlier one did ends a lap. One last segment takes all that follows the lap."""
        if self._lap:
            return
        firsts = [segment.first_packet for segment in self._segments]
        if packet.data in firsts and not self._expected:
            self._lap = slice(firsts.index(packet.data), len(firsts))
        elif len(firsts) == MAX_SEGMENTS:
            raise InputError("replay", f"time jumped back more than {MAX_SEGMENTS} times")
        self._segments.append(_Segment(self._folder / str(len(firsts)), packet.data))

    def _write_waiting(self) -> None:
        message = self._waiting.popleft()
        self._waiting_bytes -= len(message.data)
        stamp_ns, frame_id = message.header()
        begun = [segment for segment in self._segments if segment.sent[0] <= message.sent_ns]
        if not begun:
            self._early_counts[message.topic] += 1
            self._last_early[message.topic] = message
            return
        segment = begun[-1]
        if message.sent_ns <= segment.sent[-1]:
            time_ns = segment.time_at(message.sent_ns)
            self._lags[frame_id] = time_ns - stamp_ns
        else:  # it was sent between two segments, so only its own stamp can tell which it belongs to
            time_ns = stamp_ns + self._lags.get(frame_id, 0)
            if len(begun) < len(self._segments):
                following = self._segments[len(begun)]
                if abs(following.stamps[0] - time_ns) < abs(segment.stamps[-1] - time_ns):
                    segment = following
        segment.write(message, time_ns)

    def _write_early(self) -> None:
        """Of what came before the first packet, only the last scan can pair. Its lag was not known at the time."""
        first = self._segments[0]
        for topic, message in self._last_early.items():
            stamp_ns, frame_id = message.header()
            first.write(message, stamp_ns + self._lags.get(frame_id, 0))
            first.counts[topic] += self._early_counts[topic] - 1  # the others were heard too, so none is missing


def _last_numbers(segments: list[_Segment]) -> Counter[str]:
    numbers = Counter[str]()
    for segment in segments:
        numbers |= segment.last_numbers
    return numbers
