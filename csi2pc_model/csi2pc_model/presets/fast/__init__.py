"""The default preset, which stores the fixed room and predicts only the people.

Read it in this order: settings, features, network, dataset, augmentation, task.
"""

from typing import TYPE_CHECKING

import numpy as np

from csi2pc_model.csi.resampling import slot_means
from csi2pc_model.dataset.sites import Site
from csi2pc_model.dataset.window import Window
from csi2pc_model.presets.fast.features import fast_input
from csi2pc_model.presets.fast.settings import MOST_DIRECTIONS, MOST_PEOPLE, FastSettings
from csi2pc_model.presets.preset import Preset
from csi2pc_model.runtime.runner import Array
from csi2pc_model.truth.scan import Points

if TYPE_CHECKING:
    from torch import nn

    from csi2pc_model.presets.common.task import Task, TrainingData


class Fast(Preset):
    settings_type = FastSettings
    # Small products gain nothing from more threads, and on a busy machine their waiting costs far more than the work.
    training_threads = 1

    settings: FastSettings

    def features(self, window: Window) -> Array:
        """(token, feature)"""
        settings = self.settings
        echoes = [  # each (slot, direction)
            slot_means(trace.stamps, channel.echo(aligned), window.end_ns, settings.rate_hz, settings.slots)
            for channel, trace, aligned in window.heard
        ]
        return fast_input(np.sum(echoes, axis=0), window.site_number, settings)

    def network(self, input_shape: tuple[int, ...], site_count: int) -> "nn.Module":
        """What training has yet to settle is taken at its largest, which bounds the network's size."""
        from csi2pc_model.presets.fast.network import FastNetwork

        settled = {"directions": self.echo_directions, "people": self.settings.people or MOST_PEOPLE}
        return FastNetwork(self.settings.model_copy(update=settled), site_count)

    def task(self, data: "TrainingData", seed: int, earlier: "nn.Module | None") -> "Task":
        from csi2pc_model.presets.fast.task import FastTask

        task = FastTask(self.settings.model_copy(update={"directions": self.echo_directions}), data, earlier)
        self.settings = task.settings
        return task

    def people(self, output: Array, site: Site | None) -> tuple[Array, list[Points]]:
        """The network draws the bodies last, one after another, with each one's probability in a fourth column."""
        people, body_points = self.settings.people, self.settings.body_points
        bodies = output[-people * body_points :].reshape(people, body_points, 4)
        return output[:, 3], list(bodies[bodies[:, 0, 3] > 0, :, :3])

    @property
    def echo_directions(self) -> int:
        return self.settings.directions or min(6 + 2 * len(self.streams), MOST_DIRECTIONS)

    def check_trained(self, site_count: int) -> None:
        if not (site_count and self.settings.people and self.settings.directions):
            raise ValueError("a trained fast model has sites, people and directions")


PRESET = Fast
