"""With hindsight over a whole take: which tracks were people, and where each person was while out of sight."""

from array import array
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from csi2pc_model.truth.following import Follower
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.tracks import Track, is_panel
from csi2pc_model.truth.voxels import from_above, near

GETTING_UP_S = 4.0


class Stay(NamedTuple):
    """One person, from coming in to going out."""

    tracks: set[int]
    first_s: float
    last_s: float
    seen_s: np.ndarray  # when they were seen,
    places: np.ndarray  # and where

    def place_at(self, seconds: float) -> Points:
        return np.array([np.interp(seconds, self.seen_s, axis) for axis in self.places.T], np.float32)


class History:
    """Remembers the path of each track that may matter, and nothing of the many that flicker and are gone."""

    def __init__(self) -> None:
        self._paths: dict[Track, array[float]] = {}  # seconds, x, y, z, and so on
        self._undecided: set[Track] = set()

    def add(self, seconds: float, seen: list[Track], alive: list[Track]) -> None:
        for track in seen:
            self._paths.setdefault(track, array("d")).extend([seconds, *track.place])
        for track in self._undecided.difference(alive):
            if track.person is None and not track.parked:
                del self._paths[track]
        self._undecided = set(alive)

    def stays(self, follower: Follower, end_s: float) -> list[Stay]:
        tracks_of = defaultdict(list)
        for track in self._paths:
            if track.person is not None:
                tracks_of[track.person].append(track)
        stays = []
        for tracks in tracks_of.values():
            tracks.sort(key=lambda track: track.seen_s)
            last = tracks[-1]
            tracks += self._before_getting_up(min(tracks, key=lambda track: track.born_s), follower.survey.planar)
            path = np.concatenate([np.reshape(self._paths[track], (-1, 4)) for track in tracks])
            path = path[np.argsort(path[:, 0], kind="stable")]
            in_the_room = end_s - last.seen_s < 0.15 or follower.is_hidden(last)
            last_s = min(last.left_s, end_s if in_the_room else last.seen_s)
            stays.append(Stay({track.number for track in tracks}, path[0, 0], last_s, path[:, 0], path[:, 1:]))
        return stays

    def furniture(self, least_s: float) -> list[Points]:
        """What stood for that long and was nobody. Ask for the stays first."""
        things = [track for track in self._paths if track.parked and track.person is None]
        return [track.place + track.shape for track in things if track.seen_s - track.born_s >= least_s]

    def _before_getting_up(self, walker: Track, planar: bool) -> list[Track]:
        """What kept still until the walker appeared at its place, and was then gone, was the walker."""
        found = []
        for track in self._paths:
            if track.person is not None or not track.parked or is_panel(track.shape, planar):
                continue
            vanished = track.born_s < walker.born_s and -1 < track.seen_s - walker.born_s < GETTING_UP_S
            if vanished and near(from_above(walker.birthplace[None]), from_above(track.place + track.shape), 0.4)[0]:
                track.person = walker.person
                found.append(track)
        return found
