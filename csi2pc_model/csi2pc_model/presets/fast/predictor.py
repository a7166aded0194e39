"""A running `fast` model: it steps the network once a token, and turns its answers into tracks and a cloud."""

from collections.abc import Sequence

import numpy as np

from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.common.prediction import Prediction, Track
from csi2pc_model.presets.common.tracking import Follower
from csi2pc_model.presets.fast.arrivals import Arrivals
from csi2pc_model.presets.fast.echo import Echo, EchoReader, Token, Tokeniser, site_distances
from csi2pc_model.presets.fast.features import MOTION_TOKENS, feature_count, motion, token_features
from csi2pc_model.presets.fast.fingerprints import Covariances
from csi2pc_model.presets.fast.history import EchoHistory, with_history
from csi2pc_model.presets.fast.matching import Matcher
from csi2pc_model.presets.fast.outside import OutsideWatch
from csi2pc_model.presets.fast.people import Person, parted
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.presets.fast.trust import Trust
from csi2pc_model.runtime.runner import Array, Arrays, Runner

HEIGHT_ERROR_M = 0.2  # the height is the drawn body's, and is not measured
SITE_EVERY_S, NEARER_SITE = 1.0, 0.4


def blank_inputs(settings: FastSettings, receivers: int) -> Arrays:
    features = np.zeros((receivers, feature_count(settings)), np.float32)
    fits = np.zeros((settings.views, settings.places), np.float32)
    return [features, fits, np.zeros((), np.int64), *(np.zeros(shape, np.float32) for shape in settings.state_shapes)]


class SiteRun:
    """The network's run at one site."""

    def __init__(
        self, runner: Runner, site: Site, number: int, streams: Sequence[Stream], settings: FastSettings
    ) -> None:
        self.site, self.number, self.trust = site, number, Trust(site, settings)
        self._runner, self._settings = runner, settings
        self._reader = EchoReader(site, streams, settings)
        self._echo: Echo | None = None
        self._heard = 0  # tokens that motion is measured over; the past before the first is made up
        self.inputs = blank_inputs(settings, len(streams))
        self._state = self.inputs[3:]
        self._matcher = Matcher(site, self._reader.receivers, streams, settings)
        self._arrivals = Arrivals(site.learned["entrances"], settings)
        self._outside = OutsideWatch(site.learned["places"], settings)
        self.people: list[Person] = []  # who are drawn
        self.bodies: list[Array] = []  # each (point, xyz), about the person's place
        self.outside_m = 0.0

    def step(self, token: Token) -> None:
        history, mismatch, moved = self._read(token)
        covariances = Covariances.of(history)
        features = token_features(history, mismatch[None], self._settings)[0]
        fits = self._matcher.fits(covariances, mismatch, self.trust.changed)
        self.inputs = [features, fits, np.array(self.number), *self._state]
        points, rows, *self._state = self._runner(*self.inputs)

        tracks = [Person(*row) for row in rows.tolist()]
        for forgotten in self._arrivals.update(tracks, moved):
            self._state[-1][forgotten] = 0
        drawn = sorted(self._arrivals.believed)
        bodies = points.reshape(len(tracks), -1, 4)[..., :3]
        self.bodies = [bodies[track] - np.array([*tracks[track].place, 0], np.float32) for track in drawn]
        self.people = parted([tracks[track] for track in drawn])
        self.trust.update(mismatch.tolist(), self.people, tracks[0].crowded)
        self._learn_from_walkers(covariances)

    def _read(self, token: Token) -> tuple[EchoHistory, Array, float]:
        """The token's echo, each receiver's mismatch, and the motion against a faint walker's."""
        slots = self._settings.token_slots
        echo, mismatch = self._reader.read(token)
        if self._echo is None:
            self._echo = with_history(echo, slots)
        else:
            self._echo = np.concatenate([self._echo[..., slots:], echo], 2)
        self._heard = min(self._heard + 1, MOTION_TOKENS)
        moved = motion(self._echo[..., -self._heard * slots :]) / self.site.learned["walking_motion"][0]
        return EchoHistory.of(self._echo, slots), mismatch, float(moved)

    def _learn_from_walkers(self, covariances: Covariances) -> None:
        """A lone walker shows whether they are outside the trained area or, in a changed room, how to realign."""
        walkers = [person.place for person in self.people if person.walks]
        if len(self.people) != 1 or self.trust.changed:
            self.outside_m = 0.0
        elif walkers:
            self.outside_m = self._outside.error_m(walkers[0], self._matcher.shadow_misfit(covariances, walkers[0]))
        was_realigned = self._matcher.realigned
        self._matcher.realign(self.trust.changed, walkers)
        if self._matcher.realigned and not was_realigned:
            self.trust.judge_again()


class FastPredictor:
    def __init__(
        self, runner: Runner, sites: Sequence[Site], streams: Sequence[Stream], settings: FastSettings
    ) -> None:
        self._runner, self._sites, self._streams, self._settings = runner, sites, streams, settings
        self._tokeniser, self._follower = Tokeniser(settings), Follower()
        self._run = self._start(0)
        self._nearest, self._tokens = 0, 0
        self._ids: list[int] = []
        self._token_ns = self._end_ns = 0

    def _start(self, number: int) -> SiteRun:
        return SiteRun(self._runner, self._sites[number], number, self._streams, self._settings)

    def add(self, traces: Sequence[Trace], end_ns: int) -> None:
        self._end_ns = end_ns
        for token in self._tokeniser.tokens(traces, end_ns):
            self._choose_site(token)
            self._run.step(token)
            places = [np.array([*person.place, 0], np.float32) for person in self._run.people]
            followed = self._follower.follow(places, token.stamp_ns)
            self._ids, self._token_ns = [person.id for person in followed], token.stamp_ns

    def _choose_site(self, token: Token) -> None:
        """The first token chooses. Later, another site must be far nearer, and in two looks in a row.

        A person may block a path during one look, and moved furniture may make two sites about as near.
        """
        if len(self._sites) > 1 and self._tokens % self._settings.tokens_in(SITE_EVERY_S) == 0:
            distances = site_distances(self._sites, token.traces)
            if self._tokens:
                distances[self._run.number] *= NEARER_SITE
            before, self._nearest = self._nearest, int(distances.argmin())
            if self._nearest != self._run.number and (self._nearest == before or not self._tokens):
                self._run = self._start(self._nearest)
        self._tokens += 1

    def inputs(self) -> Arrays:
        return self._run.inputs

    def predict(self) -> Prediction:
        """People are moved on from the last token to the newest packet."""
        run, ahead_s = self._run, (self._end_ns - self._token_ns) / 1e9
        tracks, bodies = [], []
        for person_id, person, body in zip(self._ids, run.people, run.bodies, strict=True):
            x, y = person.x + person.vx * ahead_s, person.y + person.vy * ahead_s
            place = np.array([x, y, body[:, 2].sum() / len(body)], np.float32)
            velocity = np.array([person.vx, person.vy, 0], np.float32)
            xx, xy, yy = run.trust.covariance(person, run.outside_m)
            covariance = np.array([[xx, xy, 0], [xy, yy, 0], [0, 0, HEIGHT_ERROR_M**2]], np.float32)
            tracks.append(Track(person_id, place, velocity, covariance, person.confidence, person.posture))
            bodies.append(body + np.array([x, y, 0], np.float32))
        body_points = self._settings.body_points
        room = run.site.learned["drawn_room"][: self._settings.points - len(bodies) * body_points]
        confidences = np.array([0, *(person.confidence for person in run.people)], np.float32)
        moving = confidences.repeat([len(room), *[body_points] * len(bodies)])
        cloud = np.concatenate([room, *bodies])
        return Prediction(cloud, moving, tracks, run.number, run.trust.novelty, run.trust.doubt)
