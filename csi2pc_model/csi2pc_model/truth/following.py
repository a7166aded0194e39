"""Follows everything that is off the room from scan to scan. What walks is a person from then on, in any posture."""

from collections import deque
from itertools import combinations, count

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.spots import TRUNK_M
from csi2pc_model.truth.survey import Survey
from csi2pc_model.truth.tracks import FASTEST_M_S, SAME_PLACE_M, Track, could_walk, is_panel, is_scrap, middle
from csi2pc_model.truth.truth import NO_POINTS
from csi2pc_model.truth.voxels import VoxelSet, clusters, from_above, near

GAP_M, LEGS_GAP_M = 0.3, 0.5  # between clusters, in 3D and in a laser's plane
GATE_M = 0.35  # from where a track is expected to its cluster
LOOSE_PART_M = 0.45  # from a body to a part that a shadow has cut off
SAME_PERSON_M = 0.22  # no two people's middles are nearer
LEAST_POINTS = 3
SCRAP_VOXEL_M = 0.04
COASTING_S = 0.6  # unseen for longer, a track is lost
RECOGNISING_S = 4.0
BODY_LENGTH_M = 1.5
BRIEFLY_S = 2.0  # someone who is back by then was only hidden


class Follower:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.tracks: list[Track] = []  # those that may still be seen
        self._numbers = count()
        self._scraps = VoxelSet(SCRAP_VOXEL_M)
        self._earlier: deque[Points] = deque([NO_POINTS], maxlen=4)

    def step(self, seconds: float, points: Points) -> dict[Track, Points]:
        """Share out one scan's points off the room."""
        self._drop_the_gone(seconds)
        furniture, rest = self._take_furniture(seconds, points[~self._scraps.holds(points)])
        planar = self.survey.planar
        found = [part for part in clusters(rest, LEGS_GAP_M if planar else GAP_M) if len(part) >= LEAST_POINTS]
        owners = self._match(seconds, found)
        seen: dict[Track, Points] = {}
        for cluster, tracks in zip(found, owners, strict=True):
            if len(tracks) == 1:
                seen[tracks[0]] = np.concatenate([seen.get(tracks[0], NO_POINTS), cluster])
        for track, view in seen.items():
            track.see(seconds, view, alone=True)
        for cluster, tracks in zip(found, owners, strict=True):
            if len(tracks) > 1:
                for track, view in _divide(cluster, tracks, seconds).items():
                    track.see(seconds, view, alone=False)
                    seen[track] = view
            elif not tracks:
                self.tracks.append(Track(next(self._numbers), seconds, cluster))
                seen[self.tracks[-1]] = cluster
        for track, view in seen.items():
            if track.person is None:
                self._judge(track, view)
            if track.person == track.number and seconds - track.known_s < RECOGNISING_S:
                self._recognise(track)
        self._earlier.append(points)
        return furniture | seen

    def is_hidden(self, track: Track) -> bool:
        """Whether a person who is no longer seen must still be in the room."""
        return track.is_resting() or not self.survey.near_exit(track.place)

    def _drop_the_gone(self, seconds: float) -> None:
        unseen = [track for track in self.tracks if seconds - track.seen_s > COASTING_S]
        for track in unseen:
            long_unseen = seconds - track.seen_s > BRIEFLY_S
            if track.person is None:
                if long_unseen or not track.parked:
                    track.left_s = track.seen_s
                # A piece of wall that someone hides now will be back, and must not then be taken for them.
                if long_unseen and is_scrap(track.shape):
                    self._scraps.add(track.place + track.shape)
            elif long_unseen and not self.is_hidden(track):
                track.left_s = track.seen_s
                # Someone who was lost from sight while walking has most likely gone out behind this person.
                for other in unseen:
                    if other.person is not None and other.seen_s < track.seen_s and not other.is_resting():
                        other.left_s = min(other.left_s, track.seen_s)
        self.tracks = [track for track in self.tracks if track.left_s > seconds]

    def _take_furniture(self, seconds: float, points: Points) -> tuple[dict[Track, Points], Points]:
        """What is parked keeps the points that lie on it, so that someone who passes does not take it along."""
        furniture = {}
        for track in self.tracks:
            if track.parked:
                own = near(points, track.place + track.shape, SAME_PLACE_M)
                if own.sum() > 0.4 * len(track.shape):
                    track.seen_s, furniture[track] = seconds, points[own]
                points = points[~own]
        return furniture, points

    def _match(self, seconds: float, found: list[Points]) -> list[list[Track]]:
        """The tracks that each cluster belongs to. People in view choose first, and hidden people last."""
        owners: list[list[Track]] = [[] for _ in found]
        tracks = [track for track in self.tracks if not track.parked]
        if not (found and tracks):
            return owners
        trees = [KDTree(from_above(cluster)) for cluster in found]
        gaps, costs = self._distances(seconds, tracks, found, trees)
        is_person = np.array([track.person is not None for track in tracks])
        in_view = np.array([seconds - track.seen_s <= COASTING_S for track in tracks])
        panels = np.array([is_panel(cluster, self.survey.planar) for cluster in found])
        gaps[np.ix_(is_person, panels)] = np.inf
        tall = np.array([np.ptp(track.shape[:, 2]) > 0.8 for track in tracks])
        gaps[np.ix_(is_person & tall, np.array([len(cluster) < 8 for cluster in found]))] = np.inf

        def assign(chosen: np.ndarray) -> None:
            allowed = (gaps < GATE_M) & chosen[:, None] & np.array([not tracks for tracks in owners])
            for row, column in zip(*linear_sum_assignment(np.where(allowed, costs, 1e3)), strict=True):
                if allowed[row, column]:
                    owners[column].append(tracks[row])

        assign(is_person & in_view)
        for row in np.flatnonzero(is_person & in_view):
            if not any(tracks[row] in others for others in owners) and gaps[row].min() < GATE_M / 2:
                owners[gaps[row].argmin()].append(tracks[row])  # two people who touch
        self._add_loose_parts(found, trees, owners, gaps, tracks)
        assign(~is_person)
        assign(is_person & ~in_view)
        return owners

    def _distances(
        self, seconds: float, tracks: list[Track], found: list[Points], trees: list[KDTree]
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each track and cluster: the gap between them, seen from above, and the cost of matching them."""
        places = np.array([track.expected_place(seconds) for track in tracks])
        costs = np.linalg.norm(places[:, None, :2] - np.array([middle(cluster)[:2] for cluster in found]), axis=2)
        gaps = np.full(costs.shape, np.inf)
        for row, column in zip(*np.nonzero(costs < 2.0), strict=True):
            shape = tracks[row].shape
            expected = from_above(places[row] + shape[:: len(shape) // 32 + 1])
            gaps[row, column] = np.quantile(trees[column].query(expected)[0], 0.2, method="lower")
        # When a person and the chair that they carried part, the person is the one that moves on.
        if ((gaps < GATE_M).sum(axis=1) > 1).any():
            for column, cluster in enumerate(found):
                moves = 1 - near(cluster, self._earlier[0], SAME_PLACE_M).mean()
                costs[:, column] -= 2 * moves * could_walk(cluster, self.survey.planar)
        return gaps, costs

    def _add_loose_parts(
        self, found: list[Points], trees: list[KDTree], owners: list[list[Track]], gaps: np.ndarray, tracks: list[Track]
    ) -> None:
        bodies = [(trees[column], others[0]) for column, others in enumerate(owners) if len(others) == 1]
        for column, cluster in enumerate(found):
            for tree, track in bodies:
                if owners[column] or gaps[tracks.index(track), column] > gaps[:, column].min():
                    continue
                gap = gaps[tracks.index(track), column]
                touches = tree.query(from_above(cluster))[0].min() < LOOSE_PART_M
                if np.isfinite(gap) and touches:
                    owners[column].append(track)

    def _judge(self, track: Track, view: Points) -> None:
        planar = self.survey.planar
        on_spot = near(from_above(self.survey.spots), from_above(track.place[None]), TRUNK_M).any()
        clear = self.survey.in_the_open(view)
        walks = could_walk(clear, planar) and not is_panel(clear, planar) and track.has_walked(clear)
        if walks or (on_spot and could_walk(view, planar)):
            track.person, track.known_s = track.number, track.seen_s
        else:
            track.park_if_still(view)

    def _recognise(self, track: Track) -> None:
        """Someone who appears from nowhere is whoever was lost from sight, if anyone was."""

        def distance(lost: Track) -> float:
            return float(np.linalg.norm((lost.place - track.birthplace)[:2]))

        def could_be(lost: Track) -> bool:
            gap_s = track.born_s - lost.seen_s
            if gap_s <= 0:  # both were seen at once, as parts of one body may be
                out_of_sight = track.seen_s - lost.seen_s > COASTING_S and self.is_hidden(lost)
                return out_of_sight and distance(lost) < BODY_LENGTH_M and not lost.is_walking()
            if distance(lost) > BODY_LENGTH_M + FASTEST_M_S * gap_s:
                return False
            came_in = self.survey.near_exit(track.birthplace) and distance(lost) > BODY_LENGTH_M
            return not (came_in and lost.is_resting())

        others = [other for other in self.tracks if other.person not in (None, track.person)]
        lost = min(filter(could_be, others), key=distance, default=None)
        if lost is not None:
            self.tracks.remove(lost)
            track.person, lost.left_s = lost.person, lost.seen_s


def _divide(cluster: Points, tracks: list[Track], seconds: float) -> dict[Track, Points]:
    """Share a cluster among people who touch, by sliding onto it the shape that each had when last alone."""
    places = [track.expected_place(seconds) for track in tracks]
    shapes = [KDTree(track.shape) for track in tracks]
    for _ in range(3):
        distances, nearest = zip(
            *(shape.query(cluster - place) for shape, place in zip(shapes, places, strict=True)), strict=True
        )
        owner = np.argmin(distances, axis=0)
        for index in np.unique(owner):
            misfit = cluster - places[index] - tracks[index].shape[nearest[index]]
            places[index] = places[index] + from_above(misfit[owner == index].mean(axis=0))
    for first, second in combinations(range(len(tracks)), 2):
        if np.linalg.norm((places[first] - places[second])[:2]) < SAME_PERSON_M:
            owner[owner == second] = first
    views = {track: cluster[owner == index] for index, track in enumerate(tracks)}
    return {track: view for track, view in views.items() if len(view) >= LEAST_POINTS}
