"""For each room of the test data: what is fixed in it, and which training room the baselines draw on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.recordings.pairs import Pairs
from csi2pc_model.recordings.recording import Points
from csi2pc_model.recordings.scene import Room, find_people
from csi2pc_model.training.examples import SAME_ROOM_SHARE, RoomExamples, join, room_of, room_overlap, spread_frames

STANDING_HEIGHT_M = 1.2
REACH_M = 0.5


class Scene(NamedTuple):
    room: Room
    examples: RoomExamples
    known: bool  # whether `examples` are of this very room


def scene_of(recordings: Sequence[Pairs], training_rooms: Sequence[RoomExamples]) -> Scene:
    """The truth comes from LiDAR alone, never from what the model says is fixed.

    The training scans of the same room help, since these recordings may show someone on one spot throughout.
    """
    seen = room_of(recordings)
    examples = max(training_rooms, key=lambda training: room_overlap(seen, training.room))
    if room_overlap(seen, examples.room) < SAME_ROOM_SHARE:
        return Scene(Room(seen), examples, known=False)

    before = Room(examples.room)
    new = seen[before.moving(seen)]  # moved furniture, or that someone
    scans = [pairs.scan(frame) for pairs, frame in spread_frames(recordings, 15)]
    changes = [scan[before.moving(scan)] for scan in scans]
    for place in find_people(new):
        columns = [change[_near(change, place), 2] for change in changes]
        if np.median([np.ptp(column) if len(column) else 0 for column in columns]) >= STANDING_HEIGHT_M:
            new = new[~_near(new, place)]
    return Scene(Room(join([examples.room, new])), examples, known=True)


def _near(points: Points, place: Points) -> NDArray[np.bool_]:
    return np.linalg.norm(points[:, :2] - place[:2], axis=1) < REACH_M
