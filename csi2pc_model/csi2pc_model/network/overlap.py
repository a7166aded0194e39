"""Successive windows share all but their newest packets, so a running model need align each packet only once."""

import numpy as np

from csi2pc_model.network.alignment import Channel
from csi2pc_model.network.model import Model
from csi2pc_model.network.sites import CHOOSING_PACKETS, Link
from csi2pc_model.recordings.streams import Track


class RememberingLink(Link):
    """Gives what a Link gives, since a packet's alignment does not depend on its neighbours."""

    _last: tuple[Track, Channel] | None = None

    def aligned(self, track: Track) -> Channel:
        if len(track.values) <= CHOOSING_PACKETS:  # not worth it, and a sample for choosing the site is no window
            return super().aligned(track)
        known = self._known(track)
        rest = Track(track.stream, track.stamps[len(known) :], track.values[len(known) :])
        aligned = np.concatenate([known, super().aligned(rest)])
        self._last = track, aligned
        return aligned

    def _known(self, track: Track) -> Channel:
        """The first packets of `track`, aligned, if they are the last ones of the track before."""
        if self._last:
            last, aligned = self._last
            start = last.stamps.searchsorted(track.stamps[0])
            count = len(last.stamps) - start
            same_times = np.array_equal(last.stamps[start:], track.stamps[:count])
            if same_times and np.array_equal(last.values[start:, :, ::16], track.values[:count, :, ::16]):
                return aligned[start:]
        return track.values[:0]


def remembering(model: Model) -> Model:
    """The same model, made faster for one stream's windows in turn."""
    model.sites = [site._replace(links=[RememberingLink(*link) for link in site.links]) for site in model.sites]
    return model
