"""Training as the paper does it: Chamfer loss, NAdam, and a learning rate that halves every ten epochs."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.presets.common.chamfer import chamfer
from csi2pc_model.presets.common.chamfer_task import ChamferTask, Features, frames_with_points
from csi2pc_model.presets.common.task import TrainingData
from csi2pc_model.presets.paper.network import PaperNetwork, regulariser
from csi2pc_model.presets.paper.settings import PaperSettings
from csi2pc_model.runtime.devices import native_bfloat16, training_device

SCALE_FRAMES = 200
CHUNK_VALUES = {"cpu": 2_500_000, "cuda": 60_000_000}  # of points x width x decoder layers: one sample, or 24


class PaperObjective(nn.Module):
    """Eq. 4, on standardised clouds."""

    def __init__(self, network: PaperNetwork, settings: PaperSettings) -> None:
        super().__init__()
        self.network, self.weight = network, settings.regulariser_weight

    def forward(self, csi: Tensor, scans: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=native_bfloat16()):
            points, matrix = self.network.points_and_matrix(csi)
        loss = chamfer(points, scans) / self.network.scale
        return loss if matrix is None else loss + self.weight * regulariser(matrix.float())


def _set_scale(network: PaperNetwork, train: Sequence[Pairs]) -> None:
    """Have the head work on clouds with a mean of 0 and a deviation of 1."""
    frames = frames_with_points(train)
    stride = math.ceil(len(frames) / SCALE_FRAMES)
    points = np.concatenate([pairs.scan(frame) for pairs, frame in frames[::stride]])
    centre = points.mean(0, np.float64)
    network.offset.copy_(torch.from_numpy(centre))
    network.scale.fill_(float((points - centre).std()) or 1.0)


class PaperTask(ChamferTask):
    settings: PaperSettings

    def __init__(
        self, network: PaperNetwork, features: Features, settings: PaperSettings, data: TrainingData, seed: int
    ) -> None:
        super().__init__(network, features, settings, data, seed)
        if not network.offset.any():  # new, or imported with no scale; a trained network keeps its own
            _set_scale(network, data.train)
        self.objective = PaperObjective(network, settings)
        values_a_sample = settings.points * settings.width * settings.decoder_layers
        self.chunk = max(1, CHUNK_VALUES[training_device().type] // values_a_sample)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.NAdam(self.network.parameters(), self.settings.learning_rate)

    def learning_rate(self, progress: float) -> float:
        epoch = round(progress * self.steps) // self.steps_an_epoch
        return self.settings.learning_rate * 0.5 ** (epoch // self.settings.halve_every)
