"""The people in a teacher's observations, as they arrive."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

import numpy as np

from csi2pc_model.truth.following import Follower
from csi2pc_model.truth.identities import Identities
from csi2pc_model.truth.matching import COASTING_S
from csi2pc_model.truth.sampling import Sample
from csi2pc_model.truth.scan import Matrix, Observation, Positions
from csi2pc_model.truth.separation import scanned_person
from csi2pc_model.truth.survey import Survey
from csi2pc_model.truth.transforms import moved
from csi2pc_model.truth.truth import NO_POINTS, Moment

FIRST_SURVEY_S, SURVEY_EVERY_S = 2.0, 60.0


class _RunningSurvey(NamedTuple):
    future: Future[Survey]
    started_s: float  # by the scans' stamps
    started_at: float  # by time.monotonic


class LiveTruth:
    """It has no hindsight: someone counts once they have walked half a metre.

    Surveying the room takes seconds with a dense sensor, so another thread does that while the last survey serves.
    """

    def __init__(self) -> None:
        self._sample = Sample()
        self._identities = Identities()
        self._follower: Follower | None = None
        self._start_ns: int | None = None
        self._next_survey_s = FIRST_SURVEY_S
        self._surveyor = ThreadPoolExecutor(1, "survey")
        self._running: _RunningSurvey | None = None

    @property
    def to_level(self) -> Matrix:
        """From the observations' frame to one with z up, as far as the floor has shown it."""
        return self._follower.survey.to_level if self._follower else np.eye(4)

    def push(self, observation: Observation) -> Moment | None:
        """The people, in the observation's own frame, or None while the room is not yet known.

        Raises InputError when the sensor is found to move with no poses.
        """
        if isinstance(observation, Positions):
            return Moment(observation.stamp_ns, self._identities.people_at(observation.places))
        if not len(observation.points):
            return None
        if self._start_ns is None:
            self._start_ns = observation.stamp_ns
        seconds = (observation.stamp_ns - self._start_ns) / 1e9
        self._sample.add(observation)
        self._keep_surveying(seconds)
        if self._follower is None:
            return None
        follower, survey = self._follower, self._follower.survey
        seen = follower.step(seconds, survey.off_the_room(observation))
        back = np.linalg.inv(survey.to_level).astype(np.float64)
        people = []
        for track in follower.tracks:
            if track.person is not None and (seconds - track.seen_s <= COASTING_S or follower.is_hidden(track)):
                points = moved(seen.get(track, NO_POINTS), back)
                people.append(scanned_person(track.person, moved(track.place, back), points, survey.planar))
        return Moment(observation.stamp_ns, people)

    def _keep_surveying(self, seconds: float) -> None:
        """Start a survey when one is due, and take it into use when it is done."""
        if self._running is None:
            if seconds >= self._next_survey_s:
                self._next_survey_s = seconds + min(seconds, SURVEY_EVERY_S)
                future = self._surveyor.submit(Survey, self._sample.copy(), None)
                self._running = _RunningSurvey(future, seconds, time.monotonic())
            return
        future, started_s, started_at = self._running
        # Scans that come faster than real time, as from a file, must not all have passed before the survey is done.
        ahead_s = (seconds - started_s) - (time.monotonic() - started_at)
        if wait([future], timeout=max(ahead_s, 0)).done:
            self._running = None
            survey = future.result()
            self._follower = self._follower or Follower(survey)
            self._follower.survey = survey
