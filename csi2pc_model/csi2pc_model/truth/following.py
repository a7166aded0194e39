"""Follows everything that is off the room from scan to scan. What walks is a person from then on, in any posture."""

from collections import deque
from itertools import count

import numpy as np

from csi2pc_model.truth.matching import COASTING_S, STRIDE_M, Matching, divide
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.spots import TRUNK_M
from csi2pc_model.truth.survey import Survey
from csi2pc_model.truth.tracks import BODY_POINTS, FASTEST_M_S, LEG_POINTS, Track, could_walk, is_panel
from csi2pc_model.truth.truth import NO_POINTS
from csi2pc_model.truth.voxels import VoxelSet, clusters, from_above, near

GAP_M, LEGS_GAP_M = 0.3, 0.5  # between clusters: in 3D, and in a laser's plane, where a stride parts the legs
BRIEFLY_S = 2.0  # someone who is back by then was only hidden
RECOGNISING_S = 5.0  # for this long, a new person may still prove to be someone or something seen before
BODY_LENGTH_M = 1.5
MOST_PARKED = 24
SCRAP_VOXEL_M = 0.04


class Follower:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.tracks: list[Track] = []  # those that may still be seen
        self._numbers = count()
        self._scraps = VoxelSet(SCRAP_VOXEL_M)  # parked things that are no longer worth a track
        self._earlier: deque[Points] = deque([NO_POINTS], maxlen=4)

    def step(self, seconds: float, points: Points) -> dict[Track, Points]:
        """Share out one scan's points off the room."""
        self._drop_the_gone(seconds)
        on_parked, rest = self._take_parked(seconds, points[~self._scraps.holds(points)])
        seen = self._follow(seconds, rest)
        for track, view in seen.items():
            if track.person is None:
                self._judge(track, view)
            if seconds - RECOGNISING_S < track.known_s <= seconds and track.person == track.number:
                self._recognise_as_lost(track)
                self._recognise_as_parked(track)
        self._earlier.append(points)
        return on_parked | seen

    def is_hidden(self, track: Track) -> bool:
        """Whether a person who is no longer seen must still be in the room."""
        return track.is_resting() or not self.survey.near_exit(track.place)

    def _drop_the_gone(self, seconds: float) -> None:
        lost = [track for track in self.tracks if not track.parked and seconds - track.seen_s > COASTING_S]
        for track in lost:
            if track.person is None:
                track.left_s = track.seen_s
            elif seconds - track.seen_s > BRIEFLY_S and not self.is_hidden(track):
                track.left_s = track.seen_s
                # Someone who was lost from sight while walking has most likely gone out behind this person.
                for other in lost:
                    if other.person is not None and other.seen_s < track.seen_s and not other.is_resting():
                        other.left_s = min(other.left_s, track.seen_s)
        # A parked thing that is out of sight may be only in a shadow, and must not come back as part of a person.
        parked = [track for track in self.tracks if track.parked and not track.got_up_as]
        parked.sort(key=lambda track: track.usual_size)
        for rank, track in enumerate(parked):
            too_small = track.usual_size < BODY_POINTS and not self.survey.planar
            if too_small or rank < len(parked) - MOST_PARKED:
                self._scraps.add(track.place + track.shape)
                track.left_s = track.seen_s
        self.tracks = [track for track in self.tracks if track.left_s > seconds]

    def _take_parked(self, seconds: float, points: Points) -> tuple[dict[Track, Points], Points]:
        """What is parked keeps the points that lie on it, so that someone who passes does not take it along."""
        seen = {}
        for track in self.tracks:
            if not track.parked or (track.got_up_as and self._is_near_someone(track, BODY_LENGTH_M)):
                continue
            own = track.covers(points)
            if own.sum() > 0.4 * track.usual_size:
                track.seen_s, seen[track] = seconds, points[own]
                track.got_up_as = None  # it is back by itself, so it had only been in someone's shadow
            points = points[~own]
        return seen, points

    def _follow(self, seconds: float, points: Points) -> dict[Track, Points]:
        planar = self.survey.planar
        found = [part for part in clusters(points, LEGS_GAP_M if planar else GAP_M) if len(part) >= LEG_POINTS]
        followed = [track for track in self.tracks if not track.parked]
        alone: dict[Track, Points] = {}
        touching: dict[Track, Points] = {}
        new: dict[Track, Points] = {}
        owners_of_each = Matching(seconds, followed, found, planar).owners(self._earlier[0])
        for cluster, owners in zip(found, owners_of_each, strict=True):
            if len(owners) == 1:
                alone[owners[0]] = np.concatenate([alone.get(owners[0], NO_POINTS), cluster])
            elif owners:
                touching |= divide(cluster, owners, seconds)
            else:
                new[Track(next(self._numbers), seconds, cluster)] = cluster
        for track, view in (alone | touching).items():
            track.see(seconds, view, alone=track in alone)
        self.tracks += new
        return alone | touching | new

    def _judge(self, track: Track, view: Points) -> None:
        """Make the track a person if it has walked or is on a spot, or else park it if it keeps still."""
        planar = self.survey.planar
        if could_walk(view, planar):
            on_spot = near(from_above(self.survey.spots), from_above(track.place[None]), TRUNK_M).any()
            clear = self.survey.in_the_open(view)
            walks = could_walk(clear, planar) and not is_panel(clear, planar) and track.has_walked(clear)
            other_leg = planar and self._is_near_someone(track, STRIDE_M)
            if on_spot or (walks and not other_leg):
                track.person, track.known_s, track.usual_size = track.number, track.seen_s, len(view)
                return
        track.park_if_still(view)

    def _recognise_as_lost(self, track: Track) -> None:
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

    def _recognise_as_parked(self, person: Track) -> None:
        """What kept still until this person appeared at its place, and is now gone, was this person.

        Someone who gets up may pause on the way, so this goes back through what was parked, one after another.
        """
        births = [person]
        for thing in sorted((thing for thing in self.tracks if thing.parked), key=lambda thing: -thing.born_s):
            if person.seen_s - thing.seen_s < COASTING_S or is_panel(thing.shape, self.survey.planar):
                continue
            places = [each.birthplace for each in births if thing.born_s < each.born_s < thing.seen_s + BRIEFLY_S]
            if places and near(from_above(np.array(places)), from_above(thing.place + thing.shape), 0.4).any():
                thing.got_up_as = thing.got_up_as or person
                births.append(thing)

    def _is_near_someone(self, track: Track, reach_m: float) -> bool:
        places = [other.place for other in self.tracks if other.person is not None]
        return any(np.linalg.norm((place - track.place)[:2]) < reach_m for place in places)
