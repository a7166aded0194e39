"""The newest packets of each receiver, as a preset is given them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from csi2pc_model.csi.alignment import Channel
from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.sites import Site, nearest_site


class Window:
    """One trace for each receiver. The first has at least one packet; another is empty if its receiver was silent."""

    def __init__(self, traces: Sequence[Trace], sites: Sequence[Site]) -> None:
        self.traces = traces
        self._sites = sites

    @property
    def end_ns(self) -> int:
        return int(self.traces[0].stamps[-1])

    @cached_property
    def site_number(self) -> int:
        return nearest_site(self._sites, self.traces) if self._sites else 0

    @property
    def site(self) -> Site | None:
        """The site whose channel is nearest. Only a checkpoint imported with no recordings has none."""
        return self._sites[self.site_number] if self._sites else None

    @cached_property
    def heard(self) -> list[tuple[int, Trace, Channel]]:
        """For each receiver with packets: its number, its trace, and the values aligned to the site's channel."""
        if not self.site:
            return []
        channels = self.site.channels
        return [(i, trace, channels[i].aligned(trace)) for i, trace in enumerate(self.traces) if len(trace.stamps)]

    def novelty(self, window_s: float) -> float:
        """Above 1, the channel is unlike the site's in training. `window_s` is the length of a whole window."""
        if any(not len(trace.stamps) for trace in self.traces):
            return np.inf
        if not self.site:
            return 0.0
        return max(self.site.channels[i].novelty(trace.stamps, aligned, window_s) for i, trace, aligned in self.heard)


def blank_window(streams: Sequence[Stream], sites: Sequence[Site]) -> Window:
    """One made-up packet of each stream, from which to learn the shape of a network's input."""
    traces = []
    for stream in streams:
        values = np.ones((1, stream.receive_count * stream.transmit_count, len(stream.tones)), np.complex64)
        traces.append(Trace(stream, np.zeros(1, np.int64), values))
    return Window(traces, sites)
