"""How far one predicted cloud is from one LiDAR scan. Lengths are in metres, and only ICP aligns anything."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.voxels import from_above

MISSED_M = 2.0  # the error when there is nothing to measure to, so that saying nothing never scores well
MISSED_SHAPE_M = 0.5  # likewise for a shape
MOST_PAIRS_WITHOUT_TREE = 200_000  # up to this, it is quicker to measure between all pairs of points
ICP_THRESHOLD_M = 0.05
AUTHORS_THRESHOLD = 0.02  # in standard deviations of the scan's coordinates
AUTHORS_POINTS = 1200

Distances = NDArray[np.float64]


class Cloud:
    """Points with their search tree, which is built when it is first needed and then serves many comparisons."""

    def __init__(self, points: Points) -> None:
        self.points = points

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, leafsize=32, compact_nodes=False, balanced_tree=False)

    def distances(self, other: "Cloud") -> tuple[Distances, Distances]:
        """From each point here to the nearest there, and the reverse."""
        if len(self.points) * len(other.points) > MOST_PAIRS_WITHOUT_TREE:
            return other.tree.query(self.points)[0], self.tree.query(other.points)[0]
        squares = cdist(self.points, other.points, "sqeuclidean")
        return np.sqrt(squares.min(axis=1, initial=np.inf)), np.sqrt(squares.min(axis=0, initial=np.inf))


class SharedCloud(Cloud):
    """A part of several JoinedClouds. It is measured once against each scan, and not once for each of them."""

    _last: tuple[Cloud, tuple[Distances, Distances]] | None = None

    def distances(self, other: Cloud) -> tuple[Distances, Distances]:
        if self._last is None or self._last[0] is not other:
            self._last = other, super().distances(other)
        return self._last[1]


class JoinedCloud(Cloud):
    def __init__(self, shared: SharedCloud, added: Points) -> None:
        super().__init__(np.concatenate([shared.points, added]))
        self._shared, self._added = shared, Cloud(added)

    def distances(self, other: Cloud) -> tuple[Distances, Distances]:
        from_shared, to_shared = self._shared.distances(other)
        added = self._added.points
        if not len(added):
            return from_shared, to_shared
        # Only a point that is nearer to the box around the added part than to the shared part can be nearest to it.
        outside_box = other.points - other.points.clip(added.min(axis=0), added.max(axis=0))
        candidates = np.einsum("ij,ij->i", outside_box, outside_box) < to_shared**2
        to_both = to_shared.copy()
        to_both[candidates] = np.minimum(to_shared[candidates], self._added.tree.query(other.points[candidates])[0])
        return np.concatenate([from_shared, other.tree.query(added)[0]]), to_both


class Match(NamedTuple):
    """The drawn person who stands for a true one."""

    drawn: int
    distance_m: float  # seen from above


def chamfer_of(to_truth: Distances, to_predicted: Distances) -> float:
    if not (len(to_truth) and len(to_predicted)):
        return MISSED_M
    return float(to_truth.sum() / len(to_truth) + to_predicted.sum() / len(to_predicted)) / 2


def fscore_of(to_truth: Distances, to_predicted: Distances, within_m: float) -> float:
    """The harmonic mean of precision and recall."""
    precision = np.count_nonzero(to_truth <= within_m) / max(len(to_truth), 1)
    recall = np.count_nonzero(to_predicted <= within_m) / max(len(to_predicted), 1)
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def chamfer_m(predicted: Points, truth: Points) -> float:
    """The mean distance to the nearest point of the other cloud, averaged over both directions."""
    return chamfer_of(*Cloud(predicted).distances(Cloud(truth)))


def shape_m(body: Points, true_body: Points) -> float:
    """The Chamfer distance with both bodies centred from above, so that place does not count and height does."""
    if not len(body):
        return MISSED_SHAPE_M
    return chamfer_m(body - from_above(body.mean(axis=0)), true_body - from_above(true_body.mean(axis=0)))


def match_people(drawn: Points, truth: Points) -> dict[int, Match]:
    """Places matched one to one, with the least distance in all, by the number of the true person."""
    if not (len(drawn) and len(truth)):
        return {}
    apart = cdist(truth[:, :2], drawn[:, :2])
    rows, columns = linear_sum_assignment(apart)
    return {int(row): Match(int(column), float(apart[row, column])) for row, column in zip(rows, columns, strict=True)}


def mean_error_m(matches: dict[int, Match], drawn_count: int, true_count: int) -> float:
    """Each person missed or invented counts as MISSED_M, so guessing many places does not pay."""
    count = max(drawn_count, true_count)
    return (sum(match.distance_m for match in matches.values()) + (count - len(matches)) * MISSED_M) / count


def position_m(predicted: Points, truth: Points) -> float:
    """The mean horizontal error of the predicted places; NaN if nobody is there."""
    if not len(truth):
        return float("nan")
    return mean_error_m(match_people(predicted, truth), len(predicted), len(truth))


def icp(predicted: Points, truth: Points) -> tuple[float, float]:
    """Fitness and RMSE as the paper defines them, with the prediction aligned onto the scan.

    Fitness is the share of predicted points that end within the threshold of the scan, and RMSE is over
    those points alone. With none, RMSE is the threshold, which is the worst that it can be.
    """
    fitness, rmse = _register(predicted, truth, ICP_THRESHOLD_M)
    return fitness, rmse if fitness else ICP_THRESHOLD_M


def authors_icp(predicted: Points, truth: Points) -> tuple[float, float]:
    """Fitness and RMSE as the paper's released test script has them, faults included.

    The scan is aligned onto the prediction, both are in standardised units, and no match gives an RMSE of 0.
    """
    deviation = truth.std() or 1.0
    source = np.random.default_rng(0).permutation(truth)[:AUTHORS_POINTS]
    return _register(source / deviation, predicted / deviation, AUTHORS_THRESHOLD)


def _register(source: NDArray[np.floating], target: NDArray[np.floating], threshold: float) -> tuple[float, float]:
    import open3d as o3d  # it is slow to import, and only ICP needs it

    if not (len(source) and len(target)):
        return 0.0, 0.0
    clouds = [o3d.geometry.PointCloud(o3d.utility.Vector3dVector(each.astype(float))) for each in (source, target)]
    result = o3d.pipelines.registration.registration_icp(*clouds, threshold)
    return result.fitness, result.inlier_rmse
