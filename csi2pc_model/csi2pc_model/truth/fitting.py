"""Small clouds that stand for larger ones."""

import numpy as np
from scipy.spatial import KDTree

from csi2pc_model.truth.background import join
from csi2pc_model.truth.scan import Points

MOST_TARGETS = 160
FITTING_ROUNDS = 8


def spread_out(points: Points, count: int) -> Points:
    """At most `count` of the points, each the farthest from those before it, so that any first part covers them all."""
    chosen, gaps = [0], np.full(len(points), np.inf)
    for _ in range(min(count, len(points)) - 1):
        gaps = np.minimum(gaps, np.square(points - points[chosen[-1]]).sum(1))
        chosen.append(int(gaps.argmax()))
    return points[chosen[: min(count, len(points))]]


def fit_cloud(targets: list[Points], cloud: Points) -> Points:
    """Move `cloud` so as to lower its mean Chamfer distance to the targets.

    Each round moves every point toward the geometric median of those it is matched with (Weiszfeld's step).
    """
    targets = [target for target in targets if len(target)]
    targets = targets[:: len(targets) // MOST_TARGETS + 1]
    if not targets or not len(cloud):
        return cloud
    every = join(targets)
    trees = [KDTree(target) for target in targets]
    # The matches run from each target's points to the cloud, and then from the cloud's points to each target.
    sizes = [*map(len, targets), *[len(cloud)] * len(targets)]
    shares = np.repeat(1 / np.array(sizes), sizes)
    for _ in range(FITTING_ROUNDS):
        owners = np.r_[KDTree(cloud).query(every)[1], np.tile(np.arange(len(cloud)), len(targets))]
        nearest = [target[tree.query(cloud)[1]] for target, tree in zip(targets, trees, strict=True)]
        matches = join([every, *nearest])
        weights = shares / np.maximum(np.linalg.norm(matches - cloud[owners], axis=1), 0.01)
        sums = np.stack([np.bincount(owners, weights * axis) for axis in matches.T], axis=1)
        cloud = (sums / np.bincount(owners, weights)[:, None]).astype(np.float32)
    return cloud
