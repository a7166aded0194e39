"""Shares one scan's clusters among the tracks."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.tracks import BODY_POINTS, LEG_POINTS, SAME_PLACE_M, Track, could_walk, is_panel, middle
from csi2pc_model.truth.voxels import Mask, from_above, near

COASTING_S = 0.6  # unseen for longer, a track is lost
GATE_M = 0.35  # from where a track is expected to its cluster
LOOSE_PART_M = 0.45  # from a body to a part that a shadow has cut off
STRIDE_M = 0.8  # from one leg to the other, at most
SAME_PERSON_M = 0.22  # no two people's middles are nearer


class Matching:
    def __init__(self, seconds: float, tracks: list[Track], clusters: list[Points], planar: bool) -> None:
        self._seconds, self._tracks, self._clusters, self._planar = seconds, tracks, clusters, planar
        self._trees = [KDTree(from_above(cluster)) for cluster in clusters]
        self._owners: list[list[int]] = [[] for _ in clusters]  # as rows of `tracks`

    def owners(self, earlier: Points) -> list[list[Track]]:
        """The tracks that each cluster belongs to. `earlier` is what was off the room a few scans ago."""
        if self._tracks and self._clusters:
            gaps, costs = self._distances(earlier)
            is_person = np.array([track.person is not None for track in self._tracks])
            in_view = np.array([self._seconds - track.seen_s <= COASTING_S for track in self._tracks])
            self._assign(is_person & in_view, gaps, costs)
            self._share_with_touching(is_person & in_view, gaps)
            self._add_loose_parts(gaps, LOOSE_PART_M, is_person)
            self._assign(~is_person, gaps, costs)
            if self._planar:  # a long stride must not end a track before it has proved to be a person
                self._add_loose_parts(np.where(gaps < GATE_M, gaps, np.inf), STRIDE_M, ~is_person)
            self._assign(is_person & ~in_view, gaps, costs)
        return [[self._tracks[row] for row in rows] for rows in self._owners]

    def _distances(self, earlier: Points) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """For each track and cluster: the gap between them, seen from above, and the cost of matching them."""
        places = np.array([track.expected_place(self._seconds) for track in self._tracks])
        middles = np.array([middle(cluster) for cluster in self._clusters])
        costs = np.linalg.norm(places[:, None, :2] - middles[:, :2], axis=2)
        gaps = np.full(costs.shape, np.inf)
        for row, column in zip(*np.nonzero(costs < 2.0), strict=True):
            track, cluster = self._tracks[row], self._clusters[column]
            if track.person is None or self._could_be(track, cluster):
                expected = from_above(places[row] + track.shape[:: len(track.shape) // 32 + 1])
                distances = np.sort(self._trees[column].query(expected)[0])
                gaps[row, column] = distances[len(distances) // 5]
        # When a person and the chair that they carried part, the person is the one that moves on.
        in_gate = gaps < GATE_M
        for column in np.flatnonzero(in_gate[in_gate.sum(axis=1) > 1].any(axis=0)):
            if could_walk(self._clusters[column], self._planar):
                costs[:, column] -= 2 * (1 - near(self._clusters[column], earlier, SAME_PLACE_M).mean())
        return gaps, costs

    def _could_be(self, person: Track, cluster: Points) -> bool:
        """Someone who goes out must not live on as the door, or as a few mixed returns at its frame."""
        too_small = len(cluster) < BODY_POINTS and np.ptp(person.shape[:, 2]) > 0.8
        return not (too_small or is_panel(cluster, self._planar))

    def _assign(self, chosen: Mask, gaps: NDArray[np.floating], costs: NDArray[np.floating]) -> None:
        """Give each of the chosen tracks at most one of the clusters that are still free."""
        allowed = (gaps < GATE_M) & chosen[:, None] & np.array([not rows for rows in self._owners])
        for row, column in zip(*linear_sum_assignment(np.where(allowed, costs, 1e3)), strict=True):
            if allowed[row, column]:
                self._owners[column].append(row)

    def _share_with_touching(self, chosen: Mask, gaps: NDArray[np.floating]) -> None:
        matched = {row for rows in self._owners for row in rows}
        for row in np.flatnonzero(chosen).tolist():
            if row not in matched and gaps[row].min() < GATE_M / 2:
                self._owners[gaps[row].argmin()].append(row)

    def _add_loose_parts(self, gaps: NDArray[np.floating], reach_m: float, chosen: Mask) -> None:
        """A free cluster goes to the track nearest to it, if that is chosen and has its body within reach."""
        bodies = {rows[0]: column for column, rows in enumerate(self._owners) if len(rows) == 1 and chosen[rows[0]]}
        for column, cluster in enumerate(self._clusters):
            row = int(gaps[:, column].argmin())
            if self._owners[column] or row not in bodies or np.isinf(gaps[row, column]):
                continue
            if self._trees[bodies[row]].query(from_above(cluster))[0].min() < reach_m:
                self._owners[column].append(row)


def divide(cluster: Points, tracks: list[Track], seconds: float) -> dict[Track, Points]:
    """Share a cluster among people who touch, by sliding onto it the shape that each had when last alone."""
    places = [track.expected_place(seconds) for track in tracks]
    shapes = [KDTree(track.shape) for track in tracks]
    for _ in range(3):
        fits = [shape.query(cluster - place) for shape, place in zip(shapes, places, strict=True)]
        owner = np.argmin([distances for distances, _ in fits], axis=0)
        for index in np.unique(owner):
            misfit = cluster - places[index] - tracks[index].shape[fits[index][1]]
            places[index] = places[index] + from_above(misfit[owner == index].mean(axis=0))
    for first, second in combinations(range(len(tracks)), 2):
        if np.linalg.norm((places[first] - places[second])[:2]) < SAME_PERSON_M:
            owner[owner == second] = first
    views = {track: cluster[owner == index] for index, track in enumerate(tracks)}
    return {track: view for track, view in views.items() if len(view) >= LEG_POINTS}
