"""A running `fast` model: it steps the network once a token, and turns its answers into tracks and a cloud."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.streams import Trace
from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.common.prediction import Prediction, Track
from csi2pc_model.presets.common.tracking import Follower
from csi2pc_model.presets.fast.arrivals import APART_M, Arrivals
from csi2pc_model.presets.fast.echo import Echo, EchoReader, Token, Tokeniser
from csi2pc_model.presets.fast.features import MOTION_TOKENS, feature_count, motion, token_features, with_history
from csi2pc_model.presets.fast.matching import Matcher
from csi2pc_model.presets.fast.settings import WALKING_M_S, FastSettings
from csi2pc_model.presets.fast.trust import Trust
from csi2pc_model.runtime.runner import Array, Arrays, Runner
from csi2pc_model.truth.posture import POSTURES

# The columns of the network's output `people`.
CONFIDENCE, PLACE, VELOCITY, COVARIANCE, SURPRISE, CROWDED = 0, slice(1, 3), slice(3, 5), slice(5, 9), 9, 10
POSTURE, FIT = slice(11, 14), 14

HEIGHT_ERROR_M = 0.2  # the height is the drawn body's, and is not measured
SITE_EVERY_S, NEARER_SITE = 1.0, 0.4


def blank_inputs(settings: FastSettings, receivers: int) -> Arrays:
    features = np.zeros((receivers, feature_count(settings)), np.float32)
    fits = np.zeros((settings.views, settings.places), np.float32)
    return [features, fits, np.zeros((), np.int64), *(np.zeros(shape, np.float32) for shape in settings.state_shapes)]


def _parting_shifts(places: Array, covariances: Array) -> Array:
    """(person, xy): moves people apart whose tracks have run together, and the less certain one further.

    Mixed echoes draw two tracks toward each other, so people who seem to touch are nearly always further apart.
    """
    shifts = np.zeros_like(places)
    variances = covariances[:, 0] + covariances[:, 3] + 1e-9
    for first, second in combinations(range(len(places)), 2):
        gap = places[second] - places[first]
        lacking = gap * max(APART_M / (float(np.linalg.norm(gap)) + 1e-6) - 1, 0)
        share = variances[first] / (variances[first] + variances[second])
        shifts[first] -= share * lacking
        shifts[second] += (1 - share) * lacking
    return shifts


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
        self.bodies = np.zeros((0, settings.body_points, 4), np.float32)  # of the people who are drawn
        self.people = np.zeros((0, FIT + 1), np.float32)
        self._arrivals = Arrivals(site.learned["entrances"], settings)

    def step(self, token: Token) -> None:
        slots = self._settings.token_slots
        echo, mismatch = self._reader.read(token)
        self._echo = (
            with_history(echo, slots) if self._echo is None else np.concatenate([self._echo[..., slots:], echo], 2)
        )
        self._heard = min(self._heard + 1, MOTION_TOKENS)
        moved = float(motion(self._echo[..., -self._heard * slots :]) / self.site.learned["walking_motion"][0])
        features = token_features(self._echo, mismatch[None], self._settings)[0]
        self.inputs = [features, self._matcher.fits(self._echo, mismatch), np.array(self.number), *self._state]
        points, people, *self._state = self._runner(*self.inputs)

        speeds = np.linalg.norm(people[:, VELOCITY], axis=1)
        forgotten = self._arrivals.update(people[:, CONFIDENCE], people[:, PLACE], speeds, moved)
        self._state[-1][forgotten] = 0
        drawn = self._arrivals.believed
        self.bodies, self.people = points.reshape(len(people), -1, 4)[drawn], people[drawn]
        shifts = _parting_shifts(self.people[:, PLACE], self.people[:, COVARIANCE])
        self.people[:, PLACE] += shifts
        self.bodies[..., :2] += shifts[:, None]
        walking = speeds[drawn] > WALKING_M_S
        self.trust.update(mismatch, self.people[:, SURPRISE], self.people[:, FIT], walking, float(people[0, CROWDED]))
        if len(walking) != 1 or self.trust.changed:
            self.trust.forget_outside()
        elif walking[0]:
            place = self.people[0, PLACE]
            self.trust.add_shadow(self._matcher.shadow_misfit(place), self._matcher.is_at_the_edge(place))
        was_realigned = self._matcher.realigned
        self._matcher.realign(self.trust.changed, self.people[walking, PLACE])
        if self._matcher.realigned and not was_realigned:
            self.trust.judge_again()


def _distance(site: Site, traces: Sequence[Trace]) -> float:
    """From the site's channels. It is a geometric mean, since one receiver in a fade changes far more than the rest."""
    gaps = [
        np.square(np.abs(channel.aligned(trace).mean(0) - channel.reference)).sum()
        for channel, trace in zip(site.channels, traces, strict=True)
        if len(trace.stamps)
    ]
    return float(np.exp(np.log(np.add(gaps, 1e-9)).mean())) if gaps else 1.0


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
            followed = self._follower.follow(list(np.pad(self._run.people[:, PLACE], ((0, 0), (0, 1)))), token.stamp_ns)
            self._ids, self._token_ns = [person.id for person in followed], token.stamp_ns

    def _choose_site(self, token: Token) -> None:
        """The first token chooses. Later, another site must be far nearer, and in two looks in a row.

        A person may block a path during one look, and moved furniture may make two sites about as near.
        """
        if len(self._sites) > 1 and self._tokens % self._settings.tokens_in(SITE_EVERY_S) == 0:
            distances = np.array([_distance(site, token.traces) for site in self._sites])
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
        for person_id, row, body in zip(self._ids, run.people, run.bodies, strict=True):
            velocity = np.append(row[VELOCITY], np.float32(0))
            covariance = np.diag(np.array([0, 0, HEIGHT_ERROR_M**2], np.float32))
            covariance[:2, :2] = run.trust.widened(row[COVARIANCE].reshape(2, 2))
            posture = POSTURES[row[POSTURE].argmax()]
            place = np.append(row[PLACE], body[:, 2].mean()) + velocity * ahead_s
            tracks.append(Track(person_id, place, velocity, covariance, float(row[CONFIDENCE]), posture))
            bodies.append(body[:, :3] + velocity * ahead_s)
        room = run.site.learned["drawn_room"][: self._settings.points - len(bodies) * self._settings.body_points]
        moving = np.concatenate([np.zeros(len(room), np.float32), run.bodies[..., 3].ravel()])
        return Prediction(
            np.concatenate([room, *bodies]), moving, tracks, run.number, run.trust.novelty, run.trust.doubt
        )
