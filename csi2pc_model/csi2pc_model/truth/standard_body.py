"""A made-up upright body, which stands for a person whom the teacher placed but did not scan."""

import numpy as np
from numpy.typing import ArrayLike

from csi2pc_model.truth.scan import Points

HEIGHT_M = 1.72
POINTS = 320
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))

# The body's radius at each height, from the feet to the crown. It is round, since a place does not say which way
# someone faces.
HEIGHTS_M = (0.0, 0.45, 0.9, 1.1, 1.4, 1.48, 1.6, HEIGHT_M)
RADII_M = (0.10, 0.12, 0.17, 0.15, 0.19, 0.06, 0.10, 0.03)


def standard_body(place: ArrayLike) -> Points:
    """The body at `place` (x, y, z).

    Teachers follow the feet, the hips or the head, so z says little. The feet are at z = 0, unless the body has to be
    raised or lowered to reach the place.
    """
    x, y, z = np.asarray(place, float)
    feet = 0.0 if np.isnan(z) else np.clip(0.0, z - HEIGHT_M, z)
    heights = np.linspace(0, HEIGHT_M, POINTS)
    radii = np.interp(heights, HEIGHTS_M, RADII_M)
    angles = GOLDEN_ANGLE * np.arange(POINTS)
    return np.column_stack([x + radii * np.cos(angles), y + radii * np.sin(angles), feet + heights]).astype(np.float32)
