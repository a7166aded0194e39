"""Draws training clips, changed in the ways that the world changes them.

Minutes of walking are easily learnt by heart. So each clip is played at another speed or backwards, louder or softer,
with more noise and lost packets, as if on another day, and sometimes with a halt or with other people added.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.dataset import Stretch
from csi2pc_model.presets.fast.echo import Echo
from csi2pc_model.presets.fast.history import HISTORY
from csi2pc_model.presets.fast.other_days import DAYS, day_matrices
from csi2pc_model.presets.fast.settings import WALKING_M_S, FastSettings
from csi2pc_model.runtime.runner import Array

CLIP_TOKENS = 96
NOISE_SLOTS = 50_000
SPEED_SPREAD = 0.1
BUILD_SPREAD = 0.25  # of the size of a person's echo, which must not count them
GAIN_SPREAD = 0.15  # of each receiver's
EXTRA_NOISE = 0.8  # at most, against the radio's own
DRIFTS, DAY_SHIFT = (0.4, 12.0), 40.0  # of the mean channel, against the noise: within a day, and at most on another
MOST_LOSS = 0.6
HALT_TOKENS = (15, 60)
BREATHS_HZ = (0.18, 0.4)
DEEPEST_BREATH = 1.2  # radians of the echo's phase

# The share of clips that get each change.
HALTED = 0.3
VANISHED = 0.1  # only where nobody leaves in the data
JOINED = 0.55
CROWDED = 0.04
EMPTIED = 0.04
LOSSY = 0.15
DRIFTED = 0.2


class Hardening(NamedTuple):
    """The shares of clips by which the network is kept from relying on fingerprints, which break as a room changes."""

    on_another_day: float
    without_fits: float  # so that the spectra alone can place a person


# Where only the fingerprints place a person, more would cost accuracy.
HARD, GENTLE = Hardening(0.4, 0.15), Hardening(0.1, 0.0)


class Clip(NamedTuple):
    site: int
    echo: Echo  # (receiver, direction, slot), which starts with the first token's history
    mismatch: Array  # (token, receiver)
    folds: NDArray[np.intp]  # (token,)
    known: NDArray[np.bool_]  # (token,)
    people: NDArray[np.void]  # (token, lane), of LABEL, with only the lanes that someone uses
    another_day: bool = False


class Sampler:
    def __init__(
        self,
        stretches: Sequence[Stretch],
        folds: Sequence[NDArray[np.intp]],
        sites: Sequence[Site],
        streams: Sequence[Stream],
        settings: FastSettings,
    ) -> None:
        self._stretches, self._folds, self._settings = stretches, folds, settings
        self.hardening = HARD if settings.by_doppler else GENTLE
        self._moments = np.concatenate([_moments(i, np.flatnonzero(each.known)) for i, each in enumerate(stretches)])
        self._companions = _companions(stretches, folds)
        self._slots = (HISTORY - 1 + CLIP_TOKENS) * settings.token_slots
        self._has_exits = any(map(_has_exit, stretches))
        rng = np.random.default_rng(0)
        self._days = [day_matrices(site, streams, rng) for site in sites]  # each (receiver, day, direction, direction)
        self._noise_sizes = [site.learned["noise"][..., None] for site in sites]
        shape = (len(streams), settings.directions, 2 * (NOISE_SLOTS + self._slots))
        self._unit_noise = (rng.standard_normal(shape, np.float32) * np.float32(0.5**0.5)).view(np.complex64)

    def draw(self, rng: np.random.Generator) -> Clip:
        clip = self._played(self._moments, rng)
        companions = self._companions.get((clip.site, int(clip.folds[CLIP_TOKENS // 2])))
        if rng.random() < HALTED:
            clip = self._halted(clip, rng)
        elif not self._has_exits and rng.random() < VANISHED:
            clip = self._vanished(clip, rng)
        most = self._settings.people + 1 if rng.random() < CROWDED else self._settings.people
        while (
            companions is not None
            and clip.people.shape[1] < most
            and (most > self._settings.people or rng.random() < JOINED)
        ):
            other = self._played(companions, rng)
            if not 0 < other.people.shape[1] <= most - clip.people.shape[1]:
                break
            # Echoes add, so two clips of one site make one with the people of both.
            people = np.concatenate([clip.people, other.people], axis=1)
            clip = clip._replace(echo=clip.echo + other.echo, known=clip.known & other.known, people=people)
        if rng.random() < EMPTIED:
            silence = self._noise(clip.site, rng) * np.float32(rng.uniform(0.5, 2))
            clip = clip._replace(echo=silence, people=clip.people[:, :0])
        if rng.random() < self.hardening.on_another_day:
            clip = self._on_another_day(clip, rng)
        return clip._replace(echo=self._received(clip, rng))

    def _noise(self, site: int, rng: np.random.Generator) -> Echo:
        start = rng.integers(NOISE_SLOTS)
        return self._unit_noise[..., start : start + self._slots] * self._noise_sizes[site]

    def _played(self, moments: NDArray[np.intp], rng: np.random.Generator) -> Clip:
        """What is round one of the moments, at a random speed, forwards or backwards."""
        number, middle = moments[rng.integers(len(moments))]
        stretch = self._stretches[number]
        token_slots, length = self._settings.token_slots, stretch.echo.shape[2]
        count = fft.next_fast_len(round(self._slots * np.exp(rng.normal(0, SPEED_SPREAD))))
        # A start before the stretch's own repeats its first slot, as in a model that has just started.
        earliest = -(HISTORY - 1) * token_slots
        sign, middle_slot = rng.choice((-1, 1)), middle * token_slots + rng.integers(token_slots)
        start = (middle_slot if sign > 0 else length - 1 - middle_slot) - count // 2
        slots = np.clip(start, earliest, max(length - count, earliest)) + np.arange(count)
        if sign < 0:
            slots = length - 1 - slots
        echo = _resampled(stretch.echo[..., slots.clip(0, length - 1)], self._slots)
        echo *= np.float32(np.exp(rng.normal(0, BUILD_SPREAD)))

        speed = count / self._slots
        token_ends = slots[0] + sign * speed * (np.arange(HISTORY, HISTORY + CLIP_TOKENS) * token_slots - 1)
        exact = (token_ends + 1) / token_slots - 1
        tokens = exact.round().astype(int).clip(0, len(stretch.known) - 1)
        people = stretch.people[tokens]
        people = people[:, people["present"].any(axis=0)]
        people["place"] += people["velocity"] * ((exact - tokens) * self._settings.token_s)[:, None, None]
        people["velocity"] *= sign * speed
        return Clip(
            stretch.site,
            echo,
            stretch.mismatch[tokens],
            self._folds[number][tokens],
            stretch.known[tokens] & (abs(exact - tokens) < 1),
            people,
        )

    def _halted(self, clip: Clip, rng: np.random.Generator) -> Clip:
        """A lone walker stops for a while, and only breathes. Few takes have someone who stays in every place."""
        if clip.people.shape[1] != 1:
            return clip
        walking = np.flatnonzero(clip.known & (np.linalg.norm(clip.people["velocity"][:, 0], axis=1) > WALKING_M_S))
        walking = walking[(walking > HALT_TOKENS[0]) & (walking < CLIP_TOKENS - 1)]
        if not len(walking):
            return clip
        token, token_slots = rng.choice(walking), self._settings.token_slots
        tokens, slot = min(rng.integers(*HALT_TOKENS), CLIP_TOKENS - 1 - token), (token + HISTORY) * token_slots
        room = clip.echo[..., slot - 3 * token_slots : slot + 3 * token_slots].mean(2, keepdims=True)
        body = clip.echo[..., slot - 2 : slot].mean(2, keepdims=True) - room
        seconds = np.arange(tokens * token_slots) / self._settings.rate_hz
        breath = np.sin(2 * np.pi * (rng.uniform(*BREATHS_HZ) * seconds + rng.random()))
        # Where the network cannot learn what leaving looks like, breathing is all that tells staying from it.
        depths = rng.uniform(0 if self._has_exits else DEEPEST_BREATH / 3, DEEPEST_BREATH) * rng.uniform(
            -1, 1, (len(body), 1, 1)
        )
        halt = (
            room + body * np.exp(1j * depths * (breath - breath[0])) + self._noise(clip.site, rng)[..., : len(seconds)]
        )

        echo = np.concatenate([clip.echo[..., :slot], halt, clip.echo[..., slot:]], 2, dtype=np.complex64)
        order = np.insert(np.arange(CLIP_TOKENS), token, np.full(tokens, token))[:CLIP_TOKENS]
        people = clip.people[order]
        people["velocity"][token + 1 : token + 1 + tokens] = 0
        return Clip(
            clip.site, echo[..., : self._slots], clip.mismatch[order], clip.folds[order], clip.known[order], people
        )

    def _vanished(self, clip: Clip, rng: np.random.Generator) -> Clip:
        """Everyone's echo fades away, as when they go out of the room."""
        token, token_slots = rng.integers(HALT_TOKENS[0], CLIP_TOKENS), self._settings.token_slots
        slots_left = ((token + HISTORY) * token_slots - np.arange(self._slots)).astype(np.float32)
        share = (slots_left / np.float32(rng.uniform(1, 10) * token_slots)).clip(0, 1)
        people = clip.people.copy()
        people[token:] = np.zeros((), people.dtype)
        return clip._replace(
            echo=clip.echo * share + self._noise(clip.site, rng) * np.sqrt(1 - share**2), people=people
        )

    def _on_another_day(self, clip: Clip, rng: np.random.Generator) -> Clip:
        receivers, day = len(clip.echo), rng.integers(DAYS)
        days = (day + rng.integers(-DAYS // 6, DAYS // 6, receivers)).clip(0, DAYS - 1)
        mismatch = 0.6 * (day / DAYS) ** 2 * np.exp(rng.normal(0, 0.7, receivers))
        echo = self._days[clip.site][np.arange(receivers), days] @ clip.echo
        echo += self._noise(clip.site, rng)[..., :1] * np.float32(DAY_SHIFT * day / DAYS)
        return clip._replace(echo=echo, mismatch=clip.mismatch + mismatch.astype(np.float32), another_day=True)

    def _received(self, clip: Clip, rng: np.random.Generator) -> Echo:
        """With another gain at each receiver, more noise, some drift, and lost packets, whose slots repeat."""
        receivers = len(clip.echo)
        echo = clip.echo * np.exp(rng.normal(0, GAIN_SPREAD, (receivers, 1, 1))).astype(np.float32)
        echo += self._noise(clip.site, rng) * np.float32(rng.uniform(0, EXTRA_NOISE))
        drift = np.exp(rng.uniform(*np.log(DRIFTS))) if rng.random() < DRIFTED else rng.uniform(0, DRIFTS[0])
        echo += self._noise(clip.site, rng)[..., :1] * np.float32(drift)
        if rng.random() < LOSSY:
            heard = rng.random((receivers, 1, self._slots)) > rng.uniform(0, MOST_LOSS)
            echo = np.take_along_axis(echo, np.maximum.accumulate(np.arange(self._slots) * heard, axis=2), axis=2)
        return echo


def _companions(
    stretches: Sequence[Stretch], folds: Sequence[NDArray[np.intp]]
) -> dict[tuple[int, int], NDArray[np.intp]]:
    """By site and fold, the moments that may join a clip. Walkers stand in it thrice, as two are hard to tell apart."""
    moments: dict[tuple[int, int], list[NDArray[np.intp]]] = {}
    for number, (stretch, of_stretch) in enumerate(zip(stretches, folds, strict=True)):
        walking = np.linalg.norm(stretch.people["velocity"], axis=2).max(1) > WALKING_M_S
        for fold in np.unique(of_stretch[stretch.known]).tolist():
            tokens = np.flatnonzero(stretch.known & (of_stretch == fold))
            moments.setdefault((stretch.site, fold), []).append(
                _moments(number, tokens.repeat(1 + 2 * walking[tokens]))
            )
    return {key: np.concatenate(parts) for key, parts in moments.items()}


def _moments(stretch: int, tokens: NDArray[np.intp]) -> NDArray[np.intp]:
    """(moment, stretch and token)."""
    return np.column_stack([np.full_like(tokens, stretch), tokens])


def _has_exit(stretch: Stretch) -> bool:
    """Whether the room is ever both occupied and empty. Played backwards, coming in is leaving too."""
    occupied = stretch.people["present"][stretch.known].any(axis=1)
    return bool(occupied.any() and np.count_nonzero(~occupied) > HALT_TOKENS[0])


def _resampled(echo: Echo, slots: int) -> Echo:
    """By way of the spectrum, which keeps Doppler shifts near half the rate that interpolation would weaken."""
    spectrum, half = fft.fft(echo, norm="forward"), min(slots, echo.shape[2]) // 2
    padded = np.zeros((*echo.shape[:2], slots), np.complex64)
    padded[..., :half], padded[..., -half:] = spectrum[..., :half], spectrum[..., -half:]
    return fft.ifft(padded, norm="forward", overwrite_x=True)
