"""Takes each place's fingerprints from the training data."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from csi2pc_model.presets.fast.dataset import Stretch
from csi2pc_model.presets.fast.features import flat
from csi2pc_model.presets.fast.fingerprints import Covariances, Fingerprints, unflat
from csi2pc_model.presets.fast.history import HISTORY, EchoHistory, with_history
from csi2pc_model.presets.fast.settings import WALKING_M_S, FastSettings
from csi2pc_model.runtime.runner import Array
from csi2pc_model.truth.fitting import spread_out

FOLDS = 8
PAIR_PLACES = 56
PIECE_TOKENS = 500  # that are worked on at once

# How much a token counts for a place, against one of a lone walker right there.
NEAR_M = 0.13  # the width of the bell that it falls off by
FAR_M, FAR_SHARE = 0.36, 0.02  # a wider one, for places that were seldom visited
ANYWHERE_SHARE = 1e-5
STAYING_SHARE = 0.1  # someone who stays shows the same pose again and again
COMPANY_SHARE = 0.02  # the echo of several people is a poor fingerprint of each
EARLIER_SHARE = 3.0  # for a fingerprint of the model that is being adapted


def _folds(stretches: Sequence[Stretch]) -> list[NDArray[np.intp]]:
    """Cuts one site's time into FOLDS equal parts, and gives the part of each stretch's tokens."""
    bounds = np.cumsum([0, *(len(stretch.known) for stretch in stretches)])
    return [np.arange(start, end) * FOLDS // bounds[-1] for start, end in pairwise(bounds)]


def _nearness(places: Array, moments: Array) -> Array:
    """(place and then the whole room, moment), for moments at these xy."""
    squares = cdist(places, moments, "sqeuclidean")
    bells = np.exp(-squares / (2 * NEAR_M**2)) + FAR_SHARE * np.exp(-squares / (2 * FAR_M**2)) + ANYWHERE_SHARE
    return np.pad(bells, ((0, 1), (0, 0)), constant_values=1).astype(np.float32)


def _weights(people: NDArray[np.void], places: Array, token_s: float) -> Array:
    """(place and then the whole room, token)."""
    weights = np.zeros((len(places) + 1, len(people)), np.float32)
    alone = np.where(people["present"].sum(1) == 1, 1, COMPANY_SHARE)
    for lane in people.T[people["present"].any(0)]:
        velocity = lane["velocity"][:, :2]
        pace = np.clip(np.linalg.norm(velocity, axis=1) / WALKING_M_S, STAYING_SHARE, 1)
        weights += lane["present"] * alone * pace * _nearness(places, lane["place"][:, :2] - velocity * token_s / 2)
    return weights


def _inverted(matrices: Array, used: NDArray[np.bool_]) -> Array:
    """Flat ones (receiver, place, direction * direction) of any size -> their inverses, with determinants of 1."""
    squares = unflat(matrices.astype(float))
    inverses = np.zeros(squares.shape, np.complex64)
    for receiver, count in enumerate(used.sum(1).tolist()):
        chosen = np.ix_(np.arange(squares.shape[1]), used[receiver], used[receiver])
        square = squares[receiver][chosen]
        square += np.eye(count) * (1e-5 * np.trace(square.real, axis1=1, axis2=2)[:, None, None] + 1e-20)
        size = np.exp(np.linalg.slogdet(square).logabsdet / max(count, 1))
        inverses[receiver][chosen] = np.linalg.inv(square / size[:, None, None])
    return flat(inverses)


def _with_trace_1(matrices: Array) -> Array:
    return matrices / (np.trace(unflat(matrices).real, axis1=-2, axis2=-1)[..., None] + 1e-20)


class Survey:
    """One site's fingerprints.

    A moment fits fingerprints that it helped to make far better than a new one would. So the network learns from
    those that leave out the moment's fold.
    """

    def __init__(
        self, stretches: Sequence[Stretch], learned: Mapping[str, NDArray[Any]], settings: FastSettings
    ) -> None:
        """`learned` is the site's. If it has fingerprints already, they fill in where the stretches say little."""
        self._settings = settings
        self._used = learned["noise"] > 0  # (receiver, direction)
        self._used_with_anchor = np.pad(self._used, ((0, 0), (0, 1)), constant_values=True)
        visited = [stretch.people["place"][stretch.people["present"]][:, :2] for stretch in stretches]
        everywhere = np.concatenate([learned.get("places", np.zeros((0, 2), np.float32)), *visited])
        self.places = np.resize(spread_out(everywhere, settings.places), (settings.places, 2))  # too few are repeated
        self.folds = _folds(stretches)

        # Weighted sums. The fold after the last is for earlier fingerprints.
        shape = (FOLDS + 1, len(self._used), settings.places + 1)
        self._change = np.zeros((*shape, settings.directions**2), np.float32)
        self._shadow = np.zeros((*shape, (settings.directions + 1) ** 2), np.float32)
        self._loudness = np.zeros((*shape, 2), np.float32)  # of a walker's log power, and of the weights alone
        for stretch, folds in zip(stretches, self.folds, strict=True):
            self._add(stretch, folds)
        if "places" in learned:
            weights = EARLIER_SHARE * _nearness(self.places, learned["places"])
            self._change[FOLDS] = weights @ _with_trace_1(_inverted(learned["change"].mT[:, :-1], self._used))
            shadows = _inverted(learned["shadow"].mT[:, :-1], self._used_with_anchor)
            self._shadow[FOLDS] = weights @ _with_trace_1(shadows)

    def _add(self, stretch: Stretch, folds: NDArray[np.intp]) -> None:
        slots = self._settings.token_slots
        echo = with_history(stretch.echo, slots)
        starts = np.union1d(np.arange(0, len(folds), PIECE_TOKENS), np.flatnonzero(np.diff(folds)) + 1)
        for start, end in pairwise([*starts, len(folds)]):
            people, fold = stretch.people[start:end], folds[start]
            weights = _weights(people, self.places, self._settings.token_s)
            views = Covariances.of(EchoHistory.of(echo[..., start * slots : (end + HISTORY - 1) * slots], slots))
            self._change[fold] += weights @ views.change
            self._shadow[fold] += weights @ views.shadow

            tokens = stretch.echo[..., start * slots : end * slots].reshape(*self._used.shape, -1, slots)
            levels = np.log(tokens.var(3).sum(1) + 1)  # (receiver, token)
            walking = np.linalg.norm(people["velocity"], axis=2).max(1) > WALKING_M_S
            self._loudness[fold] += (weights * np.maximum(walking, 0.01)) @ np.stack([levels, np.ones_like(levels)], 2)

    def fingerprints(self, without_fold: int | None = None) -> Fingerprints:
        kept = np.arange(FOLDS + 1) != without_fold
        change, shadow, loudness = (sums[kept].sum(0) for sums in (self._change, self._shadow, self._loudness))
        pairs, numbers, spreading = self._pairs(change[:, :-1], loudness[:, :-1])
        inverses = [
            _inverted(change, self._used),
            _inverted(shadow, self._used_with_anchor),
            _inverted(np.concatenate([pairs, change[:, -1:]], 1), self._used),
        ]
        change, shadow, pairs = (np.ascontiguousarray(inverse.mT) for inverse in inverses)
        return Fingerprints(change, shadow, pairs, numbers, spreading, self._used.sum(1).astype(np.float32))

    def _pairs(self, change: Array, loudness: Array) -> tuple[Array, NDArray[np.intp], Array]:
        """The covariances of pairs, and Fingerprints' `pair_numbers` and `spreading`.

        Two people's covariances add, each by how strongly a walker is heard from there.
        """
        few = self.places[: PAIR_PLACES if self._settings.people > 1 else 0]
        squares = cdist(few[np.argsort(few[:, 0])], self.places, "sqeuclidean")
        reach_m = max(np.sqrt(squares.min(0, initial=100)).mean(), NEAR_M / 2)
        nearness = np.exp(-squares / (2 * reach_m**2)) + 1e-12
        levels, weights = np.moveaxis(nearness @ loudness, 2, 0)
        alone = _with_trace_1(nearness @ change) * np.exp(levels / (weights + 1e-20))[..., None]

        firsts, seconds = np.triu_indices(len(few))
        numbers = np.zeros((len(few), len(few)), np.intp)
        numbers[firsts, seconds] = numbers[seconds, firsts] = np.arange(len(firsts))
        return alone[:, firsts] + alone[:, seconds], numbers, (nearness / nearness.sum(0)).astype(np.float32)
