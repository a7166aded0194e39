"""The stream of estimates: the one way in which the node, `predict`, `evaluate` and Python programs run a model."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.clocks import JUMP_NS
from csi2pc_model.csi.packet import Packet, Stream
from csi2pc_model.csi.streams import Trace, empty_trace, joined
from csi2pc_model.dataset.sites import Site
from csi2pc_model.model.card import Card
from csi2pc_model.model.receivers import Reception, Sorter
from csi2pc_model.presets.common.prediction import Prediction, Predictor, Track
from csi2pc_model.runtime.runner import Array
from csi2pc_model.threads import one_blas_thread
from csi2pc_model.truth.scan import Matrix, Points

LONGEST_GAP_NS = 2_500_000_000  # after a longer one, as between played recordings, the model starts afresh
LEAST_RATE_SHARE = 0.4  # of the rate that the model was trained at
LEAST_RATE_HZ = 10.0  # for a model that did not store that
SAME_CHANNEL_HZ = 2e6  # WiFi channels are 5 MHz apart
ON_A_PERSON = 0.5  # the `moving` above which a point is
UNFAMILIAR = "the CSI is unlike what the model was trained on, as in another room or after a radio has moved"


class Estimate(NamedTuple):
    points: Points
    moving: Array  # for each point, how likely it is to be on a person
    tracks: list[Track]
    novelty: float  # above 1, the CSI is too unlike what the model was trained on
    stamp_ns: int
    frame_id: str  # that of the site's training data
    withheld: str = ""  # why the cloud and the tracks cannot be trusted, if they cannot
    site_number: int = 0

    @property
    def people(self) -> Points:
        """The middle of each person."""
        return np.array([track.place for track in self.tracks], np.float32).reshape(-1, 3)

    @property
    def familiar(self) -> bool:
        return not self.withheld

    @property
    def people_points(self) -> Points:
        """The points that are more likely than not to be on a person."""
        return self.points.compress(self.moving > ON_A_PERSON, axis=0)

    @property
    def room_points(self) -> Points:
        return self.points.compress(self.moving <= ON_A_PERSON, axis=0)

    def transformed(self, matrix: Matrix) -> "Estimate":
        """The cloud and the tracks, turned and shifted by a 4 x 4 matrix."""
        turn, shift = matrix[:3, :3].astype(np.float32), matrix[:3, 3].astype(np.float32)
        tracks = [
            track._replace(
                place=turn @ track.place + shift,
                velocity=turn @ track.velocity,
                covariance=turn @ track.covariance @ turn.T,
            )
            for track in self.tracks
        ]
        return self._replace(points=self.points @ turn.T + shift, tracks=tracks)


class EstimateStream:
    """Keeps a model's state. It starts afresh when time jumps, back or far ahead."""

    def __init__(self, card: Card, sites: Sequence[Site], new_predictor: Callable[[], Predictor]) -> None:
        self._card, self._sites, self._new_predictor = card, sites, new_predictor
        self.sorter = Sorter(card.streams)
        self._restart()

    def _restart(self) -> None:
        self.predictor = self._new_predictor()
        self._receptions = [Reception(stream) for stream in self._card.streams]
        self._waiting = [empty_trace(stream) for stream in self._card.streams]
        self._end_ns: int | None = None  # the first receiver's newest packet
        self._last: Estimate | None = None

    def push(self, packets: Iterable[Packet]) -> Estimate | None:
        """Take the packets that are new, in order of arrival, and give the estimate for the newest moment.

        None means that they did not move the model on. InputError says that no stream that is heard suits the model.
        """
        packets, jumped = self.sorter.since_last_jump(packets)
        if jumped:
            self._restart()
        if not packets:
            return None
        self.add(self.sorter.traces(packets))
        return self.estimate()

    def add(self, traces: Sequence[Trace]) -> None:
        """Take one trace of new packets for each of the model's streams, without working out an estimate."""
        self._waiting = [joined(old, new) for old, new in zip(self._waiting, traces, strict=True)]
        stamps = self._waiting[0].stamps
        if self._end_ns is not None and len(stamps):
            stamps = np.concatenate([[self._end_ns], stamps[stamps > self._end_ns]])
        for before_gap in np.flatnonzero(np.diff(stamps) > LONGEST_GAP_NS)[-1:]:
            start_ns = stamps[before_gap + 1] - JUMP_NS
            waiting = [trace.split(start_ns)[1] for trace in self._waiting]
            self._restart()
            self._waiting = waiting
        if len(stamps):
            self._advance(int(stamps[-1]))
        else:  # the first receiver is silent, and the others' packets must not pile up
            self._waiting = [_newest(trace, LONGEST_GAP_NS) for trace in self._waiting]

    def _advance(self, end_ns: int) -> None:
        """Give the predictor all packets up to this time. Later ones of other receivers wait for the first's next."""
        halves = [trace.split(end_ns) for trace in self._waiting]
        due, self._waiting = [earlier for earlier, _ in halves], [later for _, later in halves]
        for reception, trace in zip(self._receptions, due, strict=True):
            reception.add(trace)
        with one_blas_thread():
            self.predictor.add(due, end_ns)
        self._end_ns = end_ns

    def estimate(self) -> Estimate | None:
        """For the first receiver's newest packet, unless that has been given already."""
        if self._end_ns is None:
            return None
        if self._last is None or self._last.stamp_ns != self._end_ns:
            self._last = self._estimate_of(self.predictor.predict(), self._end_ns)
            return self._last
        now_ns = max((int(trace.stamps[-1]) for trace in self._waiting if len(trace.stamps)), default=self._end_ns)
        if self._receptions[0].silent(now_ns):
            return self._last._replace(stamp_ns=now_ns, withheld=_silence(self._card.streams[0]))
        return None

    def _estimate_of(self, prediction: Prediction, end_ns: int) -> Estimate:
        site = self._sites[prediction.site_number] if self._sites else None
        unfamiliar = UNFAMILIAR if prediction.novelty > 1 else ""
        estimate = Estimate(
            np.ascontiguousarray(prediction.points),
            prediction.moving,
            prediction.tracks,
            prediction.novelty,
            end_ns,
            self._card.other_frames.get(prediction.site_number, self._card.frame_id),
            self._fault_of_reception(site, end_ns) or unfamiliar or prediction.doubt,
            prediction.site_number,
        )
        if site is None or site.from_level is None:
            return estimate
        return estimate.transformed(site.from_level)

    def _fault_of_reception(self, site: Site | None, now_ns: int) -> str:
        for number, reception in enumerate(self._receptions):
            stream = reception.stream
            if reception.silent(now_ns):
                return _silence(stream)
            trained_hz, trained_rate_hz = 0.0, 0.0
            if site and len(site.centres_hz):
                trained_hz, trained_rate_hz = site.centres_hz[number], site.rates_hz[number]
            if trained_hz and stream.centre_hz and abs(stream.centre_hz - trained_hz) > SAME_CHANNEL_HZ:
                channels = (
                    f"on {stream.centre_hz / 1e6:.0f} MHz, and the model was trained on {trained_hz / 1e6:.0f} MHz"
                )
                return f"receiver {stream.receiver} is {channels}"
            needed_hz = LEAST_RATE_SHARE * min(trained_rate_hz, self._card.network.rate_hz) or LEAST_RATE_HZ
            if reception.rate_hz < needed_hz:
                rates = f"{reception.rate_hz:.0f} packets a second, and the model needs {needed_hz:.0f}"
                return f"receiver {stream.receiver} gives {rates}"
        return ""


def _silence(stream: Stream) -> str:
    return f"receiver {stream.receiver} is silent"


def _newest(trace: Trace, span_ns: int) -> Trace:
    return trace.split(trace.stamps[-1] - span_ns)[1] if len(trace.stamps) else trace
