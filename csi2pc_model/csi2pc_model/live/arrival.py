"""When messages really arrived, and how many were lost, going by what the middleware says of each."""

from typing import NamedTuple

DRIFT = 1e-3  # seconds a second: more than two computers' clocks drift apart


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
