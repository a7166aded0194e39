"""The `geometry` preset: follows one walker by Doppler shifts, from the radios' places, with nothing learned."""

import math
from collections.abc import Sequence

import numpy as np

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.dataset.sites import Site
from csi2pc_model.errors import InputError
from csi2pc_model.presets.common.prediction import Predictor
from csi2pc_model.presets.geometry.advice import faults, placement_lines, rate_fault
from csi2pc_model.presets.geometry.predictor import GeometryPredictor
from csi2pc_model.presets.geometry.settings import GeometrySettings
from csi2pc_model.presets.preset import UntaughtPreset
from csi2pc_model.radios.rig import Place, Placement
from csi2pc_model.runtime.runner import Runner
from csi2pc_model.truth.clouds import Box

SAME_PLACE_M = 0.1
WINDOW_AT_HZ = 5.3e9  # for which the default window suits


class Geometry(UntaughtPreset):
    settings_type = GeometrySettings
    settings: GeometrySettings

    def set_up(self, pairs: Pairs, placement: Placement, crop: Box | None) -> None:
        places = self._places(placement)
        if missing := [name for name, place in places.items() if not place]:
            how = "give each a place in a rig file, or a frame on /tf_static"
            raise InputError(pairs.path, f"does not say where these radios stand: {', '.join(missing)}; {how}")
        found: dict[str, object] = {"radios": list(places.values())}
        if crop:
            found["crop"] = (*crop[:2], *crop[3:5])
        centre_hz = min(stream.centre_hz for stream in self.streams)
        if centre_hz > 0 and "window_s" not in self.settings.model_fields_set:
            # A longer wave needs a longer window to tell rates apart, and a walker's turns then blur it.
            found["window_s"] = round(self.settings.window_s * math.sqrt(WINDOW_AT_HZ / centre_hz), 2)
        self.settings = self.settings.model_copy(update=found)
        if fault := next(faults(self.settings, self.streams), ""):
            raise InputError(pairs.path, fault)
        self._check_rates(pairs)

    def _check_rates(self, pairs: Pairs) -> None:
        for stream, stamps in zip(self.streams, pairs.stamps, strict=True):
            if np.ptp(stamps) < 10**9:
                raise InputError(pairs.path, f"has under a second of CSI from {stream.receiver}")
            in_next_second = stamps.searchsorted(stamps + 10**9) - np.arange(len(stamps))
            rate_hz = np.median(in_next_second[stamps <= stamps[-1] - 10**9])
            if fault := rate_fault(stream, rate_hz, self.settings.window_s):
                raise InputError(pairs.path, f"{fault}; send 100 or more")

    def _places(self, placement: Placement) -> dict[str, Place | None]:
        receivers = {stream.receiver: placement.receivers.get(stream.receiver) for stream in self.streams}
        return {"the transmitter": placement.transmitter, **receivers}

    def moved_radio(self, placement: Placement) -> str:
        for (name, place), known in zip(self._places(placement).items(), self.settings.radios, strict=True):
            if place and math.dist(place, known) > SAME_PLACE_M:
                return f"{name} stands {math.dist(place, known):.1f} m from where the model has it"
        return ""

    def lines(self) -> list[str]:
        return list(placement_lines(self.settings, self.streams))

    def predictor(self, runner: Runner, sites: Sequence[Site]) -> Predictor:
        return GeometryPredictor(self.settings, self.streams)

    @property
    def memory_s(self) -> float:
        return math.inf

    def check_trained(self, site_count: int) -> None:
        if fault := next(faults(self.settings, self.streams), ""):
            raise ValueError(f"the model {fault}")


PRESET = Geometry
