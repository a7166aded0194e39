"""One moment as the teacher saw it and as a method drew it, in levelled coordinates and ready to be compared."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.evaluation.metrics import Cloud, JoinedCloud, SharedCloud
from csi2pc_model.model.stream import Estimate
from csi2pc_model.presets.common.prediction import UNKNOWN_COVARIANCE, Track
from csi2pc_model.training.sketches import is_scanned
from csi2pc_model.truth.background import Background, join
from csi2pc_model.truth.posture import Posture, posture_of
from csi2pc_model.truth.scan import Matrix, Points
from csi2pc_model.truth.truth import NO_POINTS, Person


class TrueFrame(NamedTuple):
    people: list[Person]
    places: Points  # (person, xyz)
    postures: list[Posture | None]  # None for someone who was not scanned
    walking: Sequence[bool]  # for each person; empty where that is not known
    bodies: Cloud | None  # all the people's points; None unless there is someone, and everyone was scanned
    scan: Cloud | None  # None where whole clouds are not compared


class DrawnFrame(NamedTuple):
    tracks: list[Track]
    places: Points  # (track, xyz)
    whole: Cloud
    moving: Cloud  # the points that are not on the true room
    withheld: str = ""


def true_frame(people: list[Person], floor: float, walking: Sequence[bool], scan: Points | None) -> TrueFrame:
    places = join([person.place[None] for person in people])
    postures = [posture_of(person.points, floor) if is_scanned(person) else None for person in people]
    bodies = Cloud(join([person.points for person in people])) if people and all(postures) else None
    return TrueFrame(people, places, postures, walking, bodies, None if scan is None else Cloud(scan))


def track_at(place: Points, posture: Posture = "upright") -> Track:
    """For a method that knows where someone is, and does not follow them."""
    return Track(0, place, np.zeros(3, np.float32), UNKNOWN_COVARIANCE, 1.0, posture)


def levelled(estimate: Estimate, to_level: Matrix) -> Estimate:
    """From the frame that the user named into the truth's coordinates, without any point that is not finite."""
    finite = np.isfinite(estimate.points).all(axis=1)
    points = estimate.points[finite]
    tracks = [track for track in estimate.tracks if np.isfinite(track.place).all()]
    rotation, shift = to_level[:3, :3].astype(np.float32), to_level[:3, 3].astype(np.float32)
    tracks = [
        track._replace(
            place=rotation @ track.place + shift,
            velocity=rotation @ track.velocity,
            covariance=rotation @ track.covariance @ rotation.T,
        )
        for track in tracks
    ]
    return estimate._replace(points=points @ rotation.T + shift, moving=estimate.moving[finite], tracks=tracks)


class TrueRoom:
    """Splits drawn clouds by the true room. Whatever a method calls its points, strays then count against it."""

    def __init__(self, surfaces: Points) -> None:
        self.background = Background(surfaces, fill_gaps=True)
        self._last_points, self._last_moving = NO_POINTS, np.zeros(0, np.bool_)
        self._drawn_room = SharedCloud(NO_POINTS)

    def moving(self, points: Points) -> NDArray[np.bool_]:
        """Most models draw the room alike in every frame, so only the points that have changed are looked up."""
        if points.shape == self._last_points.shape:
            moving = self._last_moving.copy()
            changed = (points != self._last_points).any(axis=1)
            moving[changed] = self.background.moving(points[changed])
        else:
            moving = self.background.moving(points)
        self._last_points, self._last_moving = points, moving
        return moving

    def drawn_frame(self, points: Points, tracks: list[Track], withheld: str = "") -> DrawnFrame:
        """A withheld estimate tells the user of nobody, so it has no people."""
        if withheld:
            return DrawnFrame([], NO_POINTS, Cloud(points), Cloud(NO_POINTS), withheld)
        places = join([track.place[None] for track in tracks])
        return DrawnFrame(tracks, places, Cloud(points), Cloud(points[self.moving(points)]))

    def drawn_estimate(self, estimate: Estimate) -> DrawnFrame:
        """Estimates that draw the room alike share that part, which is then compared with each scan only once."""
        on_people = estimate.moving > 0.5
        room = estimate.points[~on_people]
        if not np.array_equal(room, self._drawn_room.points):
            self._drawn_room = SharedCloud(room)
        drawn = self.drawn_frame(estimate.points, estimate.tracks, estimate.withheld)
        return drawn._replace(whole=JoinedCloud(self._drawn_room, estimate.points[on_people]))
