"""Who is really in a simulated room at any time, for checking what is made of a recording."""

from typing import NamedTuple

import numpy as np

from csi2pc_model.simulation.postures import Posture
from csi2pc_model.simulation.room import Array, Room
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.scene import make_scene
from csi2pc_model.simulation.teachers import teacher_pose
from csi2pc_model.simulation.timing import time_of

DOORWAY_M = 0.7  # someone is in the doorway within this distance of the door
GONE_M = 0.1  # and is gone within this distance of the place where people wait outside


class TruePerson(NamedTuple):
    place: Array  # (xyz): the centre of the body's volume, in the recording's frame
    room_place: Array  # the same in the frame `room`, whose floor is at z = 0
    posture: Posture  # "changing" between the other three
    in_doorway: bool  # at the door, or on the way through the hall: a sensor may see all, part or none of them


def true_people(scenario: Scenario, stamp_ns: int) -> list[TruePerson]:
    scene, time = make_scene(scenario), time_of(stamp_ns)
    room, people = scene.room, []
    frame = np.eye(4) if scenario.has_odometry else teacher_pose(scenario, time)
    for person in scene.people:
        place = person.parts(np.array([time])).middle()[0]
        if np.linalg.norm(place[:2] - room.entrance[0]) > GONE_M:
            in_frame = (place - frame[:3, 3]) @ frame[:3, :3]
            people.append(TruePerson(in_frame, place, person.posture(time), in_doorway(room, place[:2])))
    return people


def in_doorway(room: Room, place: Array) -> bool:
    return not room.holds(place) or bool(np.linalg.norm(place - room.door) < DOORWAY_M)
