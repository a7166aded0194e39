"""How a topic's messages arrive: when they really did, how many were lost, and whether they come in bursts."""

from collections import deque
from statistics import median
from typing import NamedTuple

DRIFT = 1e-3  # seconds a second: more than two computers' clocks drift apart
PAUSE_NS = 200_000_000  # a shorter wait for the next message is only jitter
BURSTS_WITHIN_NS = 5_000_000_000


class MessageInfo(NamedTuple):
    """What the middleware knows of one message."""

    sent_ns: int  # by the publisher's wall clock
    received_ns: int  # by ours, before the message waited for its callback
    number: int  # the publisher's count, from 1; 0 where the middleware does not count


class _Sender(NamedTuple):
    sent_ns: int  # of its last message
    least_delay_ns: int


class ArrivalEstimator:
    """Takes hold-ups out of one topic's arrival times.

    A LiDAR's clock is judged by when its scans arrive, so a scan that was held up must not look like a change of clock.
    """

    def __init__(self) -> None:
        self.lost = 0  # messages, going by the gaps in their publisher's count
        self._number = 0
        self._senders: dict[str, _Sender] = {}  # by the frame of their messages

    def arrival_ns(self, frame_id: str, info: MessageInfo) -> int:
        """When the message would have arrived with the least delay that its sender has had."""
        self._count_lost(frame_id, info.number)
        delay_ns = info.received_ns - info.sent_ns
        sender = self._senders.get(frame_id)
        # Earlier delays say nothing once the sender's clock has been set back.
        if sender and info.sent_ns >= sender.sent_ns:
            drift_ns = round((info.sent_ns - sender.sent_ns) * DRIFT)
            delay_ns = min(delay_ns, sender.least_delay_ns + drift_ns)
        self._senders[frame_id] = _Sender(info.sent_ns, delay_ns)
        return info.sent_ns + delay_ns

    def _count_lost(self, frame_id: str, number: int) -> None:
        known = frame_id in self._senders
        if known and number > self._number:
            self.lost += number - self._number - 1
        # With one sender, a lower number means that it has restarted. With several it may just be another's count.
        if number > self._number or (known and len(self._senders) == 1):
            self._number = number


class _Pause(NamedTuple):
    end_ns: int
    length_ns: int


class BurstWatch:
    """Notices messages that come in bursts, as from a buffered pipe or a poor link."""

    def __init__(self) -> None:
        self._last_ns: int | None = None
        self._pauses: deque[_Pause] = deque()  # the recent ones

    def add(self, received_ns: int) -> None:
        if self._last_ns is not None and received_ns - self._last_ns > PAUSE_NS:
            self._pauses.append(_Pause(received_ns, received_ns - self._last_ns))
        self._last_ns = received_ns
        while self._pauses and abs(received_ns - self._pauses[0].end_ns) > BURSTS_WITHIN_NS:
            self._pauses.popleft()

    @property
    def pause_s(self) -> float:
        """The usual pause, if there were several and they took up half of the recent time. Otherwise 0."""
        lengths_ns = [pause.length_ns for pause in self._pauses]
        if len(lengths_ns) < 3 or sum(lengths_ns) < BURSTS_WITHIN_NS / 2:
            return 0.0
        return median(lengths_ns) / 1e9
