"""Training as the paper does it: Chamfer loss, NAdam, and a learning rate that halves every ten epochs."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from csi2pc_model.dataset.pairs import Frame, Pairs, spread_frames
from csi2pc_model.presets.chamfer import chamfer
from csi2pc_model.presets.paper.features import paper_input, paper_layout
from csi2pc_model.presets.paper.network import PaperNetwork, regulariser
from csi2pc_model.presets.paper.settings import PaperSettings
from csi2pc_model.runtime.torch_runner import native_bfloat16
from csi2pc_model.training.stepper import training_device

SCALE_FRAMES = 200
VALIDATION_FRAMES = {"cpu": 16, "cuda": 2000}
CHUNK_VALUES = {"cpu": 2_500_000, "cuda": 60_000_000}  # of points x width x decoder layers: one sample, or 24


def paper_batch(frames: Sequence[Frame], settings: PaperSettings, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Inputs, and scans of the network's point count. A short scan repeats points, and invents none."""
    inputs = [paper_input(pairs.window_at(index, settings.window_s), settings) for pairs, index in frames]
    scans = [pairs.scan(index) for pairs, index in frames]
    clouds = [scan[np.resize(rng.permutation(len(scan)), settings.points)] for scan in scans]
    return torch.from_numpy(np.stack(inputs)), torch.from_numpy(np.stack(clouds))


class PaperObjective(nn.Module):
    """Eq. 4, on standardised clouds."""

    def __init__(self, network: PaperNetwork, settings: PaperSettings) -> None:
        super().__init__()
        self.network, self.weight = network, settings.regulariser_weight

    def forward(self, csi: Tensor, truth: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=native_bfloat16()):
            points, matrix = self.network.points_and_matrix(csi)
        loss = chamfer(points, truth) / self.network.scale
        return loss if matrix is None else loss + self.weight * regulariser(matrix.float())


class PaperTask:
    """The paper's recipe for the loop. Give `network` to go on from trained weights, whose scale is then kept."""

    def __init__(
        self,
        settings: PaperSettings,
        train: Sequence[Pairs],
        validation: Sequence[Pairs],
        seed: int = 0,
        network: PaperNetwork | None = None,
    ) -> None:
        self.settings, self._seed = settings, seed
        self._train = [(pairs, index) for pairs in train for index in range(len(pairs))]
        self._validation = spread_frames(validation, VALIDATION_FRAMES[training_device().type])
        torch.manual_seed(seed)
        self.network = network or PaperNetwork(settings, *paper_layout(train[0].streams))
        if not self.network.offset.any():  # new, or imported with no scale
            points = np.concatenate([pairs.scan(frame) for pairs, frame in spread_frames(train, SCALE_FRAMES)])
            centre = points.mean(0, np.float64)
            self.network.offset.copy_(torch.from_numpy(centre))
            self.network.scale.fill_(float((points - centre).std()) or 1.0)
        self.objective = PaperObjective(self.network, settings)
        self._steps_an_epoch = math.ceil(len(self._train) / settings.batch_size)
        self.steps = settings.epochs * self._steps_an_epoch
        size = settings.points * settings.width * settings.decoder_layers
        self.chunk = max(1, CHUNK_VALUES[training_device().type] // size)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.NAdam(self.network.parameters(), self.settings.learning_rate)

    def learning_rate(self, progress: float) -> float:
        epoch = round(progress * self.steps) // self._steps_an_epoch
        return self.settings.learning_rate * 0.5 ** (epoch // self.settings.halve_every)

    def batch(self, step: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Each epoch visits every frame. Its last batch is filled up from its first."""
        epoch, place = divmod(step, self._steps_an_epoch)
        order = np.random.default_rng([self._seed, epoch, 1]).permutation(len(self._train))
        size = self.settings.batch_size
        chosen = order.take(np.arange(size) + place * size, mode="wrap")
        return paper_batch([self._train[number] for number in chosen], self.settings, rng)

    def validate(self) -> float:
        """Chamfer distance in metres: the mean of both directions."""
        rng, errors = np.random.default_rng(0), []
        for frame in self._validation:
            csi, truth = (tensor.to(self.network.scale.device) for tensor in paper_batch([frame], self.settings, rng))
            errors.append(float(chamfer(self.network(csi), truth)) / 2)
        return float(np.mean(errors))
