"""Finds people who stand still through a whole take. Only other takes show that they are no furniture."""

from collections.abc import Sequence

import numpy as np

from csi2pc_model.truth.background import SAME_ROOM_SHARE, room_overlap
from csi2pc_model.truth.posture import floor_of
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.tracks import is_panel
from csi2pc_model.truth.voxels import clusters, near

ANKLE_M, KNEE_M, HEADROOM_M = 0.1, 0.6, 2.3
HEIGHTS_M = (1.3, 2.1)
NARROWEST_M, WIDEST_M = 0.25, 0.85  # of the trunk, and of the whole body
LEAST_POINTS = 30
GLIMPSED_SHARE = 0.2  # a take that shows this much of a shape has it too, with the rest hidden behind someone


def standing_shapes(room: Points) -> list[Points]:
    """What stands free in a take's room, and has the size and the bulk of a person."""
    floor = floor_of(room)
    between = room[(room[:, 2] > floor + ANKLE_M) & (room[:, 2] < floor + HEADROOM_M)]
    shapes = []
    for shape in clusters(between, 0.25):
        heights = shape[:, 2] - floor
        if len(shape) < LEAST_POINTS or heights.min() > KNEE_M or not HEIGHTS_M[0] < heights.max() < HEIGHTS_M[1]:
            continue
        trunk = shape[(heights > 0.45 * heights.max()) & (heights < 0.75 * heights.max()), :2]
        if len(trunk) and np.ptp(trunk, axis=0).max() > NARROWEST_M and np.ptp(shape[:, :2], axis=0).max() < WIDEST_M:
            shapes.append(shape)
    return [shape for shape in shapes if not is_panel(shape, planar=False)]


def is_visitor(shape: Points, room: Points, other_rooms: Sequence[Points]) -> bool:
    """Whether most of the other takes that show the same room lack the shape."""
    lacking = [other for other in other_rooms if near(shape, other, 0.1).mean() < GLIMPSED_SHARE]
    having = len(other_rooms) - len(lacking)
    return sum(room_overlap(room, other) >= SAME_ROOM_SHARE for other in lacking) > having
