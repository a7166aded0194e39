"""Takes a receiver's faults out of its packets, against the channel as it is now rather than as it once was."""

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.alignment import TINY, Channel, align, unit, without_slope

Gains = NDArray[np.complex64]  # (..., chain)

LEAST_MATCH = 0.7  # a packet that fits the channel worse is scaled by its own size, so that it does not blow up
MOST_WOBBLE = 0.7  # a chain's gain that strays further from the others' has jumped, and is no echo


class RunningChannel:
    """Follows one receiver's mean channel, whose phases it keeps as near as it can to those of `reference`.

    Moved furniture and a restarted radio then change little in what it gives.

    With `shared_gain`, the chains are taken to have one gain and one phase in each packet. That keeps more of a
    person's echo, and the sign of its Doppler shift, than fitting each chain alone.
    """

    def __init__(self, reference: Channel, tones: tuple[int, ...], shared_gain: bool, blocks: float) -> None:
        """The mean is over about that many `blocks`, each of which is one call of `follow`."""
        self._reference, self._tones, self._shared_gain, self._blocks = reference, tones, shared_gain, blocks
        self._heard = 0
        self.mean = reference  # each chain has length 1
        self._balance: Gains = np.zeros(len(reference), np.complex64)  # the chains' gains against each other
        self._strength = np.zeros(len(reference), np.float32)  # their sizes, which stay steady even if phases jump
        self.wobble: Gains = np.ones((0, len(reference)), np.complex64)  # the last block's gains, against `_balance`

    @property
    def mismatch(self) -> float:
        """The power of the mean's difference from the reference, as a share of its own."""
        difference = (self.mean - self._reference).ravel()
        return float(np.vdot(difference, difference).real) / len(self.mean)

    @property
    def blind(self) -> Channel:
        """(count, chain * tone): the unit vectors along which an echo cannot be told from a packet's gain."""
        if self._shared_gain:
            return (self.mean * self._strength[:, None]).reshape(1, -1)
        return (np.eye(len(self.mean), dtype=np.float32)[..., None] * self.mean).reshape(len(self.mean), -1)

    def follow(self, values: Channel) -> Channel:
        """The next packets (packet, chain, tone) as departures from the reference, with their faults taken out."""
        if not self._heard:
            self.mean = unit(align(values[:1], self._reference, self._tones)[0])
        flat = without_slope(values, self.mean, self._tones)
        gains = np.vecdot(self.mean, flat)  # (packet, chain)
        sizes = np.maximum(np.abs(gains), LEAST_MATCH * np.sqrt(np.vecdot(flat, flat).real)) + TINY
        gains = sizes * _phases(gains)
        aligned = flat * (1 / gains)[..., None]
        strengths = sizes / np.sqrt(np.vecdot(sizes, sizes))[:, None]
        if not self._heard:
            self._balance, self._strength = strengths[0] * _phases(gains[0]), strengths[0]

        balances = gains / (np.vecdot(self._balance, gains) + TINY)[:, None]
        self.wobble = balances / (self._balance + TINY)
        echo = aligned
        if self._shared_gain:
            echo = aligned * np.where(np.abs(self.wobble - 1) < MOST_WOBBLE, self.wobble, 1)[..., None]
        # Each chain's echo is scaled by its present strength, so that a chain in a fade does not magnify it.
        chains = np.float32(len(self.mean) ** -0.5)
        departure = (echo - self.mean) * self._strength[:, None] + (self.mean - self._reference) * chains
        count = len(values)  # sum and divide, since `mean` takes thrice as long on so few
        self._update(aligned.sum(0) / count, balances.sum(0) / count, strengths.sum(0) / count)
        return departure.astype(np.complex64, copy=False)

    def _update(self, channel: Channel, balance: Gains, strength: NDArray[np.float32]) -> None:
        self._heard += 1
        weight = np.float32(1 / min(self._heard, self._blocks))
        moved = self.mean + weight * (channel - self.mean)
        self.mean = align(moved[None], self._reference, self._tones)[0]
        # Whatever phase that took out of a chain now counts as a part of its gain.
        balance = (self._balance + weight * (balance - self._balance)) * _phases(np.vecdot(self.mean, moved))
        self._balance = unit(balance)
        self._strength = self._strength + weight * (strength - self._strength)


def _phases(gains: Gains) -> Gains:
    """The same phases with a size of 1. Zero counts as phase 0."""
    return np.sign(gains + TINY)
