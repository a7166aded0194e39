"""From packets to the echo: what people add to each receiver's channel, along a few directions, in even slots."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.blocks import BlockCutter
from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.resampling import means_between
from csi2pc_model.csi.running_channel import RunningChannel
from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import Array

Echo = NDArray[np.complex64]  # (..., receiver, direction, slot)

CHANNEL_S = 5.0  # the mean channel follows changes slower than this, and a walker's echo averages out of it


class Token(NamedTuple):
    stamp_ns: int  # the middle of its last slot
    traces: list[Trace]


class Tokeniser:
    """Cuts packets into tokens. One is ready a slot and a half after its last packet was due."""

    def __init__(self, settings: FastSettings) -> None:
        slot_ns = round(1e9 / settings.rate_hz)
        self._half_slot_ns = slot_ns // 2
        self._cutter = BlockCutter(slot_ns * settings.token_slots, wait_ns=slot_ns, early_ns=5 * slot_ns // 2)

    def tokens(self, traces: Sequence[Trace], end_ns: int) -> Iterator[Token]:
        for block in self._cutter.blocks(traces, end_ns):
            yield Token(block.end_ns - self._half_slot_ns, block.traces)


def site_distances(sites: Sequence[Site], traces: Sequence[Trace]) -> Array:
    """From each site's channels. It is a geometric mean, since a receiver in a fade changes far more than the rest."""
    distances = []
    for site in sites:
        gaps = [
            np.square(np.abs(channel.aligned(trace).mean(0) - channel.reference)).sum()
            for channel, trace in zip(site.channels, traces, strict=True)
            if len(trace.stamps)
        ]
        distances.append(np.exp(np.log(np.add(gaps, 1e-9)).mean()) if gaps else 1.0)
    return np.array(distances, np.float32)


def running_channel(
    site: Site, receiver: int, stream: Stream, shared_gain: bool, settings: FastSettings
) -> RunningChannel:
    """One that is given a token's packets at a time."""
    return RunningChannel(site.channels[receiver].reference, stream.tones, shared_gain, settings.tokens_in(CHANNEL_S))


class ReceiverEcho:
    """Reads one receiver's part of each token."""

    def __init__(self, site: Site, number: int, stream: Stream, settings: FastSettings) -> None:
        self.projection: Echo = site.learned[f"{number}.projection"]  # (chain * tone, direction)
        self.channel = running_channel(site, number, stream, bool(site.learned["shared_gain"][number]), settings)
        sizes = np.linalg.norm(self.projection, axis=0)
        self.directions = int(np.count_nonzero(sizes))
        self.size = float(sizes.sum()) / self.directions if self.directions else 1.0  # of a direction that is used
        self.departures = np.zeros((0, len(self.projection)), np.complex64)  # of the newest token's packets
        self._edges_ns = np.rint((np.arange(-settings.token_slots, 1) + 0.5) * 1e9 / settings.rate_hz).astype(np.int64)
        self._newest: Echo | None = None  # the last packet's echo
        self.turn_by(None)

    def read(self, trace: Trace, stamp_ns: int) -> Echo:
        """(direction, slot). An empty slot repeats the packet before it."""
        _, stamps, values = trace
        echo = np.zeros((1, self.projection.shape[1]), np.complex64) if self._newest is None else self._newest
        self.departures = self.departures[:0]
        if len(stamps):
            self.departures = self.channel.follow(values).reshape(len(stamps), -1)
            new = self.departures @ self._turned + self._offset
            echo = np.concatenate([new[:1] if self._newest is None else echo, new])
            self._newest = new[-1:]
        return means_between(echo, 1 + stamps.searchsorted(stamp_ns + self._edges_ns, "right")).T

    def turn_by(self, turns: Echo | None) -> None:
        """From now on, turn each value's phase by these (chain * tone), or not at all."""
        if turns is None:
            self._turned, self._offset = self.projection, np.zeros(self.projection.shape[1], np.complex64)
            return
        before, self._turned = self._turned, self.projection * turns[:, None]
        if len(self.departures):  # a jump in the echo would look like movement
            self._offset = self._offset + self.departures.mean(0) @ (before - self._turned)

    def blind_directions(self) -> Echo:
        """(count, direction): those of the channel, on a scale where the echo's own directions are 1."""
        return self.channel.blind @ self._turned / self.size


class EchoReader:
    """Reads the tokens of one site in turn."""

    def __init__(self, site: Site, streams: Sequence[Stream], settings: FastSettings) -> None:
        self.receivers = [ReceiverEcho(site, number, stream, settings) for number, stream in enumerate(streams)]

    def read(self, token: Token) -> tuple[Echo, Array]:
        """The token's echo (receiver, direction, slot), and how far each receiver's channel is from the site's."""
        parts = zip(self.receivers, token.traces, strict=True)
        echo = np.array([receiver.read(trace, token.stamp_ns) for receiver, trace in parts])
        return echo, np.array([receiver.channel.mismatch for receiver in self.receivers], np.float32)
