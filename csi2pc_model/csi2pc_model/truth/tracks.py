"""One thing off the room, followed from scan to scan, and what its shape and its path say of it."""

from collections import deque

import numpy as np

from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.voxels import near

SAME_PLACE_M = 0.07  # a point this near to an earlier one has not moved
WALKED_M = 0.5
LEAST_VIEWS = 4
LEAST_HEIGHT_M = 0.5  # of someone who walks, even if a table hides their legs
WIDEST_M = 2.5
PARKING_S = 1.0
RESTING_S, RESTING_M = 2.0, 0.3
FASTEST_M_S = 2.5
SHAPE_POINTS = 40


def middle(points: Points) -> Points:
    return np.median(points, axis=0)


def is_panel(points: Points, planar: bool) -> bool:
    """Whether the points are of something upright, wide and flat, such as a door or a piece of wall."""
    if len(points) < 8 or not (planar or np.ptp(points[:, 2]) > 1.0):
        return False
    offsets = points[:, :2] - points[:, :2].mean(axis=0)
    across, along = (offsets @ np.linalg.eigh(offsets.T @ offsets)[1]).T
    unbroken = np.diff(np.sort(along)).max() < 0.2  # two legs are in one line too
    return bool(np.quantile(abs(across), 0.8) < 0.025 and np.ptp(along) > 0.55 and unbroken)


def is_scrap(points: Points) -> bool:
    """Whether the points are too few or too flat to be of a body in any posture."""
    if len(points) < 12:
        return True
    offsets = points - points.mean(axis=0)
    if not np.ptp(points[:, 2]):  # a laser's plane
        offsets = offsets[:, :2]
    return bool(np.linalg.svd(offsets, compute_uv=False)[-1] / np.sqrt(len(points)) < 0.025)


def could_walk(points: Points, planar: bool) -> bool:
    """Whether the points have the size of someone upright."""
    if len(points) < (3 if planar else 8):
        return False
    extent = np.ptp(points, axis=0)
    return bool(extent[:2].max() <= WIDEST_M and (planar or extent[2] >= LEAST_HEIGHT_M))


class Track:
    def __init__(self, number: int, seconds: float, points: Points) -> None:
        self.number = number
        self.person: int | None = None  # the number of the first track of the person that it is known to be
        self.parked = False  # it has stood still and is not known to be a person
        self.born_s = self.seen_s = self.known_s = seconds  # known_s is when it proved to be a person
        self.left_s = np.inf  # when that person went out
        self.birthplace = self.place = middle(points)
        self.shape = points - self.place  # as last seen apart from other people
        self.velocity = np.zeros(3, np.float32)
        self._recent = deque([(seconds, self.place)])
        self._anchor_s, self._anchor = seconds, points
        self._viewed_s = seconds
        self._forget_views()

    def _forget_views(self) -> None:
        self._views = 0
        self._low, self._high, self._widest = np.full(2, np.inf), np.full(2, -np.inf), np.zeros(2)

    def expected_place(self, seconds: float) -> Points:
        return self.place + self.velocity * np.float32(min(seconds - self.seen_s, 0.3))

    def see(self, seconds: float, points: Points, alone: bool) -> None:
        # Few beams meet someone who lies, and each time others, so the last few views make up the shape.
        glimpse = self.person is not None and len(points) < SHAPE_POINTS / 2 and 0 < np.ptp(points[:, 2]) < LEAST_HEIGHT_M
        if glimpse:
            points = np.concatenate([points, self.place + self.shape])[:SHAPE_POINTS]
        self.seen_s, self.place = seconds, middle(points)
        if alone:
            self.shape = points - self.place
        self._recent.append((seconds, self.place))
        while self._recent[1][0] < seconds - RESTING_S:
            self._recent.popleft()
        then_s, then = self._recent[max(-4, -len(self._recent))]
        self.velocity[:2] = ((self.place - then)[:2] / max(seconds - then_s, 0.1)).clip(-FASTEST_M_S, FASTEST_M_S)

    def is_walking(self) -> bool:
        return bool(np.linalg.norm(self.velocity) > 0.4) and np.ptp(self.shape[:, 2]) > 1.0

    def is_resting(self) -> bool:
        places = np.array([place[:2] for _, place in self._recent])
        return self.seen_s - self.born_s >= RESTING_S and bool(np.ptp(places, axis=0).max() < RESTING_M)

    def has_walked(self, points: Points) -> bool:
        """Take in one more upright view, and say whether the views have covered more ground than any one of them.

        The middle of a wardrobe shifts as a shadow crosses it, but its views stay within its own outline.
        """
        if self.seen_s - self._viewed_s > 0.5:
            self._forget_views()
        self._viewed_s = self.seen_s
        low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
        self._low, self._high = np.minimum(self._low, low), np.maximum(self._high, high)
        self._widest = np.maximum(self._widest, high - low)
        self._views += 1
        return self._views >= LEAST_VIEWS and bool(np.linalg.norm(self._high - self._low - self._widest) >= WALKED_M)

    def park_if_still(self, points: Points) -> None:
        if self.seen_s - self._anchor_s >= PARKING_S:
            self.parked = bool(near(points, self._anchor, SAME_PLACE_M).mean() > 0.8)
            self._anchor_s, self._anchor = self.seen_s, points
