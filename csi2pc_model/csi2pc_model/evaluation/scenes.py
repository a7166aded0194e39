"""For each room of the test data: what is fixed in it, and which training room the baselines draw on."""

from collections.abc import Sequence
from typing import NamedTuple

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.dataset.rooms import SAME_ROOM_SHARE, room_of, room_overlap
from csi2pc_model.training.examples import RoomExamples
from csi2pc_model.truth.scan import Points


class Scene(NamedTuple):
    """The truth comes from LiDAR alone, never from what the model says is fixed."""

    surfaces: Points
    examples: RoomExamples
    known: bool  # whether `examples` are of this very room


def scene_of(recordings: Sequence[Pairs], training_rooms: Sequence[RoomExamples]) -> Scene:
    """The training scans give the surfaces where they can, since these may show someone on one spot throughout."""
    seen = room_of(recordings)
    examples = max(training_rooms, key=lambda training: room_overlap(seen, training.room))
    known = room_overlap(seen, examples.room) >= SAME_ROOM_SHARE
    return Scene(examples.room if known else seen, examples, known)
