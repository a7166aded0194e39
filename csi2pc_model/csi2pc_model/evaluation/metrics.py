"""How far one predicted cloud is from one LiDAR scan. Lengths are in metres, and only ICP aligns anything."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from csi2pc_model.truth.scan import Points

MISSED_M = 2.0  # the error when there is nothing to measure to, so that saying nothing never scores well
ICP_THRESHOLD_M = 0.05
AUTHORS_THRESHOLD = 0.02  # in standard deviations of the scan's coordinates
AUTHORS_POINTS = 1200

Distances = NDArray[np.float64]


class Cloud:
    """Points with their search tree, built once for many comparisons."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.tree = KDTree(points, leafsize=16, compact_nodes=False, balanced_tree=False)

    def distances(self, other: "Cloud") -> tuple[Distances, Distances]:
        """From each point here to the nearest there, and the reverse."""
        return other.tree.query(self.points)[0], self.tree.query(other.points)[0]


def chamfer_of(to_truth: Distances, to_predicted: Distances) -> float:
    return float(to_truth.mean() + to_predicted.mean()) / 2 if len(to_truth) and len(to_predicted) else MISSED_M


def fscore_of(to_truth: Distances, to_predicted: Distances, within_m: float) -> float:
    """The harmonic mean of precision and recall."""
    precision, recall = (np.count_nonzero(d <= within_m) / max(len(d), 1) for d in (to_truth, to_predicted))
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def chamfer_m(predicted: Points, truth: Points) -> float:
    """The mean distance to the nearest point of the other cloud, averaged over both directions."""
    return chamfer_of(*Cloud(predicted).distances(Cloud(truth)))


def position_m(predicted: Points, truth: Points) -> float:
    """The mean horizontal distance between people, matched one to one; NaN if nobody is there.

    Each person missed or invented counts as MISSED_M, so guessing many places does not pay.
    """
    if not len(truth):
        return float("nan")
    apart = cdist(predicted[:, :2], truth[:, :2])
    unmatched = abs(len(predicted) - len(truth))
    return float(apart[linear_sum_assignment(apart)].sum() + unmatched * MISSED_M) / max(apart.shape)


def icp(predicted: Points, truth: Points, threshold_m: float = ICP_THRESHOLD_M) -> tuple[float, float]:
    """Fitness and RMSE as the paper defines them, with the prediction aligned onto the scan.

    Fitness is the share of predicted points that end within the threshold of the scan, and RMSE is over
    those points alone. With none, RMSE is the threshold, which is the worst that it can be.
    """
    fitness, rmse = _register(predicted, truth, threshold_m)
    return fitness, rmse if fitness else threshold_m


def authors_icp(predicted: Points, truth: Points) -> tuple[float, float]:
    """Fitness and RMSE as the paper's released test script has them, faults included.

    The scan is aligned onto the prediction, both are in standardised units, and no match gives an RMSE of 0.
    """
    deviation = truth.std() or 1.0
    source = np.random.default_rng(0).permutation(truth)[:AUTHORS_POINTS]
    return _register(source / deviation, predicted / deviation, AUTHORS_THRESHOLD)


def _register(source: NDArray[np.floating], target: NDArray[np.floating], threshold: float) -> tuple[float, float]:
    import open3d as o3d

    clouds = (o3d.geometry.PointCloud(o3d.utility.Vector3dVector(p.astype(np.float64))) for p in (source, target))
    if not (len(source) and len(target)):
        return 0.0, 0.0
    result = o3d.pipelines.registration.registration_icp(*clouds, threshold)
    return result.fitness, result.inlier_rmse
