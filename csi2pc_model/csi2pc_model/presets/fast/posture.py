"""Tells a posture by the rhythm of the movement that led to it, wherever in the room that was.

Training data has only a few people who lie down. A layer that could see their places would learn those instead.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from csi2pc_model.presets.fast.features import BINS
from csi2pc_model.presets.fast.fingerprints import SHADOW
from csi2pc_model.presets.fast.settings import RHYTHM
from csi2pc_model.truth.posture import POSTURES

HIDDEN = 32
NOISE = 0.15  # on the speeds, in training


class PostureReader(nn.Module):
    def __init__(self, window: int) -> None:
        super().__init__()
        self.window = window
        self.narrow = nn.Linear(BINS // 2 + SHADOW + 1, RHYTHM)
        self.over_time = nn.Conv1d(RHYTHM, HIDDEN, window)
        self.out = nn.Linear(HIDDEN, len(POSTURES))

    def forward(self, features: Tensor, best: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """features (batch, token, receiver, feature) and past (batch, window - 1, RHYTHM).

        `best` (batch, token, 3) is how well any place fits, which falls when a body is no longer upright.

        Gives a logit for each posture (batch, token, posture), and the next `past`.
        """
        spectrum, level = features[..., :BINS].mean(2), features[..., BINS : BINS + 1].mean(2)
        towards, away = spectrum[..., 1 : BINS // 2], spectrum[..., BINS // 2 + 1 :].flip(2)
        speeds = torch.cat([(towards + away) / 2, level, best], 2)
        if self.training:
            speeds = speeds + NOISE * torch.randn_like(speeds)
        rhythm = torch.cat([past, self.narrow(speeds).float()], 1)
        logits = self.out(F.gelu(self.over_time(rhythm.transpose(1, 2)).transpose(1, 2)))
        return logits.float(), rhythm[:, 1 - self.window :]
