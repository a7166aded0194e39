"""Scores predictions against any teacher as both arrive."""

import numpy as np

from csi2pc_model.csi.clocks import JumpRemover
from csi2pc_model.csi.rate_limiter import RateLimiter
from csi2pc_model.errors import InputError
from csi2pc_model.evaluation.metrics import chamfer_m, icp, position_m
from csi2pc_model.live.matcher import Matcher
from csi2pc_model.truth.live_truth import LiveTruth
from csi2pc_model.truth.scan import Matrix, Observation, Points, Scan
from csi2pc_model.truth.separation import CLOUD_POINTS
from csi2pc_model.truth.transforms import moved
from csi2pc_model.truth.voxels import thinned

FOLLOWED_HZ = 15  # people are looked for in at most this many observations a second


class Comparer:
    """Everything that it is given must be in one frame, and stamped on one clock."""

    def __init__(self, tolerance_s: float) -> None:
        self.fault: InputError | None = None  # why the teacher's people cannot be found, if they cannot
        self.knows_people = False  # a sensor must watch for a while before it can tell people from the room
        self._clouds = Matcher[Points](tolerance_s)
        self._places = Matcher[Points](tolerance_s)
        self._truth = LiveTruth()
        self._rate_limiter = RateLimiter(FOLLOWED_HZ)
        self._jumps = JumpRemover()
        self._followed_ns = 0
        self._to_level: Matrix | None = None

    def add_cloud(self, points: Points, stamp_ns: int) -> None:
        self._clouds.add_prediction(points, stamp_ns)

    def add_people(self, places: Points, stamp_ns: int) -> None:
        self._places.add_prediction(places, stamp_ns)

    def add_observation(self, observation: Observation, to_level: Matrix | None = None) -> None:
        """`to_level` is what the transforms say of which way is up, if anything."""
        self._to_level = to_level
        if isinstance(observation, Scan) and not observation.planar:
            self._clouds.add_truth(observation.points, observation.stamp_ns)
        if self._rate_limiter.due(observation.stamp_ns):
            self._follow(observation)

    def _follow(self, observation: Observation) -> None:
        # Following people needs a time that only goes forward, also when a bag loops.
        forward_ns = self._jumps.packet("", observation.stamp_ns)
        if forward_ns < self._followed_ns:
            return
        self._followed_ns = forward_ns
        try:
            moment = self._truth.push(observation._replace(stamp_ns=forward_ns))
        except InputError as error:
            self.fault = error
            return
        if moment:
            self.fault = None
            self.knows_people = True
            places = np.array([person.place for person in moment.people], np.float32).reshape(-1, 3)
            self._places.add_truth(places, observation.stamp_ns)

    def compare(self) -> dict[str, float] | None:
        """The figures of the newest predictions that have truth, or None if none has.

        Only a 3D scan gives the cloud's figures, and there is no position error while nobody is there.
        """
        clouds, places = self._clouds.take(), self._places.take()
        if not (clouds or places):
            return None
        figures = {}
        if places and len(places[1]):
            predicted, truth = places
            figures["position_error"] = position_m(self._levelled(predicted), self._levelled(truth))
        if clouds and len(clouds[0]):
            predicted, truth = clouds[0], thinned(clouds[1], CLOUD_POINTS)  # as many as `evaluate` takes
            figures["icp_fitness"], figures["icp_rmse"] = icp(predicted, truth)
            figures["error"] = chamfer_m(predicted, truth)
        return figures

    def _levelled(self, places: Points) -> Points:
        """The floor shows which way is up, or else the transforms do."""
        to_level = self._truth.to_level
        if self._to_level is not None and np.array_equal(to_level, np.eye(4)):
            to_level = self._to_level
        return moved(np.nan_to_num(places), to_level)  # a teacher may know no height
