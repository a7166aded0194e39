"""The one path from a window of packets to a network's input, live and offline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.network.card import Settings
from csi2pc_model.network.fast_input import fast_input
from csi2pc_model.network.fast_settings import FastSettings
from csi2pc_model.network.paper_input import paper_input
from csi2pc_model.network.sites import Site, nearest_site
from csi2pc_model.network.slots import slot_means
from csi2pc_model.recordings.streams import Track


class Features(NamedTuple):
    values: NDArray[np.float32]
    site: int
    novelty: float  # above 1, the channel is unlike any that the model was trained on


def extract(window: Sequence[Track], sites: Sequence[Site], settings: Settings) -> Features:
    site = nearest_site(sites, window) if sites else 0
    links = zip(sites[site].links, window, strict=True) if sites else []
    heard = [(link, track.stamps, link.aligned(track)) for link, track in links if len(track.stamps)]
    silent = any(not len(track.stamps) for track in window)
    novelties = [link.novelty(stamps, aligned, settings.window_s) for link, stamps, aligned in heard]
    novelty = np.inf if silent else max(novelties, default=0.0)
    if not isinstance(settings, FastSettings):
        return Features(paper_input(window, settings), site, novelty)
    grid = int(window[0].stamps[-1]), settings.rate_hz, settings.slots
    echo = np.sum([slot_means(stamps, link.echo(aligned), *grid) for link, stamps, aligned in heard], axis=0)
    return Features(fast_input(echo, site, settings), site, novelty)
