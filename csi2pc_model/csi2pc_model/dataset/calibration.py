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
SAMPLE_VALUES = 4_000_000
MOST_SAMPLES = 10_000
BASIS_SIZE = 12
ABOVE_NOISE = 1.25  # a direction's variance, against the weakest one's
LIMIT_WINDOWS = 800
LIMIT_MARGIN = 3.5
LEAST_LIMITS = (0.4, 0.15)


def _sample(recordings: Sequence[Pairs], stream: int, most: int) -> Channel:
    """One packet from each of `most` frames or, with fewer frames than that, several."""
    frames = spread_frames(recordings, min(most, 2000))
    each = max(1, most // len(frames))
    recent = (pairs.window_at(frame, 0.25)[stream].values for pairs, frame in frames)
    return np.concatenate([values[-2 * each :: 2].copy() for values in recent])


def group_by_site(rooms: Sequence[Sequence[Pairs]]) -> list[list[Pairs]]:
    """Recordings of one room share a site if their mean channels are alike."""
    sites: list[list[Pairs]] = []
    tones = rooms[0][0].streams[0].tones
    for room in rooms:
        groups: list[tuple[Channel, list[Pairs]]] = []
        for pairs in room:
            channel = mean_channel(_sample([pairs], 0, 60), tones)
            distances = [mismatch(channel, first, tones) for first, _ in groups]
            if min(distances, default=np.inf) < OTHER_SITE:
                groups[int(np.argmin(distances))][1].append(pairs)
            else:
                groups.append((channel, [pairs]))
        sites += [group for _, group in groups]
    if len(sites) > MOST_SITES:
        raise InputError("the data", f"has {len(sites)} rooms or radio placements, and a model holds {MOST_SITES}")
    return sites


def _fit_channel(samples: Channel, tones: tuple[int, ...]) -> SiteChannel:
    """All but the projection and the limits."""
    reference = mean_channel(samples, tones)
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
    return SiteChannel(
        reference,
        weights,
        rows[order].T.astype(np.complex64),
        variances,
        np.empty(0, np.complex64),
        np.empty(0, np.float32),
    )


def _with_projections(channels: list[SiteChannel], directions: int) -> list[SiteChannel]:
    """Share the network's directions among the receivers, strongest first. Weak ones are raised halfway in dB."""
    ranked = sorted(
        (-variance, i, k) for i, channel in enumerate(channels) for k, variance in enumerate(channel.variances)
    )
    projections = [np.zeros((len(channel.basis), directions), np.complex64) for channel in channels]
    for column, (_, i, k) in enumerate(ranked[:directions]):
        channel = channels[i]
        if k and channel.variances[k] < ABOVE_NOISE * channel.variances[-1]:
            continue  # only noise, by which the network would know its samples again
        weights = np.broadcast_to(channel.weights, channel.reference.shape).ravel()
        projections[i][:, column] = channel.basis[:, k].conj() * weights * channel.variances[k] ** -0.25
    return [channel._replace(projection=projection) for channel, projection in zip(channels, projections, strict=True)]


def _limits(channel: SiteChannel, stream: int, recordings: Sequence[Pairs], window_s: float) -> NDArray[np.float32]:
    """Well past nearly all that whole training windows show."""
    frames = spread_frames(recordings, LIMIT_WINDOWS)
    whole = [(pairs, i) for pairs, i in frames if pairs.ends[i] - pairs.stamps[0][0] >= window_s * 1e9]
    traces = (pairs.window_at(i, window_s)[stream] for pairs, i in whole or frames)
    departures = [
        channel.departure(channel.aligned(trace), parts_of(window_s)) for trace in traces if len(trace.stamps)
    ]
    return np.maximum(LIMIT_MARGIN * np.quantile(departures, 0.99, axis=0), LEAST_LIMITS).astype(np.float32)


def _familiar(channel: SiteChannel, trace: Trace) -> bool:
    return bool((channel.departure(channel.aligned(trace), parts=1) <= channel.limits).all())


def _fit_site(
    recordings: Sequence[Pairs], directions: int, window_s: float, earlier: Sequence[Site]
) -> tuple[Site, int | None]:
    """The site, and which of the `earlier` ones it is, if any. It then keeps that one's directions."""
    streams = recordings[0].streams
    sizes = [stream.receive_count * stream.transmit_count * len(stream.tones) for stream in streams]
    samples = [_sample(recordings, i, min(MOST_SAMPLES, SAMPLE_VALUES // size)) for i, size in enumerate(sizes)]
    if min(map(len, samples)) < 4 or min(sizes) < 4:
        raise InputError(recordings[0].path, "has too little CSI to learn from; record for a minute or more")
    traces = [Trace(stream, np.zeros(len(v), np.int64), v) for stream, v in zip(streams, samples, strict=True)]
    same = nearest_site(earlier, traces) if earlier else None
    if same is None or not all(map(_familiar, earlier[same].channels, traces)):
        same, channels = None, _with_projections([_fit_channel(t.values, t.stream.tones) for t in traces], directions)
    else:
        channels = [
            old._replace(reference=mean_channel(values, stream.tones, old.reference))
            for old, values, stream in zip(earlier[same].channels, samples, streams, strict=True)
        ]
    channels = [
        channel._replace(limits=_limits(channel, i, recordings, window_s)) for i, channel in enumerate(channels)
    ]
    room = room_of(recordings)
    if not len(room):
        raise InputError(recordings[0].path, "has no surface that stays still in its scans; the LiDAR must be fixed")
    return Site(channels, room), same


class Calibration(NamedTuple):
    sites: list[Site]
    names: list[str]
    frames: list[str]
    recordings: list[tuple[Pairs, int]]  # with their site's number
    same_as: list[int | None]  # each site's number in the earlier model
    rooms: list[list[Pairs]]  # each has one site or more


def calibrate_sites(
    recordings: Sequence[Pairs], directions: int, window_s: float, earlier: Sequence[Site] = ()
) -> Calibration:
    rooms = group_by_room(recordings)
    groups = group_by_site(rooms)
    fitted = [_fit_site(group, directions, window_s, earlier) for group in progress(groups, "Surveying", len(groups))]
    return Calibration(
        [site for site, _ in fitted],
        [group[0].labels.room or group[0].name for group in groups],
        [group[0].frame_id for group in groups],
        [(pairs, number) for number, group in enumerate(groups) for pairs in group],
        [same for _, same in fitted],
        rooms,
    )
