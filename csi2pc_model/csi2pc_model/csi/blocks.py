"""Cuts packets into even spans of time, for a model that steps at a steady rate."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from csi2pc_model.csi.streams import Trace, joined


class Block(NamedTuple):
    end_ns: int
    traces: list[Trace]  # one for each receiver, which may be empty


class BlockCutter:
    """Its grid starts from the first packet, so the blocks are the same however the packets are handed over.

    A block is given `wait_ns` after its end, so that its last packet has reached every receiver. The grid is set back
    by `early_ns`, which is longer, so that a block is just ready at each whole `span_ns` after the first packet.
    """

    def __init__(self, span_ns: int, wait_ns: int, early_ns: int) -> None:
        self._span_ns, self._wait_ns, self._early_ns = span_ns, wait_ns, early_ns
        self.waiting: Sequence[Trace] = []
        self.cut_ns = 0  # the end of the last block

    def blocks(self, traces: Sequence[Trace], now_ns: int) -> Iterator[Block]:
        """Take each receiver's new packets, and give the blocks that are ready at this time."""
        if self.waiting:
            self.waiting = [joined(old, new) for old, new in zip(self.waiting, traces, strict=True)]
        else:
            self.waiting, self.cut_ns = traces, int(traces[0].stamps[0]) - self._early_ns
        while self.cut_ns + self._span_ns + self._wait_ns <= now_ns:
            self.cut_ns += self._span_ns
            halves = [trace.split(self.cut_ns) for trace in self.waiting]
            self.waiting = [later for _, later in halves]
            yield Block(self.cut_ns, [earlier for earlier, _ in halves])
