"""Training as the paper does it: Chamfer loss, NAdam, and a learning rate that halves every ten epochs."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from csi2pc_model.network.chamfer import chamfer
from csi2pc_model.network.paper import PaperNetwork, regulariser
from csi2pc_model.network.paper_input import paper_input, paper_layout
from csi2pc_model.network.paper_settings import PaperSettings
from csi2pc_model.network.runtime_torch import native_bfloat16
from csi2pc_model.recordings.pairs import Pairs
from csi2pc_model.recordings.recording import Points
from csi2pc_model.recordings.streams import Track
from csi2pc_model.training.loop import training_device

SCALE_FRAMES = 200
VALIDATION_FRAMES = {"cpu": 16, "cuda": 2000}
CHUNK_VALUES = {"cpu": 2_500_000, "cuda": 60_000_000}  # of points x width x decoder layers: one sample, or 24


class Frames:
    """The paired frames of many recordings, by one running number."""

    def __init__(self, recordings: Sequence[Pairs], settings: PaperSettings) -> None:
        self._recordings, self._settings = recordings, settings
        self._starts = np.cumsum([0, *map(len, recordings)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, number: int) -> tuple[list[Track], Points]:
        which = int(np.searchsorted(self._starts, number, side="right")) - 1
        pairs, index = self._recordings[which], int(number - self._starts[which])
        return pairs.window(int(pairs.ends[index]), self._settings.window_s), pairs.scan(index)

    def spread(self, count: int) -> NDArray[np.int64]:
        """The numbers of up to `count` frames, evenly spaced."""
        return np.linspace(0, len(self) - 1, min(count, len(self))).astype(np.int64)

    def tensors(self, numbers: NDArray[np.int64], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Inputs, and scans of the network's point count. A short scan repeats points, and invents none."""
        inputs, clouds = [], []
        for window, scan in map(self.__getitem__, numbers):
            inputs.append(paper_input(window, self._settings))
            clouds.append(scan[np.resize(rng.permutation(len(scan)), self._settings.points)])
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
        self._train, self._validation = Frames(train, settings), Frames(validation, settings)
        self.network = network or self._new_network()
        self.objective = PaperObjective(self.network, settings)
        self._steps_an_epoch = math.ceil(len(self._train) / settings.batch_size)
        self.steps = settings.epochs * self._steps_an_epoch
        size = settings.points * settings.width * settings.decoder_layers
        self.chunk = max(1, CHUNK_VALUES[training_device().type] // size)

    def _new_network(self) -> PaperNetwork:
        torch.manual_seed(self._seed)
        network = PaperNetwork(self.settings, *paper_layout([track.stream for track in self._train[0][0]]))
        points = np.concatenate([self._train[number][1] for number in self._train.spread(SCALE_FRAMES)])
        centre = points.mean(0, np.float64)
        network.offset.copy_(torch.from_numpy(centre))
        network.scale.fill_(float((points - centre).std()) or 1.0)
        return network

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
        return self._train.tensors(order.take(np.arange(size) + place * size, mode="wrap"), rng)

    def _validation_errors(self) -> Iterator[float]:
        device, rng = self.network.scale.device, np.random.default_rng(0)
        for number in self._validation.spread(VALIDATION_FRAMES[device.type]):
            csi, truth = self._validation.tensors(number[None], rng)
            yield float(chamfer(self.network(csi.to(device)), truth.to(device))) / 2

    def validate(self) -> float:
        """Chamfer distance in metres: the mean of both directions."""
        return float(np.mean(list(self._validation_errors())))
