"""What the middleware's times and counts say of one topic's journey."""

DRIFT = 1e-3  # more than two computers' clocks drift apart


class ArrivalEstimator:
    """A LiDAR's clock is judged by when its scans arrive, so a cloud that was held up on the way must not count."""

    def __init__(self) -> None:
        self.lost = 0  # messages, by the gaps in their publisher's count
        self._number = 0
        self._senders: dict[str, tuple[int, int]] = {}  # by frame: the last time of sending, and the least delay

    def arrival_ns(self, frame_id: str, sent_ns: int, received_ns: int, number: int) -> int:
        """When a message would have arrived by the quickest journey so far. `sent_ns` may be on another clock."""
        known = frame_id in self._senders
        self.lost += max(0, number - self._number - 1) if known else 0
        # A lower number is a restarted publisher, or with several frames perhaps just another one.
        self._number = number if known and len(self._senders) == 1 else max(number, self._number)

        delay_ns = received_ns - sent_ns
        last_ns, least_ns = self._senders.get(frame_id, (sent_ns, delay_ns))
        if sent_ns >= last_ns:  # else the sender's clock was set back, and earlier journeys say nothing
            delay_ns = min(delay_ns, least_ns + round((sent_ns - last_ns) * DRIFT))
        self._senders[frame_id] = sent_ns, delay_ns
        return sent_ns + delay_ns
