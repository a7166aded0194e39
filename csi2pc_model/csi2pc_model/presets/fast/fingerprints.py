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
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.echo import Echo
from csi2pc_model.presets.fast.features import HISTORY, flat
from csi2pc_model.runtime.runner import Array

CHANGE, SWAY, SHADOW = range(3)  # the first views
ANCHOR = 8.0  # an extra direction of this constant size makes a covariance hold the mean too
PAIR_TOKENS = 5  # two people take longer to tell apart
PAIR_WEIGHT = 2.0  # of their likelihood, which rests on more tokens
HALVING_MISMATCH = 0.1  # a receiver whose channel has changed by this much counts half
BLIND_SIZE = 5.0  # of the uncertainty along a blind direction, against a fingerprint's usual size


class Covariances(NamedTuple):
    """Each is (receiver, token, direction * direction), and has a trace near 1 unless the echo is faint."""

    change: Array
    sway: Array
    shadow: Array
    lasting_change: Array  # the sum of the last PAIR_TOKENS changes, so its trace is that many times larger

    def part(self, tokens: slice) -> "Covariances":
        return Covariances(*(view[:, tokens] for view in self))


def unflat(values: Array) -> Echo:
    size = math.isqrt(values.shape[-1])
    square = values.reshape(*values.shape[:-1], size, size)
    return (square + square.mT) / 2 + 0.5j * (square - square.mT)


def _covariance(samples: Echo) -> Array:
    """(..., direction, sample) -> (..., direction * direction), in real products, which are the quicker."""
    real, imaginary = samples.real, samples.imag
    left, right = np.concatenate([real + imaginary, imaginary - real], -1), np.concatenate([real, imaginary], -1)
    directions, count = samples.shape[-2:]
    covariance = (left @ right.mT).reshape(*samples.shape[:-2], -1)
    covariance *= 1 / (covariance[..., :: directions + 1].sum(-1, keepdims=True) + np.float32(directions * count))
    return covariance


def covariances(echo: Echo, token_slots: int) -> Covariances:
    """For each token that has its whole history in `echo` (receiver, direction, slot)."""
    tokens = echo.reshape(*echo.shape[:2], -1, token_slots).swapaxes(1, 2)  # (receiver, token, direction, slot)
    means, first = tokens.mean(-1), HISTORY - PAIR_TOKENS
    change = _covariance(tokens[:, first:] - (means[:, first:] + means[:, first - 1 : -1])[..., None] / 2)
    count = change.shape[1] - PAIR_TOKENS + 1
    lately = sliding_window_view(means, HISTORY, axis=1)
    newest = tokens[:, -count:]
    return Covariances(
        change[:, -count:],
        _covariance(lately - lately.mean(-1, keepdims=True)),
        _covariance(np.concatenate([newest, np.full_like(newest[:, :, :1], ANCHOR)], 2)),
        sliding_window_view(change, count, axis=1).swapaxes(2, 3).sum(1),
    )


def _log_ratios(covariance: Array, inverses: Array, weights: Array) -> Array:
    """(token, place), whatever the echo's strength. `weights` is (token, receiver)."""
    misfits = covariance @ inverses  # (receiver, token, place)
    misfits += np.float32(1e-6)
    total = (weights[:, None] @ np.log(misfits, out=misfits).swapaxes(0, 1))[:, 0]
    return total[:, -1:] - total[:, :-1]


def _ignoring(inverses: Array, blind: Echo) -> Array:
    """One receiver's inverses, had each covariance a large part along each of `blind` (Sherman and Morrison)."""
    matrices = unflat(inverses.T)
    used = int(np.count_nonzero(matrices[-1].diagonal()))
    determinants = np.ones((len(matrices), 1, 1), np.float32)  # of the covariances
    for direction in BLIND_SIZE * blind:
        product = matrices @ direction
        growth = (1 + (product @ direction.conj()).real)[:, None, None]
        matrices -= product[:, :, None] * product[:, None].conj() / growth
        determinants *= growth
    return flat(matrices * determinants ** (1 / max(used, 1))).T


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

    def ignoring(self, blind: list[Echo]) -> Self:
        """Without regard to the echo along each receiver's `blind` (count, direction)."""
        change, pairs = (np.stack(list(map(_ignoring, inverses, blind))) for inverses in (self.change, self.pairs))
        return self._replace(change=change, pairs=pairs)

    def shadow_misfit(self, echo: Covariances, place: int) -> float:
        """How far the newest token's shadow is from that place's: about 0 if it is like those of training.

        The fits cannot tell this, since they only compare one place with another.
        """
        shadows, inverses = echo.shadow[:, -1], self.shadow[..., place]
        eigenvalues = np.linalg.eigvalsh(unflat(inverses))
        used = eigenvalues > 1e-6 * eigenvalues[:, -1:]
        usual = used.sum(1) / (used / np.where(used, eigenvalues, 1)).sum(1)
        traces = shadows[:, :: eigenvalues.shape[1] + 1].sum(1)
        return float(np.log(np.vecdot(shadows, inverses) / (traces * usual)).mean())

    def fits(self, echo: Covariances, mismatch: Array) -> Array:
        """(token, view, place): the log likelihood ratio of each place. `mismatch` is (token, receiver)."""
        trust = 1 / (1 + mismatch / HALVING_MISMATCH)
        weights = self.directions * trust / np.sqrt(trust.mean(1, keepdims=True))
        views = [
            _log_ratios(echo.change, self.change, weights),
            _log_ratios(echo.sway, self.change, weights),
            _log_ratios(echo.shadow, self.shadow, weights),
        ]
        if len(self.pair_numbers):
            together = _log_ratios(echo.lasting_change, self.pairs, weights)
            together -= together[:, self.pair_numbers.diagonal()].max(1, keepdims=True)  # against one person
            firsts, seconds = np.triu_indices(len(self.pair_numbers))
            best = together.argmax(1)
            for other in (seconds[best], firsts[best]):
                views.append(PAIR_WEIGHT * np.take_along_axis(together, self.pair_numbers[other], 1) @ self.spreading)
        return np.stack(views, 1)
