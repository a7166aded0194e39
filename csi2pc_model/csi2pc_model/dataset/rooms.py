"""Which recordings show one room, and what is fixed in it."""

from collections.abc import Sequence

import numpy as np

from csi2pc_model.dataset.pairs import Pairs, spread_frames
from csi2pc_model.truth.background import SAME_ROOM_SHARE, room_overlap
from csi2pc_model.truth.occupancy import VOXEL_M, hits_by_voxel, surface_points
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.truth import NO_POINTS
from csi2pc_model.truth.voxels import from_above, near, voxel_keys

MOST_VOTERS = 32
AGREEING_SHARE = 0.4
AROUND_PEOPLE_M = 8.0


def room_of(recordings: Sequence[Pairs]) -> Points:
    """The surfaces that these recordings of one room agree on. It is empty if none of their teachers sees the room.

    A sensor may see far down a corridor or out of a window, so only what is near where people went is kept.
    """
    voters = recordings[:: len(recordings) // MOST_VOTERS + 1]
    rooms = [room for room in (pairs.room for pairs in voters) if len(room)]
    if not rooms:
        return NO_POINTS
    points = np.concatenate(rooms)
    hits = hits_by_voxel(rooms, VOXEL_M).dilated(np.bitwise_or)
    votes = np.bitwise_count(hits.at(voxel_keys(points, VOXEL_M)))
    room = surface_points([points[votes >= min(AGREEING_SHARE * len(rooms), votes.max())]])
    places = np.concatenate([NO_POINTS, *(pairs.places(frame) for pairs, frame in spread_frames(recordings, 500))])
    around = near(from_above(room), from_above(np.nan_to_num(places)), AROUND_PEOPLE_M)
    return room[around] if around.any() else room


def group_by_room(recordings: Sequence[Pairs]) -> list[list[Pairs]]:
    """Recordings share a room if their labels do not differ and their teachers see mostly the same surfaces.

    Where a teacher sees no surfaces, the name of its frame has to do.
    """
    groups: list[tuple[Points, list[Pairs]]] = []
    for pairs in recordings:
        room = pairs.room
        for first_room, group in groups:
            if group[0].labels.room != pairs.labels.room:
                continue
            if len(first_room) and len(room):
                same = room_overlap(first_room, room) >= SAME_ROOM_SHARE
            else:
                same = group[0].frame_id == pairs.frame_id
            if same:
                group.append(pairs)
                break
        else:
            groups.append((room, [pairs]))
    return [group for _, group in groups]
