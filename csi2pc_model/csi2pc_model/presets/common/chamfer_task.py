"""The plain way to train a network: epochs over all frames, with the Chamfer distance to each scan as the loss."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from csi2pc_model.dataset.pairs import Frame, Pairs
from csi2pc_model.dataset.sites import Site
from csi2pc_model.dataset.window import Window
from csi2pc_model.errors import InputError
from csi2pc_model.presets.common.chamfer import chamfer
from csi2pc_model.presets.common.settings import EpochSettings
from csi2pc_model.presets.common.task import TrainingData
from csi2pc_model.runtime.devices import training_device
from csi2pc_model.runtime.runner import Array

VALIDATION_FRAMES = {"cpu": 16, "cuda": 2000}

Features = Callable[[Window], Array]


def frames_with_points(recordings: Sequence[Pairs]) -> list[Frame]:
    """A teacher that sees only people gives no cloud where nobody is there."""
    frames = [(pairs, index) for pairs in recordings for index in range(len(pairs))]
    return [(pairs, index) for pairs, index in frames if pairs.teacher != "positions" or len(pairs.places(index))]


def frames_as_tensors(
    frames: Sequence[Frame],
    features: Features,
    sites: Sequence[Site],
    settings: EpochSettings,
    rng: np.random.Generator,
) -> tuple[Tensor, Tensor]:
    """Inputs (frame, ...) and scans (frame, point, xyz). A scan with too few points repeats some of them."""
    inputs = [features(Window(pairs.window_at(index, settings.window_s), sites)) for pairs, index in frames]
    scans = [pairs.scan(index) for pairs, index in frames]
    clouds = [scan[np.resize(rng.permutation(len(scan)), settings.points)] for scan in scans]
    return torch.from_numpy(np.stack(inputs, dtype=np.float32)), torch.from_numpy(np.stack(clouds))


class ChamferObjective(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor, scans: Tensor) -> Tensor:
        return chamfer(self.network(inputs)[..., :3], scans)


class ChamferTask:
    """AdamW, with a learning rate that falls along a cosine."""

    def __init__(
        self, network: nn.Module, features: Features, settings: EpochSettings, data: TrainingData, seed: int
    ) -> None:
        self.network = network
        self.objective: nn.Module = ChamferObjective(network)
        self.settings = settings
        self._features, self._sites, self._seed = features, data.calibration.sites, seed
        self._train = frames_with_points(data.train)
        if not self._train:
            raise InputError(data.train[0].path, "has nobody in it, and its teacher sees no room: nothing to learn")
        held_out = frames_with_points(data.validation)
        stride = math.ceil(len(held_out) / VALIDATION_FRAMES[training_device().type])
        self._validation = held_out[:: max(1, stride)]
        self.steps_an_epoch = math.ceil(len(self._train) / settings.batch_size)
        self.steps = settings.epochs * self.steps_an_epoch

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.network.parameters())

    def learning_rate(self, progress: float) -> float:
        return self.settings.learning_rate * math.cos(progress * math.pi / 2) ** 2

    def batch(self, step: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Each epoch visits every frame in a new order. Its last batch is filled up from its first."""
        epoch, step_in_epoch = divmod(step, self.steps_an_epoch)
        # The 1 keeps this generator apart from a step's, which is seeded with the seed and the step.
        order = np.random.default_rng([self._seed, epoch, 1]).permutation(len(self._train))
        size = self.settings.batch_size
        chosen = order.take(np.arange(size) + step_in_epoch * size, mode="wrap")
        return self._tensors([self._train[number] for number in chosen], rng)

    def validate(self) -> float | None:
        """Chamfer distance in metres: the mean of both directions."""
        rng, device = np.random.default_rng(0), next(self.network.parameters()).device
        errors = []
        for frame in self._validation:
            inputs, scans = self._tensors([frame], rng)
            errors.append(float(chamfer(self.network(inputs.to(device))[..., :3], scans.to(device))) / 2)
        return float(np.mean(errors)) if errors else None

    def _tensors(self, frames: Sequence[Frame], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        return frames_as_tensors(frames, self._features, self._sites, self.settings, rng)
