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


class EchoReader:
    """Reads the tokens of one site in turn."""

    def __init__(self, site: Site, streams: Sequence[Stream], settings: FastSettings) -> None:
        self._projections = [site.learned[f"{i}.projection"] for i in range(len(streams))]  # (chain * tone, direction)
        self._channels = [
            running_channel(site, i, stream, bool(site.learned["shared_gain"][i]), settings)
            for i, stream in enumerate(streams)
        ]
        self._edges_ns = np.rint((np.arange(-settings.token_slots, 1) + 0.5) * 1e9 / settings.rate_hz).astype(np.int64)
        self._newest = np.zeros((len(streams), 1, settings.directions), np.complex64)  # each receiver's last packet
        self._started = [False] * len(streams)

    def read(self, token: Token) -> tuple[Echo, Array]:
        """The token's echo (receiver, direction, slot), and how far each receiver's channel is from the site's."""
        slots = []
        for i, (_, stamps, values) in enumerate(token.traces):
            echo = self._newest[i]  # (packet, direction); an empty slot repeats the packet before it
            if len(stamps):
                new = self._channels[i].follow(values).reshape(len(stamps), -1) @ self._projections[i]
                echo = np.concatenate([echo if self._started[i] else new[:1], new])
                self._newest[i], self._started[i] = new[-1], True
            slots.append(means_between(echo, 1 + stamps.searchsorted(token.stamp_ns + self._edges_ns, "right")).T)
        return np.stack(slots), np.array([channel.mismatch for channel in self._channels], np.float32)

    def blind_directions(self) -> list[Echo]:
        """For each receiver (count, direction): those of its channel, on a scale where an echo's directions are 1."""
        sizes = [np.linalg.norm(projection, axis=0) for projection in self._projections]
        return [
            channel.blind @ projection / size[size > 0].mean() if size.any() else channel.blind @ projection
            for channel, projection, size in zip(self._channels, self._projections, sizes, strict=True)
        ]
