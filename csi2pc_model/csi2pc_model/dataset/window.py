"""The newest packets of each receiver, as a preset is given them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from csi2pc_model.csi.alignment import Channel
from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.sites import Site, SiteChannel, nearest_site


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
    def heard(self) -> list[tuple[SiteChannel, Trace, Channel]]:
        """For each receiver with packets: its channel at the site, its trace, and the trace's aligned values."""
        if not self.site:
            return []
        receivers = zip(self.site.channels, self.traces, strict=True)
        return [(channel, trace, channel.aligned(trace)) for channel, trace in receivers if len(trace.stamps)]

    def novelty(self, window_s: float) -> float:
        """Above 1, the channel is unlike the site's in training. `window_s` is the length of a whole window."""
        if any(not len(trace.stamps) for trace in self.traces):
            return np.inf
        novelties = [channel.novelty(trace.stamps, aligned, window_s) for channel, trace, aligned in self.heard]
        return max(novelties, default=0.0)


def blank_window(streams: Sequence[Stream], sites: Sequence[Site]) -> Window:
    """One made-up packet of each stream, from which to learn the shape of a network's input."""
    traces = []
    for stream in streams:
        values = np.ones((1, stream.receive_count * stream.transmit_count, len(stream.tones)), np.complex64)
        traces.append(Trace(stream, np.zeros(1, np.int64), values))
    return Window(traces, sites)
