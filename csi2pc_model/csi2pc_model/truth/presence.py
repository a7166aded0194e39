"""With hindsight over a whole take: when each person was in the room, and where they were while out of sight."""

from array import array
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.truth.following import Follower
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.tracks import Track

STRAY_SHARE = 0.1  # of a person's points; earlier views with fewer were of strays at the door


class Stay(NamedTuple):
    """One person, from coming in to going out."""

    tracks: set[int]
    first_s: float
    last_s: float
    seen_s: NDArray[np.float64]  # when they were seen,
    places: NDArray[np.float64]  # and where

    def place_at(self, seconds: float) -> Points:
        return np.array([np.interp(seconds, self.seen_s, axis) for axis in self.places.T], np.float32)


class History:
    """Remembers the path of each track that may matter, and nothing of the many that flicker and are gone."""

    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._paths: dict[Track, array[float]] = {}  # for each view: its time, its number of points, x, y and z
        self._alive: set[Track] = set()

    def add(self, seconds: float, seen: dict[Track, Points]) -> None:
        for track, view in seen.items():
            if not (track.parked and track in self._paths):
                self._paths.setdefault(track, array("d")).extend([seconds, len(view), *track.place])
        for track in self._alive.difference(self._follower.tracks):
            if track.person is None:
                del self._paths[track]
        self._alive = set(self._follower.tracks)

    def stays(self, end_s: float) -> list[Stay]:
        tracks_of = defaultdict(list)
        for track in self._paths:
            person = (track.got_up_as or track).person
            if person is not None:
                tracks_of[person].append(track)
        return [self._stay(tracks, end_s) for tracks in tracks_of.values()]

    def furniture(self, least_s: float) -> list[Points]:
        """What stood for that long and was nobody."""
        things = [track for track in self._follower.tracks if track.parked and not track.got_up_as]
        return [track.place + track.shape for track in things if track.seen_s - track.born_s >= least_s]

    def _stay(self, tracks: list[Track], end_s: float) -> Stay:
        path = np.concatenate([np.reshape(self._paths[track], (-1, 5)) for track in tracks])
        seconds, sizes, *_ = path.T
        last = max((track for track in tracks if not track.parked), key=lambda track: track.seen_s)
        first_known = min(tracks, key=lambda track: track.known_s)
        first_s = seconds[sizes >= STRAY_SHARE * first_known.usual_size].min()
        last_s = min(last.left_s, end_s if self._follower.is_hidden(last) else last.seen_s)
        order = np.argsort(seconds, kind="stable")
        return Stay({track.number for track in tracks}, first_s, last_s, seconds[order], path[order, 2:])
