"""Which packets get a prediction. The model node and `predict` both ask here."""

from csi2pc_model.csi.clocks import JumpWatch


class RateLimiter:
    """At most `rate_hz` packets a second are due, going by their stamps and starting with the first."""

    def __init__(self, rate_hz: float) -> None:
        self._period_ns = round(1e9 / rate_hz)
        self._next_ns: int | None = None
        self._watch = JumpWatch()

    def due(self, stamp_ns: int) -> bool:
        jumped = self._watch.jumped(stamp_ns)
        if jumped or self._next_ns is None or stamp_ns >= self._next_ns + 2 * self._period_ns:
            self._next_ns = stamp_ns  # start afresh: at the first packet, and after a jump or a gap
        if stamp_ns < self._next_ns:
            return False
        # Count from when this one was due, so that jitter does not add up. But after a late packet, wait at least
        # two thirds of a period, so that two are never due in a burst.
        self._next_ns = max(self._next_ns + self._period_ns, stamp_ns + self._period_ns * 2 // 3)
        return True
