"""One thing off the room, followed from scan to scan, and what its shape and its path say of it."""

from collections import deque

import numpy as np
from scipy.spatial import KDTree

from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.voxels import Mask, near, one_per_voxel

SAME_PLACE_M = 0.07  # a point this near to an earlier one has not moved
BODY_POINTS, LEG_POINTS = 8, 3  # the fewest that show someone upright, in 3D and in a laser's plane
LEAST_HEIGHT_M = 0.5  # of someone who walks, even if a table hides their legs
WIDEST_M = 2.5
WALKED_M = 0.5
LEAST_VIEWS = 4
PARKING_S = 1.0
RESTING_S, RESTING_M = 2.0, 0.3
FASTEST_M_S = 2.5
SHAPE_POINTS = 40


def middle(points: Points) -> Points:
    """The median of each coordinate. np.median takes several times as long on so few points."""
    ordered = np.sort(points, axis=0)
    return (ordered[(len(points) - 1) // 2] + ordered[len(points) // 2]) / 2


def is_panel(points: Points, planar: bool) -> bool:
    """Whether the points are of something upright, wide and flat, such as a door or a piece of wall."""
    if len(points) < BODY_POINTS or not (planar or np.ptp(points[:, 2]) > 1.0):
        return False
    offsets = points[:, :2] - points[:, :2].mean(axis=0)
    across, along = (offsets @ np.linalg.eigh(offsets.T @ offsets)[1]).T
    if np.ptp(along) < 0.55 or (abs(across) < 0.025).mean() < 0.8:
        return False
    return bool(np.diff(np.sort(along)).max() < 0.2)  # two legs are in one line too, but with a gap


def could_walk(points: Points, planar: bool) -> bool:
    """Whether the points have the size of someone upright."""
    if len(points) < (LEG_POINTS if planar else BODY_POINTS):
        return False
    extent = np.ptp(points, axis=0)
    return bool(extent[:2].max() <= WIDEST_M and (planar or extent[2] >= LEAST_HEIGHT_M))


class Footprint:
    """The ground that an unbroken run of views has covered."""

    def __init__(self) -> None:
        self.seen_s = -np.inf
        self._views = 0
        self._low, self._high, self._widest = np.full(2, np.inf), np.full(2, -np.inf), np.zeros(2)

    def add(self, seconds: float, points: Points) -> None:
        low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
        self._low, self._high = np.minimum(self._low, low), np.maximum(self._high, high)
        self._widest = np.maximum(self._widest, high - low)
        self._views += 1
        self.seen_s = seconds

    def shows_a_walk(self) -> bool:
        """The middle of a wardrobe shifts as a shadow crosses it, but its views stay within its own outline."""
        return self._views >= LEAST_VIEWS and bool(np.linalg.norm(self._high - self._low - self._widest) >= WALKED_M)


class Track:
    def __init__(self, number: int, seconds: float, points: Points) -> None:
        self.number = number
        self.person: int | None = None  # the number of the first track of the person that it is known to be
        self.got_up_as: Track | None = None  # for a parked one: the person who appeared as it vanished
        self.born_s = self.seen_s = seconds
        self.known_s = np.inf  # when it proved to be a person
        self.left_s = np.inf  # when it was gone
        self.birthplace = self.place = middle(points)
        self.shape = points - self.place  # as last seen apart from other people
        self.usual_size = len(points)  # of a view, in points
        self._velocity = np.zeros(3, np.float32)
        self._path = deque([(seconds, self.place)])  # of the last RESTING_S
        self._footprint = Footprint()
        self._since_s, self._views_since = seconds, [points]
        self._outline: KDTree | None = None

    @property
    def parked(self) -> bool:
        """Whether it has kept still, and so is followed no longer. Most such things are furniture."""
        return self._outline is not None

    def expected_place(self, seconds: float) -> Points:
        return self.place + self._velocity * np.float32(min(seconds - self.seen_s, 0.3))

    def see(self, seconds: float, points: Points, alone: bool) -> None:
        if self.person is not None and len(points) < SHAPE_POINTS / 2 and 0 < np.ptp(points[:, 2]) < LEAST_HEIGHT_M:
            # Few beams meet someone who lies, and each time others, so the last few views make up the shape.
            points = np.concatenate([points, self.place + self.shape])[:SHAPE_POINTS]
        self.seen_s, self.place = seconds, middle(points)
        if alone:
            self.shape = points - self.place
        self._path.append((seconds, self.place))
        while self._path[1][0] < seconds - RESTING_S:
            self._path.popleft()
        then_s, then = self._path[max(-4, -len(self._path))]
        self._velocity[:2] = ((self.place - then)[:2] / max(seconds - then_s, 0.1)).clip(-FASTEST_M_S, FASTEST_M_S)

    def is_walking(self) -> bool:
        return bool(np.linalg.norm(self._velocity) > 0.4 and np.ptp(self.shape[:, 2]) > 1.0)

    def is_resting(self) -> bool:
        places = np.array([place[:2] for _, place in self._path])
        return self.seen_s - self.born_s >= RESTING_S and bool(np.ptp(places, axis=0).max() < RESTING_M)

    def has_walked(self, points: Points) -> bool:
        """Take in one more view that could be of someone upright."""
        if self.seen_s - self._footprint.seen_s > 0.5:
            self._footprint = Footprint()
        self._footprint.add(self.seen_s, points)
        return self._footprint.shows_a_walk()

    def park_if_still(self, points: Points) -> None:
        """It is still if the later half of its views for a while lie on the earlier half."""
        views = self._views_since
        views.append(points)
        if self.seen_s - self._since_s < PARKING_S:
            return
        earlier, later = np.concatenate(views[: len(views) // 2]), np.concatenate(views[len(views) // 2 :])
        shift_m = np.linalg.norm(earlier.mean(axis=0) - later.mean(axis=0))
        noise_m = 1 / np.sqrt(len(later))
        if shift_m < 0.04 + noise_m and near(later, earlier, 1.5 * SAME_PLACE_M).mean() > 0.7:
            outline = one_per_voxel(np.concatenate(views), SAME_PLACE_M / 2)
            self.shape, self.usual_size, self._outline = outline - self.place, len(points), KDTree(outline)
        self._since_s, self._views_since = self.seen_s, [points]

    def covers(self, points: Points) -> Mask:
        """Which points lie on a parked track."""
        assert self._outline is not None
        return np.isfinite(self._outline.query(points, distance_upper_bound=SAME_PLACE_M)[0])
