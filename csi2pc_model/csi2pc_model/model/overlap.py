"""Successive windows share all but their newest packets, so a running model need align each packet only once."""

import numpy as np

from csi2pc_model.csi.alignment import Channel
from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.sites import CHOOSING_PACKETS, Site, SiteChannel
from csi2pc_model.model.model import Model


class RememberingChannel(SiteChannel):
    """Gives the same results as a SiteChannel, since a packet's alignment does not depend on its neighbours."""

    _last: tuple[Trace, Channel] | None = None

    def aligned(self, trace: Trace) -> Channel:
        if len(trace.values) <= CHOOSING_PACKETS:  # the few packets that choose a site must not replace the window
            return super().aligned(trace)
        known = self._known(trace)
        rest = Trace(trace.stream, trace.stamps[len(known) :], trace.values[len(known) :])
        aligned = np.concatenate([known, super().aligned(rest)])
        self._last = trace, aligned
        return aligned

    def _known(self, trace: Trace) -> Channel:
        """The first packets of `trace`, aligned, if they are the last ones of the trace before."""
        if self._last:
            last, aligned = self._last
            start = last.stamps.searchsorted(trace.stamps[0])
            count = len(last.stamps) - start
            same_times = np.array_equal(last.stamps[start:], trace.stamps[:count])
            if same_times and np.array_equal(last.values[start:, :, ::16], trace.values[:count, :, ::16]):
                return aligned[start:]
        return trace.values[:0]


def remembering(model: Model) -> Model:
    """The same model, made faster for one stream's windows in turn."""
    model.sites = [Site([RememberingChannel(*channel) for channel in site.channels], site.room) for site in model.sites]
    return model
