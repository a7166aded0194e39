"""For each room of the test data: what is fixed in it, and which training room the baselines draw on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.recordings.pairs import Pairs
from csi2pc_model.recordings.recording import Points
from csi2pc_model.recordings.scene import BODY_POINTS, Room, find_people, fixed_room
from csi2pc_model.training.examples import SAME_ROOM_SHARE, RoomExamples, join, room_of, room_overlap, spread_frames

STANDING_HEIGHT_M = 1.2
REACH_M = 0.5


class Scene(NamedTuple):
    """The truth comes from LiDAR alone, never from what the model says is fixed."""

    surfaces: Points
    examples: RoomExamples
    known: bool  # whether `examples` are of this very room

    def room_in(self, pairs: Pairs) -> Room:
        """The surfaces, and furniture moved for this recording. What is tall or stirs is someone on one spot."""
        scans = [pairs.scan(frame) for _, frame in spread_frames([pairs], 15)]
        usual, steady = Room(self.surfaces), fixed_room(scans)
        changes = [scan[usual.moving(scan)] for scan in scans]
        new, still = steady[usual.moving(steady)], Room(steady)
        for place in find_people(new):
            columns = [change[_near(change, place)] for change in changes]
            tall = np.median([np.ptp(c[:, 2]) if len(c) else 0 for c in columns]) >= STANDING_HEIGHT_M
            if tall or np.median([still.moving(column).sum() for column in columns]) >= BODY_POINTS:
                new = new[~_near(new, place)]
        return Room(join([self.surfaces, new]))


def scene_of(recordings: Sequence[Pairs], training_rooms: Sequence[RoomExamples]) -> Scene:
    """The training scans give the surfaces where they can, since these may show someone on one spot throughout."""
    seen = room_of(recordings)
    examples = max(training_rooms, key=lambda training: room_overlap(seen, training.room))
    known = room_overlap(seen, examples.room) >= SAME_ROOM_SHARE
    return Scene(examples.room if known else seen, examples, known)


def _near(points: Points, place: Points) -> NDArray[np.bool_]:
    return np.linalg.norm(points[:, :2] - place[:2], axis=1) < REACH_M
