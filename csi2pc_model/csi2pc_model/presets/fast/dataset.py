"""All recordings end to end as the `fast` network learns from them: the echo in each slot, the people in each scan."""

import math
import os
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from csi2pc_model.csi.resampling import slot_means
from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.dataset.rooms import room_in
from csi2pc_model.dataset.sites import Site
from csi2pc_model.files import cache_folder
from csi2pc_model.presets.fast.settings import MOST_PEOPLE, FastSettings
from csi2pc_model.reporting import progress
from csi2pc_model.truth.background import find_bodies

BODY_SAMPLES = 96
BLOCK_S = 20.0
GAP_S = 1.0  # without scans, which ends a stretch


def _on_disk(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that the system can page out, however much data there is."""
    with tempfile.TemporaryFile(dir=cache_folder("timelines")) as file:
        # A mapped page that finds the disk full would kill the process with no message.
        os.posix_fallocate(file.fileno(), 0, math.prod(shape) * np.dtype(dtype).itemsize)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


class EchoDataset:
    def __init__(self, recordings: Sequence[tuple[Pairs, int]], sites: Sequence[Site], settings: FastSettings) -> None:
        """`recordings` come with their site's number."""
        self._settings, self._slot_ns = settings, 1e9 / settings.rate_hz
        stretches = [(pairs, site, frames) for pairs, site in recordings for frames in self._stretches(pairs)]
        lengths = [self._slots(pairs, frames) for pairs, _, frames in stretches]
        frame_count = sum(len(pairs) for pairs, _ in recordings)

        self.echo = _on_disk((sum(lengths), settings.directions), np.complex64)
        self.frame_at = _on_disk((sum(lengths),), np.int32)  # each slot's nearest scan
        self.slot_of = np.empty(frame_count, np.int64)
        self.bounds = np.empty((frame_count, 2), np.int64)  # the first and last slot of each frame's stretch
        self.site = np.empty(frame_count, np.int64)
        self.count = np.zeros(frame_count, np.int64)
        self.centres = np.zeros((frame_count, MOST_PEOPLE, 2), np.float32)
        self.bodies = _on_disk((MOST_PEOPLE, frame_count, BODY_SAMPLES, 3), np.float16)  # about x = y = 0

        rng = np.random.default_rng(0)
        slot = frame = 0
        for (pairs, site, frames), length in progress(zip(stretches, lengths, strict=True), "Preparing", len(lengths)):
            ends, here = pairs.ends[frames], slice(frame, frame + len(frames))
            self._fill_echo(self.echo[slot : slot + length], pairs, sites[site], int(ends[-1]))
            slots = length - 1 - np.rint((ends[-1] - ends) / self._slot_ns).astype(np.int64)
            self.frame_at[slot : slot + length] = frame + np.searchsorted(
                (slots[1:] + slots[:-1]) / 2, np.arange(length)
            )
            self.slot_of[here], self.bounds[here], self.site[here] = slot + slots, (slot, slot + length - 1), site
            room = room_in(pairs, sites[site].room)
            for index in frames:
                scan = pairs.scan(index)
                self._fill_people(frame, find_bodies(scan[room.moving(scan)])[:MOST_PEOPLE], rng)
                frame += 1
            slot += length

    def __len__(self) -> int:
        return len(self.site)

    def _stretches(self, pairs: Pairs) -> list[NDArray[np.intp]]:
        return np.split(np.arange(len(pairs)), np.flatnonzero(np.diff(pairs.ends) > GAP_S * 1e9) + 1)

    def _slots(self, pairs: Pairs, frames: NDArray[np.intp]) -> int:
        """From a little before the first scan, where the people are still known, to the last."""
        start_ns = max(pairs.stamps[0][0], pairs.ends[frames[0]] - round(GAP_S / 4 * 1e9))
        return round((pairs.ends[frames[-1]] - start_ns) / self._slot_ns) + 1

    def _fill_echo(self, echo: NDArray[np.complex64], pairs: Pairs, site: Site, end_ns: int) -> None:
        rate_hz = self._settings.rate_hz
        block = max(1, round(BLOCK_S * rate_hz))
        for stop in range(len(echo), 0, -block):
            part, until_ns = echo[max(0, stop - block) : stop], end_ns - round((len(echo) - stop) * self._slot_ns)
            for channel, trace in zip(site.channels, pairs.window(until_ns, len(part) / rate_hz + GAP_S), strict=True):
                if len(trace.stamps):
                    part += slot_means(trace.stamps, channel.echo(channel.aligned(trace)), until_ns, rate_hz, len(part))

    def _fill_people(self, frame: int, bodies: list[NDArray[np.float32]], rng: np.random.Generator) -> None:
        self.count[frame] = len(bodies)
        for person, body in enumerate(bodies):
            centre = self.centres[frame, person] = np.median(body[:, :2], axis=0)
            self.bodies[person, frame] = body[np.resize(rng.permutation(len(body)), BODY_SAMPLES)] - (*centre, 0)
