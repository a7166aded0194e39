"""A site is one room with its radios in one placement: what the model knows of its channel and its surfaces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.alignment import Channel, align
from csi2pc_model.csi.streams import Trace
from csi2pc_model.truth.posture import floor_of
from csi2pc_model.truth.scan import Matrix, Points

if TYPE_CHECKING:
    from csi2pc_model.truth.background import Background

MOST_SITES = 64
SITE_ARRAYS = ("room", "to_level", "centres_hz", "rates_hz")
CHOOSING_PACKETS = 12  # of each receiver, from which the nearest site is chosen
NOISE_ALLOWANCE = 2.0  # times the noise that is left in a mean
DEEPEST_SHADOW = 30.0  # how many times weaker a person on the direct path can make a packet's power
PART_S = 0.25  # a window is judged in parts of this length


class SiteChannel(NamedTuple):
    """One receiver's channel at a site."""

    reference: Channel  # the mean channel
    weights: NDArray[np.float32]  # (chain, 1), which scale the noise to 1
    basis: NDArray[np.complex64]  # (chain * tone, direction): where the weighted residual varies most
    variances: NDArray[np.float32]  # (direction,)
    limits: NDArray[np.float32]  # the most `departure` that is still familiar

    def aligned(self, trace: Trace) -> Channel:
        return align(trace.values, self.reference, trace.stream.tones)

    def departure(self, aligned: Channel, parts: int) -> NDArray[np.float32]:
        """Two distances from the reference: along the directions in which people move the channel, and off them.

        Take the minimum over the window's `parts`: a person blocks a path briefly, while a new room changes it
        throughout. Someone who stays on a path weakens the packets, and alignment then scales up their residual and
        their noise alike, so each part's distances are divided by its noise.
        """
        each = max(1, len(aligned) // parts)
        packets = aligned[len(aligned) % each :].reshape(-1, each, *self.reference.shape)
        residual = ((packets.mean(1) - self.reference) * self.weights).reshape(len(packets), -1)
        along = np.abs(residual.conj() @ self.basis) ** 2
        off = (np.vecdot(residual, residual).real - along.sum(1)) / residual.shape[1]
        # Only noise differs both from packet to packet and from tone to tone.
        jitter = np.diff((packets[:, 0] - packets[:, -1]) * self.weights)
        noise = (np.square(np.abs(jitter)).mean((1, 2)) / 4).clip(1, DEEPEST_SHADOW)
        departures = np.array([(along / self.variances).mean(1), off]) / noise
        return (departures.min(1) - NOISE_ALLOWANCE / each).astype(np.float32)

    def novelty(self, stamps: NDArray[np.int64], aligned: Channel, window_s: float) -> float:
        """Above 1, the channel is unfamiliar. A short window counts less, as a person may block a path throughout."""
        parts, whole = parts_of((stamps[-1] - stamps[0]) / 1e9), parts_of(window_s)
        return max(0.0, float((self.departure(aligned, parts) / self.limits).max())) * (parts / whole) ** 0.5


def parts_of(seconds: float) -> int:
    return max(1, round(seconds / PART_S))


@dataclass
class Site:
    channels: list[SiteChannel]  # one for each of the model's streams
    room: Points  # the fixed surfaces, dense and levelled; empty where the teacher saw only people
    to_level: Matrix = field(default_factory=partial(np.eye, 4))  # from the site's frame to coordinates with z up
    # Each receiver's centre frequency and packets a second in training. Models before version 3 have neither.
    centres_hz: NDArray[np.float64] = field(default_factory=partial(np.empty, 0))
    rates_hz: NDArray[np.float64] = field(default_factory=partial(np.empty, 0))
    learned: dict[str, NDArray[Any]] = field(default_factory=dict)  # what the preset itself keeps of the site

    @cached_property
    def from_level(self) -> Matrix | None:
        """Back to the site's frame, or None if that is level already."""
        if np.array_equal(self.to_level, np.eye(4)):
            return None
        return np.linalg.inv(self.to_level).astype(np.float64)

    @cached_property
    def floor(self) -> float:
        return floor_of(self.room)

    @cached_property
    def background(self) -> "Background":
        from csi2pc_model.truth.background import Background  # scipy is slow to import, and few presets need this

        return Background(self.room)


def nearest_site(sites: Sequence[Site], window: Sequence[Trace]) -> int:
    """The site whose mean channel is nearest, going by the one packet of each receiver that people disturb least."""
    if len(sites) == 1:
        return 0
    few = [trace._replace(values=trace.values[:: len(trace.values) // CHOOSING_PACKETS + 1].copy()) for trace in window]

    def distance(site: Site) -> float:
        pairs = [(channel, trace) for channel, trace in zip(site.channels, few, strict=True) if len(trace.values)]
        gaps = (np.linalg.norm(channel.aligned(trace) - channel.reference, axis=(1, 2)) for channel, trace in pairs)
        return sum(float(gap.min()) for gap in gaps)

    return int(np.argmin([distance(site) for site in sites]))


def sites_to_arrays(sites: Sequence[Site]) -> dict[str, NDArray[Any]]:
    """Named like 0.room, and 0.2.reference for the first site's third receiver."""
    arrays: dict[str, NDArray[Any]] = {}
    for i, site in enumerate(sites):
        own = {name: getattr(site, name) for name in SITE_ARRAYS} | site.learned
        for j, channel in enumerate(site.channels):
            own |= {f"{j}.{name}": array for name, array in channel._asdict().items()}
        arrays |= {f"{i}.{name}": array for name, array in own.items()}
    return arrays


def sites_from_arrays(arrays: Mapping[str, NDArray[Any]], site_count: int, receivers: int) -> list[Site]:
    """KeyError names an array that is missing."""
    sites = []
    for i in range(site_count):
        own = {name.removeprefix(f"{i}."): array for name, array in arrays.items() if name.startswith(f"{i}.")}
        channels = [SiteChannel(*(own.pop(f"{j}.{name}") for name in SiteChannel._fields)) for j in range(receivers)]
        room = own.pop("room")
        others = {name: own.pop(name) for name in SITE_ARRAYS if name in own}
        sites.append(Site(channels, room, learned=own, **others))
    return sites
