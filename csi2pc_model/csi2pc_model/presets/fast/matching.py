"""Fits a running model's echo to the fingerprints, and keeps those usable when the room changes."""

from collections.abc import Sequence

import numpy as np

from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.echo import Echo, ReceiverEcho
from csi2pc_model.presets.fast.fingerprints import SHADOW, Fingerprints, covariances
from csi2pc_model.presets.fast.realignment import Realignment
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import Array

BLIND_EVERY_S = 1.0
BLIND_SHIFT = 0.1  # of a unit vector; a smaller one is not worth new fingerprints
SPOILING_MISMATCH = 0.15  # at which the fits count half, until the receivers are realigned
AROUND_M, EDGE_M = 0.8, 0.15
SETTLED_EVERY = 4  # tokens: after that, one in so many keeps them so


class Matcher:
    def __init__(
        self, site: Site, receivers: Sequence[ReceiverEcho], streams: Sequence[Stream], settings: FastSettings
    ) -> None:
        self._receivers, self._streams, self._settings = receivers, streams, settings
        self._places = site.learned["places"]
        self._fingerprints = self._stored = Fingerprints.of(site)
        self._blind = [np.zeros((), np.complex64)] * len(receivers)
        self._realignments: list[Realignment] = []
        self._changed = False
        self._tokens = self._walked = self._rounds = 0

    @property
    def realigned(self) -> bool:
        return bool(self._realignments) and all(realignment.settled for realignment in self._realignments)

    def fits(self, echo: Echo, mismatch: Array) -> Array:
        """(view, place), for the newest token of `echo`."""
        self._tokens += 1
        if self._tokens % self._settings.tokens_in(BLIND_EVERY_S) == 0:
            self._follow_the_channels()
        self._newest = covariances(echo, self._settings.token_slots)
        fits = self._fingerprints.fits(self._newest, mismatch[None])[0]
        if self._changed:
            fits[SHADOW] = 0  # shadows are of the old paths
        if self._realignments and not self.realigned:
            fits /= 1 + (mismatch.mean() / SPOILING_MISMATCH) ** 2
        return fits

    def shadow_misfit(self, walker: Array) -> float:
        """Of the newest token, for a lone walker at this xy."""
        return self._stored.shadow_misfit(self._newest, self._nearest_place(walker))

    def is_at_the_edge(self, walker: Array) -> bool:
        """Whether the places around this xy lie mostly to one side of it."""
        offsets = self._places - walker
        around = offsets[np.square(offsets).sum(1) < AROUND_M**2]
        return not len(around) or bool(np.linalg.norm(around.mean(0)) > EDGE_M)

    def _nearest_place(self, walker: Array) -> int:
        return int(np.square(self._places - walker).sum(1).argmin())

    def _follow_the_channels(self) -> None:
        """Once a channel has changed, a packet's gain hides another part of the echo than it did in training."""
        blind = [receiver.blind_directions() for receiver in self._receivers]
        if max(np.linalg.norm(new - old) for new, old in zip(blind, self._blind, strict=True)) > BLIND_SHIFT:
            self._blind, self._fingerprints = blind, self._stored.ignoring(blind)

    def realign(self, changed: bool, walkers: Array) -> None:
        """`walkers` is (person, xy). Only by Doppler shifts are their places known without the fingerprints."""
        self._changed = changed
        if not changed or not self._settings.by_doppler:
            for receiver in self._receivers[: len(self._realignments)]:
                receiver.turn_by(None)
            self._realignments = []
            return
        if not self._realignments:
            self._realignments = list(map(Realignment, self._receivers, self._streams, self._stored.change))
        if len(walkers) != 1:
            return
        self._walked += 1
        if self.realigned and self._walked % SETTLED_EVERY:
            return
        place = self._nearest_place(walkers[0])
        for realignment in self._realignments:
            realignment.add(place)
        self._rounds += 1
        self._realignments[self._rounds % len(self._realignments)].search()
