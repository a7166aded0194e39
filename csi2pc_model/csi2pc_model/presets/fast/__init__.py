"""The default preset, which stores the fixed room and follows only the people.

To run: settings, echo, history, features, fingerprints, realignment, matching, network, places, posture, tracker,
body, predictor, people, arrivals, trust, outside.
To train: directions, site_arrays, labels, disk, dataset, survey, augmentation, other_days, loss, validation, task.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.common.prediction import Predictor
from csi2pc_model.presets.fast.predictor import FastPredictor, blank_inputs
from csi2pc_model.presets.fast.settings import MOST_PEOPLE, FastSettings
from csi2pc_model.presets.preset import Preset
from csi2pc_model.runtime.runner import Arrays, Runner

if TYPE_CHECKING:
    from torch import nn

    from csi2pc_model.presets.common.task import Task, TrainingData

# With fewer receivers, any Doppler shifts fit some movement. One with a single antenna hardly tells their sign.
ARRAYS_FOR_DOPPLER = 3


class Fast(Preset):
    settings_type = FastSettings
    input_names = ("features", "fits", "site", "past", "rhythm", "tracks")
    output_names = ("points", "people", "next_past", "next_rhythm", "next_tracks")
    training_threads = 1  # small products gain little from more, and the other core prepares the next batch

    settings: FastSettings

    def _for_these_radios(self) -> FastSettings:
        arrays = sum(stream.chains > 1 for stream in self.streams)
        by_doppler = arrays >= ARRAYS_FOR_DOPPLER if self.settings.by_doppler is None else self.settings.by_doppler
        directions = self.settings.directions or (12 if arrays else 5)
        return self.settings.model_copy(update={"directions": directions, "by_doppler": by_doppler})

    def blank_inputs(self, sites: Sequence[Site]) -> Arrays:
        return blank_inputs(self._for_these_radios(), len(self.streams))

    def network(self, input_shape: tuple[int, ...], site_count: int) -> "nn.Module":
        """Until training has counted the people, the most are assumed, which bounds the network's size."""
        from csi2pc_model.presets.fast.network import FastNetwork

        settings = self.settings.model_copy(update={"people": self.settings.people or MOST_PEOPLE})
        return FastNetwork(settings, math.prod(input_shape), site_count)

    def task(self, data: "TrainingData", seed: int, earlier: "nn.Module | None") -> "Task":
        from csi2pc_model.presets.fast.task import FastTask

        task = FastTask(self._for_these_radios(), data, earlier)
        self.settings = task.settings
        return task

    def predictor(self, runner: Runner, sites: Sequence[Site]) -> Predictor:
        return FastPredictor(runner, sites, self.streams, self._for_these_radios())

    @property
    def memory_s(self) -> float:
        return math.inf

    def check_trained(self, site_count: int) -> None:
        if not (site_count and self.settings.people and self.settings.directions):
            raise ValueError("a trained fast model has sites, people and directions")


PRESET = Fast
