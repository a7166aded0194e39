"""`geometry` as it runs: from packets to one tracked walker, nobody, or the reason why it cannot tell."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.streams import Trace, empty_trace, joined
from csi2pc_model.presets.common.prediction import Prediction, Track
from csi2pc_model.presets.geometry.doppler import DopplerReader, Reading
from csi2pc_model.presets.geometry.layout import Area, Radios
from csi2pc_model.presets.geometry.particles import STEP_S, ParticleFilter
from csi2pc_model.presets.geometry.settings import GeometrySettings
from csi2pc_model.presets.geometry.spectra import Spectra
from csi2pc_model.runtime.runner import Arrays
from csi2pc_model.truth.standard_body import HEIGHT_M, standard_body
from csi2pc_model.truth.truth import NO_POINTS

STEP_NS = round(STEP_S * 1e9)
WAIT_NS = 15_000_000  # after a step's end, so that its last packet has reached every receiver
MOVING_CLARITY = 8.0
FAINTEST_DB = -35.0
RECENT_STEPS, MOVING_STEPS = 8, 5  # someone appears after moving in this many of the recent steps
BODY_SPREAD_M = 0.1  # the echo comes from the body's surface, and not from its middle
HEIGHT_SPREAD_M = 0.15  # height is not measured; people's middles differ by about this
LOST = "something moves, but its place is not known; it takes a few metres of walking where the radios cover"


class GeometryPredictor:
    """Steps on a grid that starts at the first packet, so that it does not matter how packets are handed over."""

    def __init__(self, settings: GeometrySettings, streams: Sequence[Stream]) -> None:
        self._settings = settings
        radios = Radios(settings.radios, settings.floor_m)
        self._readers = [DopplerReader(stream, settings.window_s) for stream in streams]
        spectra = [Spectra(reader.wavelength_m, settings.window_s, reader.antennas) for reader in self._readers]
        self._filter = ParticleFilter(radios, Area(radios, settings.crop), spectra, settings.particles)
        self._waiting = [empty_trace(stream) for stream in streams]
        self._stepped_ns: int | None = None
        self._since_step_s = 0.0
        self._recent = deque([False], RECENT_STEPS)  # whether something moved in each step
        self._still_s = np.inf  # since the walker last moved
        self._id = 0

    def add(self, traces: Sequence[Trace], end_ns: int) -> None:
        self._waiting = [joined(old, new) for old, new in zip(self._waiting, traces, strict=True)]
        if self._stepped_ns is None:
            self._stepped_ns = int(traces[0].stamps[0]) - 2 * WAIT_NS
        while self._stepped_ns + STEP_NS + WAIT_NS <= end_ns:
            self._stepped_ns += STEP_NS
            readings = []
            for i, reader in enumerate(self._readers):
                due, self._waiting[i] = self._waiting[i].split(self._stepped_ns)
                readings.append(reader.read(due, self._stepped_ns))
            self._step(readings)
        self._since_step_s = (end_ns - self._stepped_ns) / 1e9

    def _step(self, readings: Sequence[Reading | None]) -> None:
        # One receiver alone may be disturbed by what is next to it, and could not place anyone.
        moving = sum(map(_hears_motion, readings)) >= 2
        self._recent.append(moving)
        if moving:
            self._filter.walk(readings)
        else:
            self._filter.stand()
        self._still_s += STEP_S
        if moving and sum(self._recent) >= MOVING_STEPS:
            if self._still_s > self._settings.hold_s:
                self._id += 1
            self._still_s = 0.0

    def predict(self) -> Prediction:
        settings = self._settings
        if self._still_s > settings.hold_s:
            return Prediction(NO_POINTS, np.zeros(0, np.float32), [], 0, 0.0)
        belief = self._filter.belief()
        # A spectrum tells of the middle of its window.
        place = belief.place + belief.velocity * (settings.window_s / 2 + self._since_step_s)
        covariance = np.diag(np.square([BODY_SPREAD_M, BODY_SPREAD_M, HEIGHT_SPREAD_M], dtype=np.float32))
        covariance[:2, :2] += belief.covariance
        track = Track(
            self._id,
            np.array([place.real, place.imag, settings.floor_m + HEIGHT_M / 2], np.float32),
            np.array([belief.velocity.real, belief.velocity.imag, 0], np.float32),
            covariance,
            confidence=1 - self._still_s / settings.hold_s / 2,  # silence may mean that they stand, or have left
            posture="upright",
        )
        points = standard_body((place.real, place.imag, np.nan))
        points[:, 2] += settings.floor_m
        lost = np.trace(belief.covariance) > settings.lost_m**2
        return Prediction(points, np.ones(len(points), np.float32), [track], 0, 0.0, LOST if lost else "")

    def inputs(self) -> Arrays:
        return []


def _hears_motion(reading: Reading | None) -> bool:
    return reading is not None and reading.clarity > MOVING_CLARITY and reading.strength_db > FAINTEST_DB
