"""One moment as the teacher saw it and as a method drew it, in levelled coordinates and ready to be compared."""

from collections.abc import Iterable, Iterator, Sequence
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


class Drawing(NamedTuple):
    """One estimate in the truth's levelled coordinates, with its cloud parted as the model itself parts it."""

    room: Points  # the very array of the drawing before, if the model drew the room alike
    people: Points
    tracks: list[Track]
    withheld: str
    unfamiliar: bool


class DrawnFrame(NamedTuple):
    tracks: list[Track]
    places: Points  # (track, xyz)
    whole: Cloud
    moving: Cloud  # the points that are not on the true room
    withheld: str = ""


def places_of(people: Sequence[Person] | Sequence[Track]) -> Points:
    return join([person.place[None] for person in people])


def true_frame(people: list[Person], floor: float, walking: Sequence[bool], scan: Points | None) -> TrueFrame:
    postures = [posture_of(person.points, floor) if is_scanned(person) else None for person in people]
    bodies = Cloud(join([person.points for person in people])) if people and all(postures) else None
    return TrueFrame(people, places_of(people), postures, walking, bodies, None if scan is None else Cloud(scan))


def track_at(place: Points, posture: Posture = "upright") -> Track:
    """For a method that knows where someone is, and does not follow them."""
    return Track(0, place, np.zeros(3, np.float32), UNKNOWN_COVARIANCE, 1.0, posture)


def drawings_of(estimates: Iterable[Estimate], to_level: Matrix) -> Iterator[Drawing]:
    room = NO_POINTS
    for estimate in estimates:
        estimate = levelled(estimate, to_level)
        its_room = estimate.room_points
        if not np.array_equal(its_room, room):
            room = its_room
        yield Drawing(room, estimate.people_points, estimate.tracks, estimate.withheld, estimate.novelty > 1)


def levelled(estimate: Estimate, to_level: Matrix) -> Estimate:
    """From the frame that the user named into the truth's coordinates, without any point that is not finite."""
    if not np.isfinite(estimate.points).all():
        finite = np.isfinite(estimate.points).all(axis=1)
        estimate = estimate._replace(points=estimate.points[finite], moving=estimate.moving[finite])
    tracks = [track for track in estimate.tracks if np.isfinite(track.place).all()]
    return estimate._replace(tracks=tracks).transformed(to_level)


class TrueRoom:
    """Splits drawn clouds by the true room. Whatever a method calls its points, strays then count against it."""

    def __init__(self, surfaces: Points) -> None:
        self._background = Background(surfaces, fill_gaps=True)

    def moving(self, points: Points) -> NDArray[np.bool_]:
        return self._background.moving(points)

    def moving_parts(self, clouds: Sequence[Points]) -> list[Points]:
        """Each cloud's points that are off the room. One search for all is far quicker than one for each."""
        starts = np.cumsum([len(cloud) for cloud in clouds])[:-1]
        masks = np.split(self.moving(join(clouds)), starts)
        return [cloud[moving] for cloud, moving in zip(clouds, masks, strict=True)]

    def drawn_frame(self, points: Points, tracks: list[Track]) -> DrawnFrame:
        return DrawnFrame(tracks, places_of(tracks), Cloud(points), Cloud(points[self.moving(points)]))

    def drawn_frames(self, drawings: Sequence[Drawing]) -> list[DrawnFrame]:
        """Drawings that have the same room share that part, which is then compared with each scan only once."""
        rooms = {id(drawing.room): SharedCloud(drawing.room) for drawing in drawings}
        strays = dict(zip(rooms, self.moving_parts([room.points for room in rooms.values()]), strict=True))
        frames = []
        for drawing, bodies in zip(drawings, self.moving_parts([each.people for each in drawings]), strict=True):
            whole = JoinedCloud(rooms[id(drawing.room)], drawing.people)
            if drawing.withheld:  # it tells the user of nobody, so it has no people
                frames.append(DrawnFrame([], NO_POINTS, whole, Cloud(NO_POINTS), drawing.withheld))
            else:
                moving = Cloud(join([strays[id(drawing.room)], bodies]))
                frames.append(DrawnFrame(drawing.tracks, places_of(drawing.tracks), whole, moving))
        return frames
