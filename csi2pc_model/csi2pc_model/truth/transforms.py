"""Coordinate frames, and the transforms between them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Transform(NamedTuple):
    """Where `child` sits in `parent`."""

    parent: str
    child: str
    translation: tuple[float, float, float]
    rotation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)  # x, y, z, w


def frame_matrix(transforms: Iterable[Transform], source: str, target: str) -> NDArray[np.float64] | None:
    """The 4 x 4 matrix that takes points from `source` to `target`, or None if the transforms do not join them."""
    from scipy.spatial.transform import Rotation

    links = {link.child.lstrip("/"): link for link in transforms if 0.5 < np.linalg.norm(link.rotation) < 2}

    def climb(frame: str) -> tuple[str, NDArray[np.float64]]:
        matrix, unused = np.eye(4), dict(links)
        while link := unused.pop(frame.lstrip("/"), None):
            step = np.eye(4)
            step[:3, :3], step[:3, 3] = Rotation.from_quat(link.rotation).as_matrix(), link.translation
            frame, matrix = link.parent, step @ matrix
        return frame.lstrip("/"), matrix

    (source_root, from_source), (target_root, from_target) = climb(source), climb(target)
    return np.linalg.inv(from_target) @ from_source if source_root == target_root else None
