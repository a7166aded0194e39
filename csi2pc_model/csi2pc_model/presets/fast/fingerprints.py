"""How well the echo fits each place in the room.

A person's echo comes by the same few paths whenever they are at one place. Its phases turn with every step, but the
delays and angles stay, and so does its covariance. That is the place's fingerprint, and a likelihood ratio says how
much better it explains the echo than the covariance of the whole room does. The echo is seen in these views:

- Change: what varies within a token, which shows people who move.
- Sway: what varies over two seconds, which shows people who only breathe. It has the same fingerprints.
- Shadow: the echo with its mean, which holds the paths that a body blocks. It places best, and breaks soonest.
- For a model of several people, one view for each of the two places whose fingerprints together fit the change best.
  One place alone would be found halfway between them.
"""

import math
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.echo import Echo
from csi2pc_model.presets.fast.history import PAIR_TOKENS, EchoHistory
from csi2pc_model.runtime.runner import Array

CHANGE, SWAY, SHADOW = range(3)  # the first views
ANCHOR = 8.0  # an extra direction of this constant size makes a covariance hold the mean too
PAIR_WEIGHT = 2.0  # of two people's likelihood, which rests on more tokens
HALVING_MISMATCH = 0.1  # a receiver whose channel has changed by this much counts half
BLIND_SIZE = 5.0  # of the uncertainty along a blind direction, against a fingerprint's usual size


class Covariances(NamedTuple):
    """Each is (receiver, token, direction * direction), and has a trace near 1 unless the echo is faint."""

    changes: Array  # with PAIR_TOKENS - 1 earlier tokens first
    sway: Array
    shadow: Array

    @classmethod
    def of(cls, history: EchoHistory) -> Self:
        receivers, tokens, _, slots = history.tokens.shape
        anchor = np.full((receivers, tokens, 1, slots), ANCHOR, np.complex64)
        anchored = np.concatenate([history.tokens, anchor], 2)
        return cls(_covariance(history.change), _covariance(history.sway), _covariance(anchored))

    @property
    def change(self) -> Array:
        return self.changes[:, PAIR_TOKENS - 1 :]

    def lasting_change(self) -> Array:
        """The sum of each token's last PAIR_TOKENS changes."""
        count = self.sway.shape[1]
        return np.add.reduce([self.changes[:, start : start + count] for start in range(PAIR_TOKENS)])

    def part(self, start: int, end: int) -> "Covariances":
        changes = self.changes[:, start : end + PAIR_TOKENS - 1]
        return Covariances(changes, self.sway[:, start:end], self.shadow[:, start:end])


def unflat(values: Array) -> Echo:
    size = math.isqrt(values.shape[-1])
    square = values.reshape(*values.shape[:-1], size, size)
    return (square + square.mT) / 2 + 0.5j * (square - square.mT)


def _covariance(samples: Echo) -> Array:
    """(..., direction, sample) -> (..., direction * direction), as `flat` gives it."""
    directions, count = samples.shape[-2:]
    # Real plus imaginary of a * conj(b) is the real part of (1 - i) a * conj(b): one product of real matrices.
    left, right = (samples * (1 - 1j)).view(np.float32), samples.view(np.float32)
    covariance = (left @ right.mT).reshape(*samples.shape[:-2], -1)
    covariance *= 1 / (covariance[..., :: directions + 1].sum(-1, keepdims=True) + directions * count)
    return covariance


def _log_ratios(covariance: Array, inverses: Array, weights: Array) -> Array:
    """(token, place), whatever the echo's strength. `weights` is (token, receiver)."""
    misfits = covariance @ inverses  # (receiver, token, place)
    misfits += np.float32(1e-6)
    total = (weights[:, None] @ np.log(misfits, out=misfits).swapaxes(0, 1))[:, 0]
    return total[:, -1:] - total[:, :-1]


def ignoring(inverses: Array, blind: Echo) -> Array:
    """One receiver's inverses (direction * direction, place), without regard to the echo along `blind`.

    They are as if each covariance had a large part along each row of `blind`, by Sherman and Morrison's formula.
    """
    size = blind.shape[1]
    used = max(1, int(np.count_nonzero(inverses[:: size + 1, -1])))
    basis = unflat(np.eye(size * size, dtype=np.float32))  # the matrix that each value of a flat one stands for
    determinants = np.ones(inverses.shape[1], np.float32)  # of the covariances
    for direction in BLIND_SIZE * blind:
        # Each inverse times the direction (direction, place), in real products, which are the quicker.
        times_direction = (basis @ direction).T
        real, imaginary = np.split(np.vstack([times_direction.real, times_direction.imag]) @ inverses, 2)
        growth = 1 + direction.real @ real + direction.imag @ imaginary
        left = np.array([real + imaginary, imaginary - real]) / growth
        outer = np.einsum("kip,kjp->ijp", left, np.array([real, imaginary])).reshape(inverses.shape)  # flat
        inverses = np.subtract(inverses, outer, out=outer)
        determinants *= growth
    return inverses * determinants ** (1 / used)


@cache
def _places_of_pairs(count: int) -> list[NDArray[np.intp]]:
    """The second place of each pair, and the first."""
    firsts, seconds = np.triu_indices(count)
    return [seconds, firsts]


class Fingerprints(NamedTuple):
    """The first three are inverse covariances (receiver, direction * direction, place), with determinants of 1.

    The last place of each stands for the whole room.
    """

    change: Array
    shadow: Array
    pairs: Array  # of a few places, the pair places, taken two at a time; empty in a model of one person
    pair_numbers: NDArray[np.intp]  # (pair place, pair place): which of `pairs` those two are
    spreading: Array  # (pair place, place): interpolates from the few places to all
    directions: Array  # (receiver,): how many are used

    @classmethod
    def of(cls, site: Site) -> Self:
        return cls(*(site.learned[name] for name in cls._fields))

    def shadow_inverse(self, place: int) -> Array:
        """(receiver, direction * direction): that place's, scaled so that its covariance gives its own trace."""
        inverses = self.shadow[..., place]
        eigenvalues = np.linalg.eigvalsh(unflat(inverses))
        used = eigenvalues > 1e-6 * eigenvalues[:, -1:]
        traces = (used / np.where(used, eigenvalues, 1)).sum(1)  # of the covariances
        return inverses * (traces / used.sum(1))[:, None]

    def fits(self, echo: Covariances, mismatch: Array) -> Array:
        """(token, view, place): the log likelihood ratio of each place. `mismatch` is (token, receiver)."""
        trust = 1 / (1 + mismatch / HALVING_MISMATCH)
        weights = self.directions * trust / np.sqrt(trust.sum(1, keepdims=True) / trust.shape[1])
        views = [
            _log_ratios(echo.change, self.change, weights),
            _log_ratios(echo.sway, self.change, weights),
            _log_ratios(echo.shadow, self.shadow, weights),
        ]
        if len(self.pair_numbers):
            together = _log_ratios(echo.lasting_change(), self.pairs, weights)
            together -= together[:, self.pair_numbers.diagonal()].max(1, keepdims=True)  # against one person
            best = together.argmax(1)
            for places_of_pairs in _places_of_pairs(len(self.pair_numbers)):
                with_other = np.take_along_axis(together, self.pair_numbers[places_of_pairs[best]], 1)
                views.append(PAIR_WEIGHT * with_other @ self.spreading)
        return np.concatenate(views, 1).reshape(len(mismatch), len(views), -1)
