"""What the baselines draw, from the examples that training kept."""

from collections.abc import Sequence
from statistics import mode
from typing import NamedTuple

import numpy as np

from csi2pc_model.csi.streams import window_slice
from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.dataset.rooms import room_of
from csi2pc_model.evaluation.figures import FIXED_EMPTY, FIXED_PERSON, FIXED_WHOLE
from csi2pc_model.evaluation.frames import DrawnFrame, TrueRoom, places_of, track_at
from csi2pc_model.evaluation.metrics import Cloud, JoinedCloud, SharedCloud
from csi2pc_model.training.examples import Examples, RoomExamples, same_room
from csi2pc_model.training.retrieval import window_key
from csi2pc_model.truth.background import join, room_overlap
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.voxels import from_above


class ScoredRoom(NamedTuple):
    """A room of the recordings that are scored."""

    surfaces: Points  # as their teacher sees them, if it does
    examples: RoomExamples  # of the training room that is most like it
    known: bool  # whether that is this very room

    def fixed_during(self, pairs: Pairs) -> Points:
        """Furniture counts as fixed both where it stands now and where it stood in training."""
        return join([pairs.room, self.examples.room]) if self.known else pairs.room


def match_room(recordings: Sequence[Pairs], examples: Examples) -> ScoredRoom:
    """The teacher tells the baselines which training room they are in. The model has to find that out from CSI."""
    surfaces = room_of(recordings)
    closest = max(examples.rooms, key=lambda training: room_overlap(*_comparable(surfaces, training.room)))
    return ScoredRoom(surfaces, closest, same_room(*_comparable(surfaces, closest.room)))


def _comparable(a: Points, b: Points) -> tuple[Points, Points]:
    """A 2D laser's outline of a room can be compared with a 3D scan only from above."""
    if a[:, 2].any() and b[:, 2].any():
        return a, b
    return from_above(a), from_above(b)


class Baselines:
    """For one recording."""

    def __init__(self, examples: RoomExamples, window_s: float, room: TrueRoom) -> None:
        self._examples, self._window_s, self._room = examples, window_s, room
        clouds = examples.fixed
        postures = [person.posture for people in examples.people for person in people]
        tracks = [track_at(place, mode(postures)) for place in clouds.places]
        self._empty = SharedCloud(clouds.empty)
        with_people = JoinedCloud(self._empty, clouds.people)
        self.fixed = {
            FIXED_WHOLE: room.drawn_frame(clouds.whole, tracks),
            FIXED_PERSON: room.drawn_frame(with_people.points, tracks)._replace(whole=with_people),
            FIXED_EMPTY: room.drawn_frame(clouds.empty, [])._replace(whole=self._empty),
        }

    def nearest_neighbours(self, pairs: Pairs, frames: list[int]) -> list[DrawnFrame]:
        """One for each frame, or none at all for a model that has no training examples."""
        if not len(self._examples.keys):
            return []
        traces, keys = pairs.traces, []
        for end_ns in pairs.ends[frames].tolist():
            window = [trace.part(window_slice(trace.stamps, end_ns, self._window_s)) for trace in traces]
            keys.append(window_key(window, self._examples.basis))
        numbers = self._examples.nearest(np.stack(keys))
        drawn = self._drawn_examples(sorted(set(numbers)))
        return [drawn[number] for number in numbers]

    def mean_bodies(self, frames: Sequence[DrawnFrame]) -> list[Cloud]:
        """For each frame, the moving points of one and the same body at each of its places.

        Where the model places nobody, they are its own, so the two tie: that is no evidence of skill at pose.
        """
        body = self._examples.fixed.body
        clouds = [join([body + from_above(place) for place in frame.places]) for frame in frames]
        return [
            Cloud(moving) if frame.tracks else frame.moving
            for frame, moving in zip(frames, self._room.moving_parts(clouds), strict=True)
        ]

    def _drawn_examples(self, numbers: list[int]) -> dict[int, DrawnFrame]:
        """The empty room, with a made-up body for each person of the example."""
        strays = self.fixed[FIXED_EMPTY].moving.points
        clouds = [join([person.body() for person in self._examples.people[number]]) for number in numbers]
        drawn = {}
        for number, bodies, moving in zip(numbers, clouds, self._room.moving_parts(clouds), strict=True):
            tracks = [track_at(person.place, person.posture) for person in self._examples.people[number]]
            whole = JoinedCloud(self._empty, bodies)
            drawn[number] = DrawnFrame(tracks, places_of(tracks), whole, Cloud(join([strays, moving])))
        return drawn
