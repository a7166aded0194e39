"""`geometry` as it runs: from packets to one tracked walker, nobody, or the reason why it cannot tell."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from csi2pc_model.csi.blocks import BlockCutter
from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.streams import Trace
from csi2pc_model.presets.common.prediction import Prediction, Track
from csi2pc_model.presets.geometry.advice import rate_fault
from csi2pc_model.presets.geometry.doppler import DopplerReader, Reading
from csi2pc_model.presets.geometry.either_sign import EitherSign
from csi2pc_model.presets.geometry.layout import Area, Radios
from csi2pc_model.presets.geometry.particles import STEP_S, ParticleFilter
from csi2pc_model.presets.geometry.settings import GeometrySettings
from csi2pc_model.presets.geometry.spectra import Spectra
from csi2pc_model.runtime.runner import Arrays
from csi2pc_model.truth.standard_body import HEIGHT_M, standard_body
from csi2pc_model.truth.truth import NO_POINTS

STEP_NS = round(STEP_S * 1e9)
WAIT_NS = 15_000_000  # after a step's end
MOVING_CLARITY = 8.0
MOVING_CLARITY_OF_ONE_ANTENNA, FAINTEST_DB = 5.0, -35.0  # so low a bar needs the echo's strength as well
RECENT_STEPS, MOVING_STEPS = 8, 5  # someone appears after moving in this many of the recent steps
EDGE_M, LEAVING_S = 0.6, 0.45  # someone this near to the edge of the area has left after this much silence
RATE_STEPS, RATE_ALLOWANCE = 15, 0.85  # the packet rate over this many steps may dip to this share of what is needed
SAME_WAVELENGTH = 0.03  # a channel this near to the model's changes no Doppler shift by much
BODY_SPREAD_M = 0.1  # the echo comes from the body's surface, and not from its middle
# Near a direct path, the walls' echoes bias a spectrum in the same way at each visit, which the filter takes for
# agreement. So its variance is raised by up to this many times, as the walker's detours fall under this length.
BIAS, BIASED_DETOUR_M = 2.5, 1.5
UNCHECKED = 2.0  # it is this many times more again where under three receivers have several antennas
HEIGHT_SPREAD_M = 0.15  # height is not measured; people's middles differ by about this
LOST = "something moves, but its place is not known; it takes a few metres of walking where the radios cover"


class GeometryPredictor:
    def __init__(self, settings: GeometrySettings, streams: Sequence[Stream]) -> None:
        self._settings, self._streams = settings, streams
        self._radios = Radios(settings.radios, settings.floor_m)
        self._readers = [DopplerReader(stream, settings.window_s) for stream in streams]
        spectra = [Spectra(reader.wavelength_m, settings.window_s, reader.antennas) for reader in self._readers]
        self._area = Area(self._radios, settings.crop)
        self._filter = EitherSign(lambda: ParticleFilter(self._radios, self._area, spectra, settings.particles))
        arrays = sum(reader.antennas > 1 for reader in self._readers)
        self._caution = 1.0 if arrays >= 3 else UNCHECKED
        self._cutter = BlockCutter(STEP_NS, WAIT_NS, early_ns=2 * WAIT_NS)
        self._since_step_s = 0.0
        self._recent = deque([False], RECENT_STEPS)  # whether something moved in each step
        self._counts = deque[list[int]](maxlen=RATE_STEPS)  # of each receiver's packets in each step
        self._still_s = np.inf  # since the walker last moved
        self._id = 0

    def add(self, traces: Sequence[Trace], end_ns: int) -> None:
        for step_ns, due in self._cutter.blocks(traces, end_ns):
            self._counts.append([len(trace.stamps) for trace in due])
            self._step([reader.read(trace, step_ns) for reader, trace in zip(self._readers, due, strict=True)])
        self._since_step_s = (end_ns - self._cutter.cut_ns) / 1e9

    def _step(self, readings: Sequence[Reading | None]) -> None:
        # One receiver alone may be disturbed by what is next to it, and could not place anyone.
        moving = sum(map(_hears_motion, self._readers, readings)) >= 2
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
        elif LEAVING_S < self._still_s <= self._settings.hold_s:
            around = self._filter.belief().place + EDGE_M * np.array([1, 1j, -1, -1j], np.complex64)
            if not self._area.holds(around).all():
                self._still_s = np.inf

    def predict(self) -> Prediction:
        settings, fault = self._settings, self._fault_of_reception()
        if self._still_s > settings.hold_s:
            return Prediction(NO_POINTS, np.zeros(0, np.float32), [], 0, 0.0, fault)
        belief = self._filter.belief()
        # A spectrum tells of the middle of its window.
        place = belief.place + belief.velocity * (settings.window_s / 2 + self._since_step_s)
        covariance = np.diag(np.square([BODY_SPREAD_M, BODY_SPREAD_M, HEIGHT_SPREAD_M], dtype=np.float32))
        covariance[:2, :2] += self._caution * self._bias(place) * belief.covariance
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
        lost = np.trace(covariance[:2, :2]) > settings.lost_m**2
        return Prediction(points, np.ones(len(points), np.float32), [track], 0, 0.0, fault or (LOST if lost else ""))

    def _bias(self, place: complex) -> float:
        detours = self._radios.paths(np.array([place], np.complex64), np.zeros(1, np.complex64)).detours
        return 1 + BIAS * float(np.exp(-detours / BIASED_DETOUR_M).mean())

    def _fault_of_reception(self) -> str:
        for number, (stream, heard) in enumerate(zip(self._streams, self._cutter.waiting, strict=True)):
            centre_hz = heard.stream.centre_hz or stream.centre_hz
            if abs(centre_hz / stream.centre_hz - 1) > SAME_WAVELENGTH:
                set_up = f"the model was set up for {stream.centre_hz / 1e6:.0f} MHz"
                return f"receiver {stream.receiver} is on {centre_hz / 1e6:.0f} MHz, and {set_up}"
            if len(self._counts) == RATE_STEPS:
                rate_hz = sum(counts[number] for counts in self._counts) / (RATE_STEPS * STEP_S)
                if fault := rate_fault(stream, rate_hz / RATE_ALLOWANCE, self._settings.window_s):
                    return fault
        return ""

    def inputs(self) -> Arrays:
        return []


def _hears_motion(reader: DopplerReader, reading: Reading | None) -> bool:
    if reading and reader.antennas == 1:
        return reading.clarity > MOVING_CLARITY_OF_ONE_ANTENNA and reading.strength_db > FAINTEST_DB
    return reading is not None and reading.clarity > MOVING_CLARITY
