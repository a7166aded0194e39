"""Coordinate frames, and the transforms between them through time."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.clocks import JUMP_NS
from csi2pc_model.truth.scan import Matrix, Points

KEEP_NS = 10_000_000_000  # of each moving transform's past
LONGEST_GAP_NS = 1_500_000_000  # between two transforms that differ, for a pose to be interpolated
STILL_M, STILL_RADIANS = 0.02, 0.01  # a transform that changes by less does not move


class Transform(NamedTuple):
    """Where `child` sits in `parent`."""

    parent: str
    child: str
    translation: tuple[float, float, float]
    rotation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)  # x, y, z, w

    @classmethod
    def from_matrix(cls, parent: str, child: str, matrix: Matrix) -> "Transform":
        from scipy.spatial.transform import Rotation  # slow to import, and most recordings do not need it

        rotation = Rotation.from_matrix(matrix[:3, :3]).as_quat()
        return cls(parent, child, tuple(matrix[:3, 3].tolist()), tuple(rotation.tolist()))

    def matrix(self) -> Matrix:
        """Takes points from `child` to `parent`."""
        from scipy.spatial.transform import Rotation

        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(self.rotation).as_matrix()
        matrix[:3, 3] = self.translation
        return matrix


class TimedTransforms(NamedTuple):
    """What /tf says of one moment."""

    stamp_ns: int
    transforms: tuple[Transform, ...]


@dataclass
class _Link:
    """One frame's place in its parent. A static link has no stamps."""

    first: Transform
    moved: bool = False
    stamps: list[int] = field(default_factory=list)
    transforms: list[Transform] = field(default_factory=list)

    def at(self, stamp_ns: int) -> Transform | None:
        if not self.stamps:
            return self.first
        after = bisect_left(self.stamps, stamp_ns)
        if after < len(self.stamps) and self.stamps[after] == stamp_ns:
            return self.transforms[after]
        if not 0 < after < len(self.stamps):
            return None if self.moved else self.transforms[-1]
        gap_ns = self.stamps[after] - self.stamps[after - 1]
        start, end = self.transforms[after - 1], self.transforms[after]
        if gap_ns > LONGEST_GAP_NS and _differ(start, end):
            return None
        return _between(start, end, (stamp_ns - self.stamps[after - 1]) / gap_ns)


class TransformHistory:
    """/tf_static and the last few seconds of /tf. Unlike tf2's buffer, it carries on when time jumps back.

    A transform on /tf that has never changed holds at all times, so a fixed LiDAR may have a clock of its own.
    """

    def __init__(self, static: Iterable[Transform] = ()) -> None:
        self._links: dict[str, _Link] = {}  # by child
        for transform in static:
            self.add_static(transform)

    def add_static(self, transform: Transform) -> None:
        if _is_valid(transform):
            self._links[_plain(transform.child)] = _Link(transform)

    def add(self, stamp_ns: int, transform: Transform) -> None:
        if not _is_valid(transform):
            return
        link = self._links.get(_plain(transform.child))
        if link is None or link.first.parent != transform.parent:
            link = self._links[_plain(transform.child)] = _Link(transform)
        link.moved = link.moved or _differ(link.first, transform)
        if link.stamps and stamp_ns < link.stamps[-1] - JUMP_NS:
            link.stamps, link.transforms = [], []
        place = bisect_left(link.stamps, stamp_ns)
        link.stamps.insert(place, stamp_ns)
        link.transforms.insert(place, transform)
        forgotten = max(bisect_left(link.stamps, stamp_ns - KEEP_NS) - 1, 0)
        del link.stamps[:forgotten], link.transforms[:forgotten]

    @property
    def frames(self) -> set[str]:
        return {*self._links, *(_plain(link.first.parent) for link in self._links.values())}

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to the root of its tree."""
        chain = [_plain(frame)]
        while chain[-1] in self._links:
            parent = _plain(self._links[chain[-1]].first.parent)
            if parent in chain:  # a faulty tree can hold a loop
                break
            chain.append(parent)
        return chain

    def joins(self, source: str, target: str) -> bool:
        return _plain(source) == _plain(target) or self.ancestry(source)[-1] == self.ancestry(target)[-1]

    def is_static(self, frame: str) -> bool:
        """Whether /tf_static alone leads from the frame to its root."""
        return not any(self._links[child].stamps for child in self.ancestry(frame)[:-1])

    def has_moved(self, frame: str) -> bool:
        """Whether the frame has moved against its root."""
        return any(self._links[child].moved for child in self.ancestry(frame)[:-1])

    def fixed_frame(self, frame: str) -> str:
        """The frame that stands still as this one moves: `map` if it hangs from that, and else its root."""
        chain = self.ancestry(frame)
        return "map" if "map" in chain else chain[-1]

    def matrix(self, source: str, target: str, stamp_ns: int) -> Matrix | None:
        """Takes points from `source` to `target` at that time. None if the transforms so far do not tell.

        A moving transform is interpolated and never extrapolated, so a caller may have to wait for the next one.
        """
        if _plain(source) == _plain(target):
            return np.eye(4)
        up, down = self.ancestry(source), self.ancestry(target)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            return None
        from_source = self._climb(up[: up.index(common)], stamp_ns)
        from_target = self._climb(down[: down.index(common)], stamp_ns)
        if from_source is None or from_target is None:
            return None
        return np.linalg.inv(from_target) @ from_source

    def up(self, frame: str) -> np.ndarray | None:
        """The root's z axis in this frame, by the first transforms heard. None for a frame that hangs from nothing."""
        children = self.ancestry(frame)[:-1]
        if not children:
            return None
        to_root = np.eye(4)
        for child in children:
            to_root = self._links[child].first.matrix() @ to_root
        return to_root[2, :3]

    def _climb(self, children: list[str], stamp_ns: int) -> Matrix | None:
        matrix = np.eye(4)
        for child in children:
            transform = self._links[child].at(stamp_ns)
            if transform is None:
                return None
            matrix = transform.matrix() @ matrix
        return matrix


def moved(points: Points, matrix: Matrix) -> Points:
    if np.array_equal(matrix, np.eye(4)):
        return points
    return points @ matrix[:3, :3].T.astype(np.float32) + matrix[:3, 3].astype(np.float32)


def _plain(frame: str) -> str:
    """ROS 1 wrote frames with a leading slash."""
    return frame.lstrip("/")


def _is_valid(transform: Transform) -> bool:
    return 0.5 < math.hypot(*transform.rotation) < 2 and math.isfinite(sum(transform.translation))


def _differ(a: Transform, b: Transform) -> bool:
    opposite = [-part for part in b.rotation]  # the same rotation
    radians = 2 * min(math.dist(a.rotation, b.rotation), math.dist(a.rotation, opposite))
    return math.dist(a.translation, b.translation) > STILL_M or radians > STILL_RADIANS


def _between(start: Transform, end: Transform, share: float) -> Transform:
    """Quaternions are blended linearly, which for the small steps of /tf is as good as a spherical blend."""
    sign = 1 if np.dot(start.rotation, end.rotation) >= 0 else -1
    translation = (1 - share) * np.array(start.translation) + share * np.array(end.translation)
    rotation = (1 - share) * np.array(start.rotation) + share * sign * np.array(end.rotation)
    return start._replace(translation=tuple(translation), rotation=tuple(rotation))
