"""Finds the sites in the training data, and measures each one's channel and fixed room."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import svds

from csi2pc_model.csi.alignment import Channel, align, mean_channel, mismatch
from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.pairs import Pairs, spread_frames
from csi2pc_model.dataset.rooms import group_by_room, room_of
from csi2pc_model.dataset.sites import MOST_SITES, Site, SiteChannel, nearest_site, parts_of
from csi2pc_model.errors import InputError
from csi2pc_model.reporting import progress

OTHER_SITE = 0.25  # the mismatch of mean channels past which the radios must have moved
SAMPLE_VALUES = 4_000_000  # complex values of each receiver, from which its channel is fitted
MOST_SAMPLES = 10_000
BASIS_SIZE = 12  # directions in which people move the channel
LIMIT_WINDOWS = 800
LIMIT_MARGIN = 3.5
LEAST_LIMITS = (0.4, 0.15)  # of the two distances that `SiteChannel.departure` gives


def _sample(recordings: Sequence[Pairs], stream: int, most: int) -> Channel:
    """One packet from each of `most` frames or, with fewer frames than that, several."""
    frames = spread_frames(recordings, min(most, 2000))
    each = max(1, most // len(frames))
    recent = (pairs.window_at(frame, 0.25)[stream].values for pairs, frame in frames)
    return np.concatenate([values[-2 * each :: 2].copy() for values in recent])


def _centres_hz(pairs: Pairs) -> list[float]:
    return [stream.centre_hz for stream in pairs.streams]


def group_by_site(rooms: Sequence[Sequence[Pairs]]) -> list[list[Pairs]]:
    """Recordings of one room share a site if they are on one frequency and their mean channels are alike."""
    sites: list[list[Pairs]] = []
    tones = rooms[0][0].streams[0].tones
    for room in rooms:
        groups: list[tuple[Channel, list[Pairs]]] = []
        for pairs in room:
            channel = mean_channel(_sample([pairs], 0, 60), tones)
            distances = [
                mismatch(channel, first, tones) if _centres_hz(group[0]) == _centres_hz(pairs) else np.inf
                for first, group in groups
            ]
            if min(distances, default=np.inf) < OTHER_SITE:
                groups[int(np.argmin(distances))][1].append(pairs)
            else:
                groups.append((channel, [pairs]))
        sites += [group for _, group in groups]
    if len(sites) > MOST_SITES:
        raise InputError("the data", f"has {len(sites)} rooms or radio placements, and a model holds {MOST_SITES}")
    return sites


def _fit_channel(samples: Channel, tones: tuple[int, ...], start: Channel | None) -> SiteChannel:
    """All but the limits."""
    reference = mean_channel(samples, tones, start)
    residual = align(samples, reference, tones) - reference
    # A channel is smooth over the tones and noise is not.
    noise = np.median(np.square(np.abs(np.diff(residual))).mean(2), axis=0) / 2
    weights = np.where(noise > 0, (noise + 1e-12) ** -0.5, 0).astype(np.float32)[:, None]
    residual = (residual * weights).reshape(len(samples), -1)
    lengths = np.linalg.norm(residual, axis=1, keepdims=True)
    residual *= np.minimum(1, np.quantile(lengths, 0.95) / (lengths + 1e-9))  # a few damaged packets must not lead
    _, singular, rows = svds(residual, min(BASIS_SIZE, min(residual.shape) - 2), tol=1e-3, random_state=0)
    order = np.argsort(-singular)
    variances = np.maximum(singular[order] ** 2 / len(samples), 1).astype(np.float32)
    return SiteChannel(reference, weights, rows[order].T.astype(np.complex64), variances, np.empty(0, np.float32))


def _limits(channel: SiteChannel, stream: int, recordings: Sequence[Pairs], window_s: float) -> NDArray[np.float32]:
    """Well past nearly all that whole training windows show."""
    frames = spread_frames(recordings, LIMIT_WINDOWS)
    whole = [(pairs, i) for pairs, i in frames if pairs.ends[i] - pairs.stamps[0][0] >= window_s * 1e9]
    traces = (pairs.window_at(i, window_s)[stream] for pairs, i in whole or frames)
    departures = [
        channel.departure(channel.aligned(trace), parts_of(window_s)) for trace in traces if len(trace.stamps)
    ]
    return np.maximum(LIMIT_MARGIN * np.quantile(departures, 0.99, axis=0), LEAST_LIMITS).astype(np.float32)


def _same_site(earlier: Sequence[Site], traces: Sequence[Trace]) -> int | None:
    """Which of an earlier model's sites these packets are from, if any."""
    if not earlier:
        return None
    nearest = nearest_site(earlier, traces)
    for channel, (stream, _, values) in zip(earlier[nearest].channels, traces, strict=True):
        if mismatch(mean_channel(values, stream.tones), channel.reference, stream.tones) > OTHER_SITE:
            return None
    return nearest


def _rate_hz(recordings: Sequence[Pairs], stream: int) -> float:
    """The lowest of the recordings' usual packet rates."""
    counts = [np.unique(pairs.stamps[stream] // 10**9, return_counts=True)[1] for pairs in recordings]
    return float(min(np.median(each_second) for each_second in counts))


def _fit_site(recordings: Sequence[Pairs], window_s: float, earlier: Sequence[Site]) -> tuple[Site, int | None]:
    """The site, and which of the `earlier` ones it is, if any. Its channels then keep that one's phases."""
    streams = recordings[0].streams
    sizes = [stream.receive_count * stream.transmit_count * len(stream.tones) for stream in streams]
    samples = [_sample(recordings, i, min(MOST_SAMPLES, SAMPLE_VALUES // size)) for i, size in enumerate(sizes)]
    if min(map(len, samples)) < 4 or min(sizes) < 4:
        raise InputError(recordings[0].path, "has too little CSI to learn from; record for a minute or more")
    traces = [Trace(stream, np.zeros(len(v), np.int64), v) for stream, v in zip(streams, samples, strict=True)]
    same = _same_site(earlier, traces)
    channels = []
    for i, trace in enumerate(traces):
        start = None if same is None else earlier[same].channels[i].reference
        channel = _fit_channel(trace.values, trace.stream.tones, start)
        channels.append(channel._replace(limits=_limits(channel, i, recordings, window_s)))
    centres_hz = np.array(_centres_hz(recordings[0]))
    rates_hz = np.array([_rate_hz(recordings, i) for i in range(len(streams))])
    return Site(channels, room_of(recordings), recordings[0].to_level, centres_hz, rates_hz), same


class Calibration(NamedTuple):
    sites: list[Site]
    names: list[str]
    frames: list[str]
    recordings: list[tuple[Pairs, int]]  # with their site's number
    same_as: list[int | None]  # each site's number in the earlier model
    earlier: Sequence[Site]  # that model's sites
    rooms: list[list[Pairs]]  # each has one site or more


def calibrate_sites(recordings: Sequence[Pairs], window_s: float, earlier: Sequence[Site] = ()) -> Calibration:
    rooms = group_by_room(recordings)
    groups = group_by_site(rooms)
    fitted = [_fit_site(group, window_s, earlier) for group in progress(groups, "Calibrating", len(groups))]
    return Calibration(
        [site for site, _ in fitted],
        [group[0].labels.room or group[0].name for group in groups],
        [group[0].frame_id for group in groups],
        [(pairs, number) for number, group in enumerate(groups) for pairs in group],
        [same for _, same in fitted],
        earlier,
        rooms,
    )
