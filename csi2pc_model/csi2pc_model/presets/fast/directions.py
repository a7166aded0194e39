"""Finds, for each receiver of a site, the few directions in which people move its channel."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import svds

from csi2pc_model.csi.alignment import unit
from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.pairs import Pairs, spread_frames
from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.echo import running_channel
from csi2pc_model.presets.fast.settings import FastSettings

CLIPS, CLIP_S = 150, 1.0
BLOCK_S = 0.25  # the echo is what changes within this time
MOST_VALUES = 6_000_000
STEADY_GAIN = 0.06  # from packet to packet; chains whose gains differ by more each have a gain control of their own
ABOVE_NOISE = 1.25  # a weaker direction holds only noise, by which the network would know its samples again
EVENING = 0.25  # weak directions are raised by this power of their variance: halfway, in decibels


def _changes(
    clips: Sequence[Trace], site: Site, receiver: int, shared_gain: bool, settings: FastSettings
) -> tuple[NDArray[np.complex64], float]:
    """What people change in the clips (packet, chain * tone), and how much the chains' gains jump apart."""
    changes, jumps, blinds = [], [], []
    for stream, _, values in clips:
        channel = running_channel(site, receiver, stream, shared_gain, settings)
        for block in np.array_split(values, max(1, min(round(CLIP_S / BLOCK_S), len(values) // 2))):
            departure = channel.follow(block).reshape(len(block), -1)
            blinds.append(channel.blind)
            # One antenna hears no angles, so it also goes by the shadows that people cast on the room's own paths.
            changes.append(departure if stream.chains == 1 else departure - departure.mean(0))
            jumps.append(np.abs(np.diff(channel.wobble, axis=0)).ravel())
    # Along the channel itself there is nothing but the faults of gain control.
    blind = unit(np.mean(blinds, axis=0))
    every = np.concatenate(changes)
    return every - (every @ blind.conj().T) @ blind, float(np.median(np.concatenate([[0.0], *jumps])))


def _projection(changes: NDArray[np.complex64], tones: int, count: int) -> tuple[NDArray[np.complex64], NDArray]:
    """From (chain * tone) to `count` directions, and the noise's size along each. An unused direction is zero."""
    # A channel is smooth over the tones and noise is not.
    noise = np.median(np.square(np.abs(np.diff(changes.reshape(len(changes), -1, tones)))).mean((1, 2))) / 2 + 1e-12
    lengths = np.linalg.norm(changes, axis=1, keepdims=True)
    changes = changes * np.minimum(1, np.quantile(lengths, 0.9) / (lengths + 1e-9))  # a few packets must not lead
    projection, sizes = np.zeros((changes.shape[1], count), np.complex64), np.zeros(count, np.float32)
    if not changes.any():
        return projection, sizes
    _, singular, rows = svds(changes, min(count, min(changes.shape) - 2), tol=1e-3, random_state=0)
    order = np.argsort(-singular)
    variances = singular[order] ** 2 / len(changes) / noise
    used = max(1, np.count_nonzero(variances > ABOVE_NOISE))
    weights = variances[:used] ** -EVENING
    sizes[:used] = weights / np.sqrt(np.mean(weights**2))
    projection[:, :used] = rows[order[:used]].conj().T * sizes[:used] / np.sqrt(noise)
    return projection, sizes


def find_directions(site: Site, recordings: Sequence[Pairs], settings: FastSettings) -> dict[str, NDArray]:
    """The arrays that EchoReader needs of the site, and `noise`, the radio's own along each (receiver, direction)."""
    streams = recordings[0].streams
    packet_values = max(stream.chains * len(stream.tones) for stream in streams)
    most_packets = max(8, MOST_VALUES // (CLIPS * packet_values))
    clips: list[list[Trace]] = [[] for _ in streams]
    for pairs, frame in spread_frames(recordings, CLIPS):
        for of_receiver, trace in zip(clips, pairs.window_at(frame, CLIP_S), strict=True):
            every = len(trace.stamps) // most_packets + 1
            of_receiver.append(trace._replace(values=trace.values[::every].copy()))

    arrays, shared_gains, noise = {}, [], []
    for i, stream in enumerate(streams):
        changes, jump = _changes(clips[i], site, i, True, settings)
        if jump > STEADY_GAIN:
            changes, _ = _changes(clips[i], site, i, False, settings)
        arrays[f"{i}.projection"], sizes = _projection(changes, len(stream.tones), settings.directions)
        shared_gains.append(jump <= STEADY_GAIN)
        noise.append(sizes)
    return arrays | {"shared_gain": np.array(shared_gains), "noise": np.stack(noise)}
