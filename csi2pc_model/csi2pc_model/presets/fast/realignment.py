"""Makes the fingerprints hold again after the room has changed.

A packet's antenna phases and its delay are known only against the room's own channel. When that changes, they are all
off by constants, which is enough to spoil every fingerprint. Doppler shifts still place a walker roughly, and a few
seconds of those places show the constants: they are the ones with which the echo fits the fingerprints there.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.phasor import phasor
from csi2pc_model.presets.fast.echo import Echo, ReceiverEcho
from csi2pc_model.presets.fast.fingerprints import BLIND_SIZE, unflat
from csi2pc_model.runtime.runner import Array

MOMENTS, FEWEST_MOMENTS = 40, 6
PACKETS = 4  # of a token, that are kept
NEAR, ANYWHERE = 15, 16  # candidates that are tried in a round
STEPS = (0.04, 0.12, 0.35)  # radians, by which a near one may differ from the best so far
USUAL_DELAY = 0.4  # radians, at a tone of usual distance from the centre
SETTLING_ROUNDS = 10
LIKELY_TURN = 3.0  # radians, for a mismatch of 1; so a channel that has hardly changed is hardly turned
INDEPENDENT_SHARE = 0.3  # of the moments, since neighbours are alike


class Moment(NamedTuple):
    change: Echo  # (packet, chain * tone)
    inverse: Echo  # (direction, direction): the fingerprint of the walker's place


def _phase_patterns(stream: Stream) -> Array:
    """(constant, chain * tone): what a radian of each adds. The first chain's phase is left as it is."""
    chains, tones = stream.chains, np.array(stream.tones, np.float32)
    of_chains = np.repeat(np.eye(chains, dtype=np.float32)[1:], len(tones), axis=1)
    return np.vstack([of_chains, np.tile(tones / (tones.std() or 1), chains)])


class Realignment:
    """A random search for one receiver's constants, a round at a time, so that no token takes long."""

    def __init__(self, receiver: ReceiverEcho, stream: Stream, inverses: Array) -> None:
        """`inverses` are the receiver's part of Fingerprints.change."""
        self._receiver, self._inverses = receiver, inverses
        self._patterns = _phase_patterns(stream)
        self._constants = np.zeros(len(self._patterns), np.float32)
        self._moments: deque[Moment] = deque(maxlen=MOMENTS)
        self._rng = np.random.default_rng(0)
        self._rounds = 0

    @property
    def settled(self) -> bool:
        return self._rounds >= SETTLING_ROUNDS

    def add(self, place: int) -> None:
        """In the receiver's newest token, a lone walker was at this place."""
        departures = self._receiver.departures
        if len(departures) >= PACKETS:
            some = departures[np.linspace(0, len(departures) - 1, PACKETS).astype(int)]
            self._moments.append(Moment(some - departures.mean(0), unflat(self._inverses[:, place])))

    def search(self) -> None:
        if len(self._moments) < FEWEST_MOMENTS:
            return
        candidates = self._candidates()
        turns = phasor(candidates @ self._patterns)
        unlikeliness = np.square(candidates).sum(1) / (2 * LIKELY_TURN**2 * (self._receiver.channel.mismatch + 1e-6))
        best = int(np.argmin(INDEPENDENT_SHARE * self._misfits(turns) + unlikeliness))
        self._constants, self._rounds = candidates[best], self._rounds + 1
        self._receiver.turn_by(turns[best])

    def _candidates(self) -> Array:
        """(candidate, constant): the best so far, some near it, and some anywhere, lest it be only a local best."""
        steps = self._rng.normal(size=(NEAR, len(self._constants))) * self._rng.choice(STEPS, (NEAR, 1))
        anywhere = self._rng.uniform(-np.pi, np.pi, (ANYWHERE, len(self._constants)))
        anywhere[:, -1] = self._rng.normal(0, USUAL_DELAY, ANYWHERE)
        candidates = np.vstack([self._constants, self._constants + steps, anywhere])
        return ((candidates + np.pi) % (2 * np.pi) - np.pi).astype(np.float32)

    def _misfits(self, turns: Echo) -> NDArray[np.floating]:
        """For each of the turns (candidate, chain * tone): the negative log likelihood of all the moments."""
        changes, inverses = map(np.stack, zip(*self._moments, strict=True))
        projections = self._receiver.projection[:, None] * turns.T[..., None]  # (chain * tone, candidate, direction)
        projections = projections.reshape(len(projections), -1)
        blind = BLIND_SIZE * self._receiver.channel.blind / self._receiver.size
        rows = np.concatenate([changes, np.broadcast_to(blind, (len(changes), *blind.shape))], 1)
        echoes = (rows.reshape(-1, len(projections)) @ projections).reshape(len(rows), -1, inverses.shape[-1])
        weighted = echoes @ inverses.mT
        echoes, weighted = (part.reshape(*rows.shape[:2], len(turns), -1) for part in (echoes, weighted))

        # As in Fingerprints.ignoring, what lies along a blind direction is not held against a candidate.
        squares = np.vecdot(echoes, weighted).real  # (moment, packet and then blind direction, candidate)
        growth = 1 + squares[:, PACKETS:]
        along = np.abs(np.vecdot(echoes[:, :PACKETS, None], weighted[:, None, PACKETS:])) ** 2
        whole = squares[:, :PACKETS].sum(1)
        misfits = np.maximum(whole - (along.sum(1) / growth).sum(1), 0.01 * whole) + 1e-6
        return (self._receiver.directions * np.log(misfits) + np.log(growth).sum(1)).sum(0)
