"""Draws training samples from a dataset, changed in the ways that the world changes them.

Minutes of walking are easily learnt by heart, so each sample is played at another speed or backwards, louder or
softer, with more noise, lost packets and a drifted channel, and sometimes added to another for a second person.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.dataset.sites import Echo, Site
from csi2pc_model.presets.fast.dataset import EchoDataset
from csi2pc_model.presets.fast.settings import FastSettings

SPEED_SPREAD = 0.1
GAIN_SPREAD = 0.15
EXTRA_NOISE = 0.8  # at most, against the radio's own
DRIFT = 0.3  # at most, against the echo's usual size
FURNITURE_SHARE = 0.35
LOSSY_SHARE, MOST_LOSS = 0.15, 0.5
SHORT_SHARE = 0.05
JOINED_SHARE = 0.3
EMPTIED_SHARE = 0.04  # where the data has hardly any empty room


class Samples(NamedTuple):
    echo: Echo  # (sample, slot, direction)
    site: NDArray[np.int64]
    present: NDArray[np.bool_]  # (sample, token, person)
    centres: NDArray[np.float32]  # (sample, token, person, xy)
    bodies: NDArray[np.float32]  # (sample, person, point, xyz), at the last token


def _noise(rng: np.random.Generator, *shape: int) -> Echo:
    return rng.standard_normal((*shape[:-1], 2 * shape[-1]), np.float32).view(np.complex64) * np.float32(0.5**0.5)


class Sampler:
    def __init__(self, dataset: EchoDataset, sites: Sequence[Site], settings: FastSettings) -> None:
        self._dataset, self._settings = dataset, settings
        self._frames_at = [np.flatnonzero(dataset.site == site) for site in range(len(sites))]
        self._noise = np.stack([_noise_levels(site) for site in sites])  # (site, direction)
        # The channel of a room with nobody in it is not known without a take of one. The median is near it.
        some = [dataset.echo[dataset.slot_of[frames[:: len(frames) // 4000 + 1]]] for frames in self._frames_at]
        self._rest = np.stack([np.median(echo.view(np.float32), axis=0) for echo in some]).view(np.complex64)
        self._sizes = np.stack(
            [np.median(np.abs(echo - rest), axis=0) for echo, rest in zip(some, self._rest, strict=True)]
        )
        self._lacks_empty = np.array([np.mean(dataset.count[frames] == 0) < 0.01 for frames in self._frames_at])

    def draw(self, count: int, rng: np.random.Generator) -> Samples:
        samples = self._played(rng.integers(len(self._dataset), size=count), rng)
        if self._settings.people > 1:
            self._join(samples, rng)
        echo, site = samples.echo, samples.site
        noise = _noise(rng, *echo.shape) * self._noise[site, None]
        emptied = self._lacks_empty[site] & (rng.random(count) < EMPTIED_SHARE)
        echo[emptied] = self._rest[site[emptied], None] + noise[emptied, ::-1]
        samples.present[emptied] = False

        def each(values: NDArray[np.floating]) -> NDArray[np.float32]:
            return values.astype(np.float32)[:, None, None]

        echo *= each(np.exp(rng.normal(0, GAIN_SPREAD, count)))
        echo += noise * each(rng.uniform(0, EXTRA_NOISE, count))
        echo += _noise(rng, count, 1, echo.shape[2]) * self._sizes[site, None] * each(rng.uniform(0, DRIFT, count))
        # Moved furniture echoes as a person would who stood perfectly still.
        frozen = self._dataset.echo[self._dataset.slot_of[self._others(site, rng)]] - self._rest[site]
        size = rng.random(count) * (rng.random(count) < FURNITURE_SHARE) * np.exp(2j * np.pi * rng.random(count))
        echo += (frozen * size[:, None]).astype(np.complex64)[:, None]
        self._lose_packets(echo, rng)
        return samples

    def _others(self, sites: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        """Any frame of each of these sites."""
        return np.array([rng.choice(self._frames_at[site]) for site in sites], np.int64)

    def _played(self, frames: NDArray[np.int64], rng: np.random.Generator) -> Samples:
        speeds = np.exp(rng.normal(0, SPEED_SPREAD, len(frames))) * rng.choice((-1, 1), len(frames))
        return play(self._dataset, frames, self._settings, speeds, rng.integers(-2, 3, len(frames)))

    def _join(self, samples: Samples, rng: np.random.Generator) -> None:
        """Echoes add, so two samples of one site make one with the people of both."""
        chosen = np.flatnonzero(rng.random(len(samples.site)) < JOINED_SHARE)
        others = self._played(self._others(samples.site[chosen], rng), rng)
        for j, i in enumerate(chosen):
            first, added = samples.present[i].sum(1).max(), others.present[j].sum(1).max()
            if first and added and first + added <= self._settings.people:
                samples.echo[i] += others.echo[j] - self._rest[samples.site[i]]
                samples.present[i, :, first : first + added] = others.present[j, :, :added]
                samples.centres[i, :, first : first + added] = others.centres[j, :, :added]
                samples.bodies[i, first : first + added] = others.bodies[j, :added]

    def _lose_packets(self, echo: Echo, rng: np.random.Generator) -> None:
        """A lost packet's slot repeats the one before, and a short window its first, as in slot_means."""
        count, slots, _ = echo.shape
        loss = rng.uniform(0, MOST_LOSS, (count, 1)) * (rng.random((count, 1)) < LOSSY_SHARE)
        first = rng.integers(slots, size=(count, 1)) * (rng.random((count, 1)) < SHORT_SHARE)
        kept = np.maximum.accumulate(np.arange(slots) * (rng.random((count, slots)) >= loss), axis=1)
        echo[:] = echo[np.arange(count)[:, None], np.maximum(kept, first)]


def _noise_levels(site: Site) -> NDArray[np.float32]:
    """The radio's noise in each direction of the echo."""
    levels = []
    for channel in site.channels:
        weights = np.broadcast_to(channel.weights, channel.reference.shape).reshape(-1, 1)
        levels.append(np.linalg.norm(channel.projection / np.maximum(weights, 1e-9), axis=0))
    return np.sum(levels, axis=0)


def play(
    dataset: EchoDataset,
    frames: NDArray[np.int64],
    settings: FastSettings,
    speeds: NDArray[np.floating] | float = 1.0,
    shifts: NDArray[np.int64] | int = 0,
) -> Samples:
    """The windows that end at these frames, `shifts` slots off. A negative speed plays the future backwards."""
    ages = np.rint(np.multiply.outer(speeds, np.arange(settings.slots)[::-1])).astype(np.int64)
    slots = ((dataset.slot_of[frames] + shifts)[:, None] - ages).clip(*dataset.bounds[frames].T[..., None])
    seen = dataset.frame_at[slots[:, settings.token_slots - 1 :: settings.token_slots]]  # (sample, token)
    people = settings.people
    present = np.arange(people) < dataset.count[seen][..., None]
    bodies = dataset.bodies[:people, seen[:, -1]].swapaxes(0, 1).astype(np.float32)
    return Samples(dataset.echo[slots], dataset.site[frames], present, dataset.centres[seen, :people], bodies)
