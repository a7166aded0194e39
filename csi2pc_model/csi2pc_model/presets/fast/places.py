"""The network's attention to places: tokens gather where their echo fits, and each person picks out their own peak."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Plane waves encode a place too, so that two peaks do not read as one between them. They are 6 and 3 m long.
_ANGLES = np.radians([0, 60, 120])
WAVES = np.hstack([2 * np.pi / length_m * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]) for length_m in (6, 3)])
SUMMARY_SIZE = 3 + 2 * WAVES.shape[1]  # for each view
QUERY_SIZE = 3  # and one more for each view


def best_fits(fits: Tensor) -> Tensor:
    """(batch, token, view, place) -> (batch, token, view): how well the best place fits, on a scale of about 1."""
    best = fits.amax(3)
    return best.sign() * best.abs().log1p() / 2


class PlaceSummary(nn.Module):
    waves: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("waves", torch.tensor(WAVES, dtype=torch.float32), persistent=False)

    def forward(self, fits: Tensor, places: Tensor) -> Tensor:
        """fits (batch, token, view, place) and places (batch, place, xy) -> (batch, token, view * SUMMARY_SIZE).

        For each view: the mean of the places that fit, and how they are spread.
        """
        phases = places @ self.waves
        codes = torch.cat([places, places.square().sum(2, keepdim=True), phases.cos(), phases.sin()], 2)
        gathered = (fits.softmax(3).flatten(1, 2) @ codes).unflatten(1, fits.shape[1:3])
        mean, square, wave = gathered.split([2, 1, SUMMARY_SIZE - 3], 3)
        spread = torch.log((square - mean.square().sum(3, keepdim=True)).relu() + 0.02) / 2
        return torch.cat([mean, spread, wave], 3).flatten(2)


def attend(guess: Tensor, query: Tensor, fits: Tensor, places: Tensor) -> Tensor:
    """Moves each guess (batch, token, person, xy) to the places near it that fit.

    `query` (batch, token, person, QUERY_SIZE + view) says how near, how much each view counts, and what to add after.
    """
    nearness, counts, offset = query.split([1, fits.shape[2], 2], 3)
    precision = F.softplus(nearness + 1)
    # The squared distance from the guess, less the part that is the same for every place.
    keys = torch.cat([places, places.square().sum(2, keepdim=True)], 2)
    logits = (precision * torch.cat([2 * guess, -torch.ones_like(nearness)], 3)).flatten(1, 2) @ keys.transpose(1, 2)
    logits = logits + (F.softplus(counts - 1.5) @ fits).flatten(1, 2)
    return (logits.softmax(2) @ places).view_as(guess) + 0.2 * offset
