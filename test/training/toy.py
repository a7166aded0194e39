"""A small task for the training loop. Tests that kill it or use torchrun run this file as a script."""

import os
import signal
import sys
from pathlib import Path

import torch
from torch import nn

from csi2pc_model.training.loop import fit
from csi2pc_model.training.stepper import is_leader


class Regression(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, x):
        return (self.network(x)[:, 0] - x.sum(1).sin()).square().mean()


class Toy:
    def __init__(self, steps=60, dropout=0.2, killed_at=None):
        torch.manual_seed(0)
        self.network = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Dropout(dropout), nn.Linear(32, 1))
        self.objective = Regression(self.network)
        self.steps, self.killed_at = steps, killed_at

    def optimiser(self):
        return torch.optim.NAdam(self.network.parameters())

    def learning_rate(self, progress):
        return 0.03 * (1 - progress)

    def batch(self, step, rng):
        if step == self.killed_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return (torch.tensor(rng.normal(size=(33, 2)), dtype=torch.float32),)

    def validate(self):
        return self.objective(torch.linspace(-1, 1, 40).view(20, 2)).item()


def gradients(task):
    return torch.cat([parameter.grad.flatten() for parameter in task.network.parameters()])


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    if sys.argv[1] == "killed":
        fit(Toy(killed_at=31), seed=1, minutes=None, state=folder / "state", resume=False)
    else:
        task = Toy(steps=3, dropout=0)
        task.chunk = 5
        fit(task, seed=1, minutes=10, state=folder / "state", resume=True)
        torch.save((is_leader(), gradients(task)), folder / f"rank{os.environ['RANK']}")
