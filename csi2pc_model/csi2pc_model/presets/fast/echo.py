"""From packets to the echo: what people add to each receiver's channel, along a few directions, in even slots."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.resampling import means_between
from csi2pc_model.csi.running_channel import RunningChannel
from csi2pc_model.csi.streams import Trace, joined
from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.runtime.runner import Array

Echo = NDArray[np.complex64]  # (..., receiver, direction, slot)

CHANNEL_S = 5.0  # the mean channel follows changes slower than this, and a walker's echo averages out of it


class Token(NamedTuple):
    stamp_ns: int  # the middle of its last slot
    traces: list[Trace]


class Tokeniser:
    """Cuts packets into tokens on a grid that starts at the first packet, however they are handed over.

    A token is complete a slot and a half after its last packet was due, so that the same packet has reached every
    receiver. The grid is set back to match: a token has just been completed whenever ten clouds a second are due.
    """

    def __init__(self, settings: FastSettings) -> None:
        self._slot_ns = round(1e9 / settings.rate_hz)
        self._token_ns = self._slot_ns * settings.token_slots
        self._next_ns: int | None = None
        self._waiting: Sequence[Trace] = []

    def tokens(self, traces: Sequence[Trace], end_ns: int) -> Iterator[Token]:
        if self._next_ns is None:
            self._next_ns = int(traces[0].stamps[0]) + self._token_ns - 3 * self._slot_ns
            self._waiting = traces
        else:
            self._waiting = [joined(old, new) for old, new in zip(self._waiting, traces, strict=True)]
        while self._next_ns + 3 * self._slot_ns // 2 <= end_ns:
            stamp_ns, self._next_ns = self._next_ns, self._next_ns + self._token_ns
            halves = [trace.split(stamp_ns + self._slot_ns // 2) for trace in self._waiting]
            self._waiting = [later for _, later in halves]
            yield Token(stamp_ns, [due for due, _ in halves])


def has_one_antenna(stream: Stream) -> bool:
    """Such a receiver hears no angles, so it also goes by the shadows that people cast on the room's own paths."""
    return stream.receive_count * stream.transmit_count == 1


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
        echo = np.stack([receiver.read(trace, token.stamp_ns) for receiver, trace in parts])
        return echo, np.array([receiver.channel.mismatch for receiver in self.receivers], np.float32)
