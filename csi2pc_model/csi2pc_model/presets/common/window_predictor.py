"""Runs a preset that sees only its newest window of packets."""

from collections.abc import Callable, Sequence

import numpy as np

from csi2pc_model.csi.streams import Trace, joined, window_slice
from csi2pc_model.dataset.sites import Site
from csi2pc_model.dataset.window import Window
from csi2pc_model.presets.common.prediction import UNKNOWN_COVARIANCE, Prediction, Track
from csi2pc_model.presets.common.tracking import Follower
from csi2pc_model.runtime.runner import Array
from csi2pc_model.truth.posture import posture_of
from csi2pc_model.truth.scan import Points

# From a window to its cloud, how likely each point is to be on a person, and each person's points.
Draw = Callable[[Window], tuple[Points, Array, list[Points]]]


class WindowPredictor:
    def __init__(self, draw: Draw, sites: Sequence[Site], window_s: float) -> None:
        self._draw, self._sites, self._window_s = draw, sites, window_s
        self._traces: Sequence[Trace] = []
        self._follower = Follower()

    def add(self, traces: Sequence[Trace], end_ns: int) -> None:
        if self._traces:
            traces = [joined(old, new) for old, new in zip(self._traces, traces, strict=True)]
        self._traces = [trace.part(window_slice(trace.stamps, end_ns, self._window_s)) for trace in traces]

    def predict(self) -> Prediction:
        window = Window(self._traces, self._sites)
        points, moving, bodies = self._draw(window)
        floor = window.site.floor if window.site else 0.0
        followed = self._follower.follow([np.median(body, axis=0) for body in bodies], window.end_ns)
        confidence = float(moving.max(initial=0))
        tracks = [
            Track(person.id, person.place, person.velocity, UNKNOWN_COVARIANCE, confidence, posture_of(body, floor))
            for person, body in zip(followed, bodies, strict=True)
        ]
        return Prediction(points, moving, tracks, window.site_number, window.novelty(self._window_s))
