"""Draws a person's points: a shape for the posture, turned to the heading."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from csi2pc_model.presets.fast.settings import DESCRIPTION
from csi2pc_model.truth.posture import POSTURES
from csi2pc_model.truth.standard_body import standard_body

CODE = DESCRIPTION["code"]
HIDDEN = 32
HEIGHTS = {"upright": 1.0, "low": 0.65, "lying": 0.2}  # against the standard body's, before any training


def _first_shapes(count: int) -> Tensor:
    """(posture, point, xyz) on the floor at the origin, heading along x. They are made up, and hold nobody's scan."""
    upright = standard_body((0, 0, np.nan))
    upright = upright[np.linspace(0, len(upright) - 1, count).astype(int)]
    shapes = np.stack([upright * (1, 1, HEIGHTS[posture]) for posture in POSTURES])
    shapes[POSTURES.index("lying"), :, 0] += 0.8 * (upright[:, 2] - upright[:, 2].mean())
    return torch.tensor(shapes, dtype=torch.float32)


class BodyDecoder(nn.Module):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.shapes = nn.Parameter(_first_shapes(count))
        self.bends = nn.Sequential(nn.Linear(len(POSTURES) + 1 + CODE, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, 3 * count))

    def forward(self, posture: Tensor, axis: Tensor, code: Tensor) -> Tensor:
        """posture (...) as numbers, axis (..., 2) and code (..., CODE) -> (..., point, xyz)."""
        sureness = torch.linalg.vector_norm(axis, dim=-1, keepdim=True)
        about = torch.cat([F.one_hot(posture, len(POSTURES)).float(), sureness, code], -1)
        shape = self.shapes[posture] + 0.2 * self.bends(about).float().unflatten(-1, (-1, 3))
        # The heading lies halfway between the axis, whose angle is doubled, and x.
        cos, sin = F.normalize(axis + F.pad(sureness + 1e-6, (0, 1)), dim=-1).split(1, dim=-1)
        along, across, up = shape.unbind(-1)
        return torch.stack([cos * along - sin * across, sin * along + cos * across, up], -1)
