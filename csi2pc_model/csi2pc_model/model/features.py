"""The one path from a window of packets to a network's input, live and offline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.resampling import slot_means
from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.sites import Site, nearest_site
from csi2pc_model.model.card import Settings
from csi2pc_model.presets.fast.features import fast_input
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.presets.paper.features import paper_input


class Features(NamedTuple):
    values: NDArray[np.float32]
    site: int
    novelty: float  # above 1, the channel is unlike any that the model was trained on


def extract(window: Sequence[Trace], sites: Sequence[Site], settings: Settings) -> Features:
    site = nearest_site(sites, window) if sites else 0
    channels = zip(sites[site].channels, window, strict=True) if sites else []
    heard = [(channel, trace.stamps, channel.aligned(trace)) for channel, trace in channels if len(trace.stamps)]
    silent = any(not len(trace.stamps) for trace in window)
    novelties = [channel.novelty(stamps, aligned, settings.window_s) for channel, stamps, aligned in heard]
    novelty = np.inf if silent else max(novelties, default=0.0)
    if not isinstance(settings, FastSettings):
        return Features(paper_input(window, settings), site, novelty)
    grid = int(window[0].stamps[-1]), settings.rate_hz, settings.slots
    echo = np.sum([slot_means(stamps, channel.echo(aligned), *grid) for channel, stamps, aligned in heard], axis=0)
    return Features(fast_input(echo, site, settings), site, novelty)
