"""Shapes that lie on the floor: each person's trail and ellipse, and the ring that clears a costmap.

`to_floor` takes the output's coordinates to ones with z up and the floor at 0. The shapes are in the output's.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from csi2pc_model.presets.common.prediction import CHI_SQUARE_95, Track
from csi2pc_model.truth.scan import Matrix, Points
from csi2pc_model.truth.transforms import moved

TRAIL_NS = 5_000_000_000
MOST_TRAIL_POINTS = 500
ELLIPSE_POINTS = 32
# The ring is so far away that rays to it fan out evenly from anywhere in a building. They are a tenth of a degree
# apart, and so miss no 5 cm cell within 14 m.
RING_RADIUS_M = 1000.0
RING_POINTS = 3600


class Trails:
    """Where each person who is there now has been in the last few seconds."""

    def __init__(self) -> None:
        self._visits: dict[int, deque[tuple[int, Points]]] = {}  # stamps and places, by id

    def add(self, tracks: Sequence[Track], stamp_ns: int) -> None:
        self._visits = {track.id: self._visits.get(track.id, deque(maxlen=MOST_TRAIL_POINTS)) for track in tracks}
        for track in tracks:
            visits = self._visits[track.id]
            if visits and stamp_ns < visits[-1][0]:  # time jumped back, and ids start again
                visits.clear()
            visits.append((stamp_ns, track.place))
            while stamp_ns - visits[0][0] > TRAIL_NS:
                visits.popleft()

    def of(self, track: Track, to_floor: Matrix) -> Points:
        places = np.array([place for _, place in self._visits[track.id]], np.float32)
        return _on_floor(moved(places, to_floor)[:, :2], to_floor)


def ellipse(track: Track, to_floor: Matrix) -> Points:
    """The closed outline that holds the person 19 times in 20. It is empty if the model gives no covariance."""
    horizontal = to_floor[:2, :3]
    covariance = horizontal @ track.covariance @ horizontal.T
    if not np.isfinite(covariance).all():
        return np.zeros((0, 3), np.float32)
    variances, axes = np.linalg.eigh(covariance)
    outline = (_circle(ELLIPSE_POINTS) * np.sqrt(CHI_SQUARE_95 * variances.clip(min=0))) @ axes.T
    return _on_floor(moved(track.place, to_floor)[:2] + outline, to_floor)


def above(place: Points, metres: float, to_floor: Matrix) -> Points:
    """The point this far above a place."""
    return place + np.float32(metres) * to_floor[2, :3].astype(np.float32)


def clearing_ring(to_floor: Matrix) -> Points:
    """A costmap clears the cells between its robot and each of these points, which is all of them."""
    return _on_floor(RING_RADIUS_M * _circle(RING_POINTS), to_floor)


def _circle(steps: int) -> Points:
    angles = np.linspace(0, 2 * np.pi, steps + 1, dtype=np.float32)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _on_floor(plan: ArrayLike, to_floor: Matrix) -> Points:
    points = np.pad(np.asarray(plan, np.float32), ((0, 0), (0, 1)))
    return moved(points, np.linalg.inv(to_floor).astype(np.float64))
