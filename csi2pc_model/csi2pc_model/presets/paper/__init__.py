"""The paper's network and training recipe.

Read it in this order: settings, features, layers, network, task. checkpoint.py reads the authors' own weights.
"""

from typing import TYPE_CHECKING, Any

from csi2pc_model.dataset.window import Window
from csi2pc_model.presets.paper.features import paper_input, paper_layout
from csi2pc_model.presets.paper.settings import PaperSettings
from csi2pc_model.presets.preset import Preset
from csi2pc_model.runtime.runner import Array

if TYPE_CHECKING:
    from torch import nn

    from csi2pc_model.presets.common.task import Task, TrainingData


class Paper(Preset):
    settings_type = PaperSettings

    settings: PaperSettings

    def features(self, window: Window) -> Array:
        """(chain, tone, amplitude or phase, slot)"""
        return paper_input(window.traces, self.settings)

    def network(self, input_shape: tuple[int, ...], site_count: int) -> "nn.Module":
        from csi2pc_model.presets.paper.network import PaperNetwork

        chains, tones = input_shape[:2]
        return PaperNetwork(self.settings, chains, tones)

    def task(self, data: "TrainingData", seed: int, earlier: "nn.Module | None") -> "Task":
        from csi2pc_model.presets.paper.task import PaperTask

        network: Any = earlier or self.network_for(data.calibration.sites)
        return PaperTask(network, self.features, self.settings, data, seed)

    def check_trained(self, site_count: int) -> None:
        paper_layout(self.streams)  # which refuses too many tokens


PRESET = Paper
