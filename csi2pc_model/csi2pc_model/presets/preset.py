"""What a kind of model must say of itself to get training, evaluation, export and the node."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.sites import Site
from csi2pc_model.dataset.window import Window, blank_window
from csi2pc_model.presets.common.prediction import Predictor
from csi2pc_model.presets.common.settings import EpochSettings, Settings
from csi2pc_model.presets.common.window_predictor import WindowPredictor
from csi2pc_model.runtime.runner import Array, Runner
from csi2pc_model.truth.scan import Points

if TYPE_CHECKING:
    from torch import nn

    from csi2pc_model.presets.common.task import Task, TrainingData


class Preset(Protocol):
    """A subclass needs only `features` and `network`.

    The built-in presets import torch inside their methods, so that running a tuned model never imports it.
    """

    settings_type: ClassVar[type[Settings]] = EpochSettings
    training_threads: ClassVar[int | None] = None  # None uses every core

    settings: Any  # of `settings_type`
    streams: Sequence[Stream]  # one for each receiver

    def __init__(self, settings: Settings, streams: Sequence[Stream]) -> None:
        self.settings, self.streams = settings, streams

    @abstractmethod
    def features(self, window: Window) -> Array:
        """The network's input, with no batch axis. Its shape must not depend on how many packets the window has."""

    @abstractmethod
    def network(self, input_shape: tuple[int, ...], site_count: int) -> "nn.Module":
        """An untrained network from (batch, *input_shape) to (batch, point, xyz), in metres."""

    def task(self, data: "TrainingData", seed: int, earlier: "nn.Module | None") -> "Task":
        """How to train. `earlier` is the trained network of a model to adapt.

        A preset that settles some of its settings from the data replaces `self.settings` here.
        """
        from csi2pc_model.presets.common.chamfer_task import ChamferTask

        network = earlier or self.network_for(data.calibration.sites)
        return ChamferTask(network, self.features, self.settings, data, seed)

    def people(self, output: Array, site: Site | None) -> tuple[Array, list[Points]]:
        """From the network's output: how likely each point is to be on a person, and each person's points.

        By default, people are what stands off the site's fixed room.
        """
        from csi2pc_model.truth.background import find_bodies

        points = output[:, :3]
        moving = site.background.moving(points) if site else np.zeros(len(points), bool)
        return moving.astype(np.float32), find_bodies(points[moving])

    def predictor(self, runner: Runner, sites: Sequence[Site]) -> Predictor:
        """A new run of the trained network. A preset that remembers more than its window gives one of its own."""

        def draw(window: Window) -> tuple[Points, Array, list[Points]]:
            output = runner(self.features(window))
            return output[:, :3], *self.people(output, window.site)

        return WindowPredictor(draw, sites, self.settings.window_s)

    @property
    def memory_s(self) -> float:
        """How far back packets can change a cloud."""
        return self.settings.window_s

    @property
    def echo_directions(self) -> int:
        """How many directions each site's calibration keeps for `SiteChannel.echo`."""
        return 0

    def check_trained(self, site_count: int) -> None:
        """Raise ValueError if no trained model can have these settings and streams."""
        return

    def input_shape(self, sites: Sequence[Site]) -> tuple[int, ...]:
        return self.features(blank_window(self.streams, sites)).shape

    def network_for(self, sites: Sequence[Site]) -> "nn.Module":
        return self.network(self.input_shape(sites), len(sites))
