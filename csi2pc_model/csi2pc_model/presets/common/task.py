"""What a preset is given to learn from, and what it gives the training loop."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from csi2pc_model.dataset.calibration import Calibration
from csi2pc_model.dataset.pairs import Pairs


class TrainingData(NamedTuple):
    train: Sequence[Pairs]
    validation: Sequence[Pairs]
    calibration: Calibration  # the sites of `train`


class Task(Protocol):
    """One run of training.

    It may also have `chunk`, the most samples to work on at once; `max_gradient`, the norm to clip gradients to; and
    `keeps_last`, to keep the last weights and not those that validated best.
    """

    @property
    def network(self) -> nn.Module: ...

    @property
    def objective(self) -> nn.Module:
        """Holds the network. Called with a batch, it gives the mean loss of its samples."""

    @property
    def steps(self) -> int: ...

    def optimiser(self) -> torch.optim.Optimizer: ...

    def learning_rate(self, progress: float) -> float:
        """`progress` runs from 0 to 1."""

    def batch(self, step: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """The whole step's samples along the first axis, on the CPU. It may depend on nothing but the arguments."""

    def validate(self) -> float | None:
        """The error on held-out data in metres, if that can show one. The network is in evaluation mode."""
