"""What a kind of model must say of itself to get training, evaluation, export and the node."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.dataset.sites import Site
from csi2pc_model.dataset.window import Window, blank_window
from csi2pc_model.errors import InputError
from csi2pc_model.presets.common.prediction import Predictor
from csi2pc_model.presets.common.settings import EpochSettings, Settings
from csi2pc_model.presets.common.window_predictor import WindowPredictor
from csi2pc_model.radios.rig import Placement
from csi2pc_model.runtime.runner import Array, Arrays, Runner
from csi2pc_model.truth.clouds import Box
from csi2pc_model.truth.scan import Points

if TYPE_CHECKING:
    from torch import nn

    from csi2pc_model.presets.common.task import Task, TrainingData


class Preset(Protocol):
    """A subclass needs only `features` and `network`.

    The built-in presets import torch inside their methods, so that running a tuned model never imports it.
    """

    settings_type: ClassVar[type[Settings]] = EpochSettings
    input_names: ClassVar[tuple[str, ...]] = ("features",)  # of the network, in an exported graph
    output_names: ClassVar[tuple[str, ...]] = ("points",)
    training_threads: ClassVar[int | None] = None  # None uses every core

    settings: Any  # of `settings_type`
    streams: Sequence[Stream]  # one for each receiver

    def __init__(self, settings: Settings, streams: Sequence[Stream]) -> None:
        self.settings, self.streams = settings, streams

    def features(self, window: Window) -> Array:
        """The network's input, with no batch axis. Its shape must not depend on how many packets the window has.

        Only a preset with its own `task`, `predictor` and `blank_inputs` can do without it.
        """
        raise InputError(f"preset {self.settings.preset}", "has no method features")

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
        return WindowPredictor(self.features, runner, self.people, sites, self.settings.window_s)

    @property
    def memory_s(self) -> float:
        """How far back packets can change a cloud."""
        return self.settings.window_s

    def check_trained(self, site_count: int) -> None:
        """Raise ValueError if no trained model can have these settings and streams."""
        return

    def blank_inputs(self, sites: Sequence[Site]) -> Arrays:
        """Made-up inputs of the right shapes."""
        return [np.asarray(self.features(blank_window(self.streams, sites)), np.float32)]

    def network_for(self, sites: Sequence[Site]) -> "nn.Module":
        return self.network(self.blank_inputs(sites)[0].shape, len(sites))


class UntaughtPreset(Preset):
    """A preset with no network and no teacher. It works from where the radios stand, which its settings hold."""

    @abstractmethod
    def set_up(self, pairs: Pairs, placement: Placement, crop: Box | None) -> None:
        """Fill in `self.settings` from one recording. InputError says why its radios cannot work."""

    @abstractmethod
    def moved_radio(self, placement: Placement) -> str:
        """How these places differ from the model's, or "" if those that are known do not."""

    @abstractmethod
    def lines(self) -> list[str]:
        """What `train` and `inspect` tell the user of the set-up."""

    def network(self, input_shape: tuple[int, ...], site_count: int) -> "nn.Module":
        raise InputError(f"preset {self.settings.preset}", "has no network")
