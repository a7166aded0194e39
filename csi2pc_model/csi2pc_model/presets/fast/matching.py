"""Fits a running model's echo to the fingerprints, and keeps those usable when the room changes."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.echo import ReceiverEcho
from csi2pc_model.presets.fast.fingerprints import SHADOW, Covariances, Fingerprints, ignoring
from csi2pc_model.presets.fast.realignment import Realignment
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import Array

BLIND_EVERY_S = 1.0
BLIND_SHIFT = 0.1  # of a unit vector; a smaller one is not worth new fingerprints
SPOILING_MISMATCH = 0.15  # at which the fits count half, until the receivers are realigned
SETTLED_EVERY = 4  # tokens of walking; once realigned, the search goes on only this often


class Matcher:
    def __init__(
        self, site: Site, receivers: Sequence[ReceiverEcho], streams: Sequence[Stream], settings: FastSettings
    ) -> None:
        self._receivers, self._streams, self._settings = receivers, streams, settings
        self._places = site.learned["places"]
        self._squares = np.square(self._places).sum(1)
        self._stored = stored = Fingerprints.of(site)
        self._fingerprints = stored._replace(change=stored.change.copy(), pairs=stored.pairs.copy())
        self._shadow_inverse = cache(self._stored.shadow_inverse)
        self._blind = [np.zeros((), np.complex64)] * len(receivers)
        self._realignments: list[Realignment] = []
        self._tokens = self._walked = self._rounds = 0

    @property
    def realigned(self) -> bool:
        return bool(self._realignments) and all(realignment.settled for realignment in self._realignments)

    def fits(self, echo: Covariances, mismatch: Array, changed: bool) -> Array:
        """(view, place), for an echo of one token. `changed` says that the room has."""
        self._tokens += 1
        every = self._settings.tokens_in(BLIND_EVERY_S)
        if self._tokens >= every:  # the receivers take turns, so that no token takes long
            for number in range(self._tokens % every, len(self._receivers), every):
                self._follow_the_channel(number)
        fits = self._fingerprints.fits(echo, mismatch[None])[0]
        if changed:
            fits[SHADOW] = 0  # shadows are of the old paths
        if self._realignments and not self.realigned:
            fits /= 1 + (mismatch.mean() / SPOILING_MISMATCH) ** 2
        return fits

    def shadow_misfit(self, echo: Covariances, walker: Sequence[float]) -> float:
        """How far a token's shadow is from that of a lone walker at this xy: about 0 if it is as in training.

        The fits cannot tell this, since they only compare one place with another.
        """
        shadows = echo.shadow[:, -1]
        traces = shadows[:, :: math.isqrt(shadows.shape[1]) + 1].sum(1)
        misfits = np.log(np.vecdot(shadows, self._shadow_inverse(self._nearest_place(walker))) / traces)
        return float(misfits.sum()) / len(misfits)

    def _nearest_place(self, walker: Sequence[float]) -> int:
        return int((self._squares - self._places @ (2 * np.array(walker, np.float32))).argmin())

    def _follow_the_channel(self, number: int) -> None:
        """Once a channel has changed, a packet's gain hides another part of the echo than it did in training."""
        blind = self._receivers[number].blind_directions()
        if np.linalg.norm(blind - self._blind[number]) > BLIND_SHIFT:
            self._blind[number] = blind
            self._fingerprints.change[number] = ignoring(self._stored.change[number], blind)
            self._fingerprints.pairs[number] = ignoring(self._stored.pairs[number], blind)

    def realign(self, changed: bool, walkers: Sequence[Sequence[float]]) -> None:
        """`walkers` are xy places. Only by Doppler shifts are those known without the fingerprints."""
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
