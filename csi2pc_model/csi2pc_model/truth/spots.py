"""Finds people who move on one spot throughout a take. Their trunk is in every scan, so it passes for room."""

from collections.abc import Sequence

import numpy as np

from csi2pc_model.truth.levelling import Plane
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.voxels import Mask, clusters, from_above, near, one_per_voxel

SHOULDER_M, TRUNK_M, LIMBS_M = 0.3, 0.45, 0.9  # from the spot, seen from above
GAP_M = 0.6  # the nearest that a wall may be
FLAT_M = 0.015  # the spread across a piece of wall
LEAST_POINTS = 4  # that stir in a scan
LIMB_SHARE = 0.03  # of the body's points, likewise
BODY_POINTS = 35  # with fewer, a limb cannot be told from mixed returns at an edge
LIMB_GAP_M = 0.15
STIRRING_SHARE = 0.2  # of the scans, in each half of the take
LEAST_HEIGHT_M = 0.9
SOLE_M = 0.06


def on_spots(points: Points, spots: Points, with_limbs: bool = False) -> Mask:
    inside = np.zeros(len(points), bool)
    for spot in spots:
        inside |= (_distances(points, spot) < (LIMBS_M if with_limbs else TRUNK_M)) & (points[:, 2] > spot[2] + SOLE_M)
    return inside


def find_spots(stirring: Sequence[Points], clouds: Sequence[Points], floor: Plane | None) -> Points:
    """Where such people's feet are. `stirring` holds each cloud's unusual points, in order of time."""
    places = one_per_voxel(from_above(np.concatenate(stirring)), 0.2)
    if len(clouds) < 8 or not len(places):
        return np.empty((0, 3), np.float32)
    stirs = np.array([near(places, from_above(points), TRUNK_M) & (len(points) >= LEAST_POINTS) for points in stirring])
    shares = np.minimum(*(half.mean(axis=0) for half in np.array_split(stirs, 2)))
    spots: list[Points] = []
    tried = shares < STIRRING_SHARE
    for index in np.argsort(-shares):
        if tried[index]:
            continue
        tried |= _distances(places, places[index]) < TRUNK_M
        spot = _body_near(places[index], clouds, floor)
        if spot is None or any(_distances(spot[None], other)[0] < TRUNK_M for other in spots):
            continue
        if _stirs_alone(spot, stirring, clouds):
            spots.append(spot)
    return np.array(spots, np.float32).reshape(-1, 3)


def _distances(points: Points, spot: Points) -> np.ndarray:
    return np.hypot(points[:, 0] - spot[0], points[:, 1] - spot[1])


def _body_near(place: Points, clouds: Sequence[Points], floor: Plane | None) -> Points | None:
    """The foot of something that is near the place in nearly every cloud, as tall as a person and standing free."""
    nearby = [cloud[_distances(cloud, place) < 2 * LIMBS_M] for cloud in clouds]
    points = np.concatenate(nearby)
    spot = place.copy()
    for reach_m in (LIMBS_M, TRUNK_M, TRUNK_M):
        body = points[_distances(points, spot) < reach_m]
        if not len(body):
            return None
        spot[:2] = np.median(body[:, :2], axis=0)
    spot[2] = body[:, 2].min()
    if floor:
        spot[2] -= floor.heights(spot[None])[0]
    tops, free = [], []
    for cloud in nearby:
        distances, heights = _distances(cloud, spot), cloud[:, 2] - spot[2]
        tops.append(heights[distances < TRUNK_M].max(initial=0))
        free.append(_stands_free(cloud[(heights > LEAST_HEIGHT_M) & (distances < LIMBS_M)], spot))
    always_there = np.quantile(tops, 0.05) > LEAST_HEIGHT_M / 2
    return spot if always_there and LEAST_HEIGHT_M < np.median(tops) < 2.3 and np.mean(free) > 0.25 else None


def _stands_free(upper: Points, spot: Points) -> bool:
    """Whether these points, within reach of the spot, are mostly of a trunk, and no piece of a larger thing."""
    distances = _distances(upper, spot)
    trunk = upper[distances < SHOULDER_M, :2]
    if len(trunk) > 0.7 * len(upper):
        return True
    # A wall may be within reach too. A gap then parts it from the trunk, which is not flat as a wall's end is.
    parted = len(trunk) > max(0.5 * len(upper), 0.85 * (distances < GAP_M).sum(), LEAST_POINTS)
    return bool(parted and np.linalg.eigvalsh(np.cov(trunk.T))[0] > FLAT_M**2)


def _stirs_alone(spot: Points, stirring: Sequence[Points], clouds: Sequence[Points]) -> bool:
    """Whether the thing itself moves. Around a lamp that people pass, what stirs comes and goes with its own legs."""
    own = []
    for points, cloud in zip(stirring, clouds, strict=True):
        whole = cloud[_distances(cloud, spot) < LIMBS_M]
        trunk_points = (_distances(whole, spot) < TRUNK_M).sum()
        limb = max(clusters(points[_distances(points, spot) < LIMBS_M], LIMB_GAP_M), key=len, default=points[:0])
        if trunk_points < BODY_POINTS or len(limb) < max(LEAST_POINTS, LIMB_SHARE * trunk_points):
            own.append(False)
            continue
        legs = whole[whole[:, 2] < spot[2] + LEAST_HEIGHT_M / 2]
        passer_by = (_distances(legs[near(legs, points, 0.01)], spot) > TRUNK_M).sum() >= LEAST_POINTS
        own.append(not passer_by)
    return all(half.mean() >= STIRRING_SHARE for half in np.array_split(np.array(own), 2))
