"""Whether a body is upright, low or lying, from its points."""

from typing import Literal, get_args

import numpy as np

from csi2pc_model.truth.scan import Points

Posture = Literal["upright", "low", "lying"]  # low is sitting, squatting or bent over
POSTURES: tuple[Posture, ...] = get_args(Posture)

LYING_TOP_M = 0.85  # above the floor; someone who lies on a sofa or a bed stays under this
LYING_LENGTH_M = 0.9  # seen from above; someone who sits on the floor is shorter
UPRIGHT_TOP_M = 1.35  # a tall person who sits stays under this, and a short one who stands is over it


def floor_of(room: Points) -> float:
    """The floor's height in a levelled room, or 0 where no room is known."""
    return float(np.quantile(room[:, 2], 0.02)) if len(room) else 0.0


def posture_of(body: Points, floor: float) -> Posture:
    top = np.quantile(body[:, 2], 0.98) - floor
    if top >= UPRIGHT_TOP_M:
        return "upright"
    flat = body[:, :2] - body[:, :2].mean(axis=0)
    longest_axis = np.linalg.eigh(flat.T @ flat).eigenvectors[:, -1]
    length = np.ptp(flat @ longest_axis)
    return "lying" if top < LYING_TOP_M and length > LYING_LENGTH_M else "low"
