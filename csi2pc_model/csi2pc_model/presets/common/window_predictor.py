"""Runs a preset that sees only its newest window of packets."""

from collections.abc import Callable, Sequence

import numpy as np

from csi2pc_model.csi.streams import Trace, joined, window_slice
from csi2pc_model.dataset.sites import Site
from csi2pc_model.dataset.window import Window
from csi2pc_model.presets.common.prediction import UNKNOWN_COVARIANCE, Prediction, Track
from csi2pc_model.presets.common.tracking import Follower
from csi2pc_model.runtime.runner import Array, Arrays, Runner
from csi2pc_model.threads import one_blas_thread
from csi2pc_model.truth.posture import posture_of
from csi2pc_model.truth.scan import Points


class WindowPredictor:
    def __init__(
        self,
        features: Callable[[Window], Array],
        runner: Runner,
        people: Callable[[Array, Site | None], tuple[Array, list[Points]]],
        sites: Sequence[Site],
        window_s: float,
    ) -> None:
        """`features` and `people` are the preset's."""
        self._features, self._runner, self._people = features, runner, people
        self._sites, self._window_s = sites, window_s
        self._traces: Sequence[Trace] = []
        self._follower = Follower()

    def add(self, traces: Sequence[Trace], end_ns: int) -> None:
        if self._traces:
            traces = [joined(old, new) for old, new in zip(self._traces, traces, strict=True)]
        self._traces = [trace.part(window_slice(trace.stamps, end_ns, self._window_s)) for trace in traces]

    def inputs(self) -> Arrays:
        return [np.asarray(self._features(Window(self._traces, self._sites)), np.float32)]

    def predict(self) -> Prediction:
        window = Window(self._traces, self._sites)
        with one_blas_thread():
            features = np.asarray(self._features(window), np.float32)
        output = self._runner(features)[0]
        with one_blas_thread():
            return self._prediction(window, output)

    def _prediction(self, window: Window, output: Array) -> Prediction:
        moving, bodies = self._people(output, window.site)
        floor = window.site.floor if window.site else 0.0
        followed = self._follower.follow([np.median(body, axis=0) for body in bodies], window.end_ns)
        confidence = float(moving.max(initial=0))
        tracks = [
            Track(person.id, person.place, person.velocity, UNKNOWN_COVARIANCE, confidence, posture_of(body, floor))
            for person, body in zip(followed, bodies, strict=True)
        ]
        return Prediction(output[:, :3], moving, tracks, window.site_number, window.novelty(self._window_s))
