"""The best that can be drawn in a room with no CSI. These clouds are fitted to made-up bodies, and to no one's scan."""

from collections.abc import Sequence
from itertools import cycle
from statistics import mode
from typing import NamedTuple

import numpy as np

from csi2pc_model.training.sketches import UNIT_BODY, Sketch
from csi2pc_model.truth.background import join
from csi2pc_model.truth.fitting import fit_cloud, spread_out
from csi2pc_model.truth.scan import Points
from csi2pc_model.truth.voxels import from_above

FITTED_FRAMES = 80
PEOPLE_SHARE = 1 / 30  # of the points of the cloud that is fitted to whole frames


class FixedClouds(NamedTuple):
    empty: Points  # the room, with no more points than the model has
    whole: Points  # the one cloud nearest to whole frames, with their room and their people
    people: Points  # the one cloud nearest to the people alone
    places: Points  # the usual number of people, in the usual place
    body: Points  # the one body nearest to all bodies, centred on x = y = 0


def fit_fixed_clouds(
    room: Points, room_scans: list[Points], frames: Sequence[Sequence[Sketch]], points: int
) -> FixedClouds:
    """`room_scans` have had their people taken out, and `frames` hold the people of each training frame."""
    places = [join([person.place[None] for person in people]) for people in frames]
    bodies = [join([person.body() for person in people]) for people in frames]
    centred = [person.body() - from_above(person.place) for people in frames for person in people]
    usual_count = mode([len(people) for people in frames if people] or [0])
    body_points = min(len(UNIT_BODY), points // 4)

    some_bodies = bodies[:: len(bodies) // FITTED_FRAMES + 1]
    whole_frames = [join([scan, people]) for scan, people in zip(cycle(room_scans), some_bodies)]
    # Over whole clouds it pays to spend few points on people, spread over everywhere that they go.
    everywhere = spread_out(_sample(bodies, body_points), int(points * PEOPLE_SHARE))
    spread_room = spread_out(room, points)
    return FixedClouds(
        empty=fit_cloud(room_scans[::4], spread_room[: points - body_points]),
        whole=fit_cloud(whole_frames, join([spread_room[: points - len(everywhere)], everywhere])),
        people=fit_cloud(bodies, _sample(bodies, body_points)),
        places=np.repeat(fit_cloud(places, _sample(places, 1)), usual_count, axis=0),
        body=fit_cloud(centred, _sample(centred, body_points)),
    )


def _sample(clouds: Sequence[Points], count: int) -> Points:
    return np.random.default_rng(0).permutation(join(clouds))[:count]
