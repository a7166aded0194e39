"""Which recordings show one room, and what is fixed in it."""

from collections.abc import Sequence

import numpy as np

from csi2pc_model.dataset.pairs import Pairs, spread_frames
from csi2pc_model.truth.background import Background, fixed_room, with_furniture
from csi2pc_model.truth.scan import Points

PATCH_M = 0.25
SAME_ROOM_SHARE = 0.7


def room_of(recordings: Sequence[Pairs], scans: int = 60) -> Points:
    return fixed_room([pairs.scan(frame) for pairs, frame in spread_frames(recordings, scans)])


def room_in(pairs: Pairs, surfaces: Points) -> Background:
    """What is fixed during one recording."""
    return with_furniture(surfaces, [pairs.scan(frame) for _, frame in spread_frames([pairs], 15)])


def room_overlap(a: Points, b: Points) -> float:
    """The share of one fixed room that lies on the other, whichever way gives more.

    It counts patches of surface, not points: someone who stands near the LiDAR would otherwise outweigh the walls.
    """

    def share(points: Points, other: Points) -> float:
        patches = points[np.unique(points // PATCH_M, return_index=True, axis=0)[1]]
        return float(1 - Background(other).moving(patches).mean())

    return max(share(a, b), share(b, a)) if len(a) and len(b) else 0.0


def group_by_room(recordings: Sequence[Pairs]) -> list[list[Pairs]]:
    """Recordings share a room if their labels do not differ and their LiDAR sees mostly the same surfaces."""
    groups: list[tuple[Points, list[Pairs]]] = []
    for pairs in recordings:
        room = room_of([pairs], scans=5)
        for first, group in groups:
            if group[0].labels.room == pairs.labels.room and room_overlap(first, room) >= SAME_ROOM_SHARE:
                group.append(pairs)
                break
        else:
            groups.append((room, [pairs]))
    return [group for _, group in groups]
