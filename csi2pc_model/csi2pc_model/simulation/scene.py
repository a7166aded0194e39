"""Everything in a take that the radios and the teacher sense: the room, its people, a carried chair and a robot."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from csi2pc_model.simulation import raycast
from csi2pc_model.simulation.body import Parts, rotation
from csi2pc_model.simulation.motion import Actor, make_people
from csi2pc_model.simulation.robot import Robot
from csi2pc_model.simulation.room import Array, Room, room_for
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.sensors import MAST_M

LIFT_M = 0.15
LIFT_S = 0.8


class Movers(NamedTuple):
    """What moves, at some times."""

    people: list[Parts]
    chair: Array | None = None  # (time, 4, 4): from where the chair stood to where it is, if it is ever carried
    robot: Parts | None = None


class Scene(NamedTuple):
    room: Room
    people: list[Actor]
    robot: Robot | None = None

    @property
    def chair_is_carried(self) -> bool:
        return any(person.carrying for person in self.people)

    def movers(self, times: Array) -> Movers:
        chair = None
        for person in self.people:
            if person.carrying:
                chair = carried_chair(person, *person.carrying, times)
        robot = self.robot.parts(times) if self.robot else None
        return Movers([person.parts(times) for person in self.people], chair, robot)

    def fixed_ranges(self, origin: Array, beams: Array) -> Array:
        """How far beams go among the things that never move."""
        pieces = self.room.furniture[1:] if self.chair_is_carried else self.room.furniture
        walls = raycast.wall_ranges(self.room, origin, beams)
        return np.minimum(walls, raycast.furniture_ranges(pieces, origin, beams))

    def moving_ranges(self, movers: Movers, moment: int, origin: Array, beams: Array) -> Array:
        """How far beams go among the things that move, at one of their times."""
        ranges = np.full(len(beams), np.inf, np.float32)
        if movers.chair is not None:
            # Move the beams back instead, to where the chair's boxes lie along the axes.
            turn, shift = movers.chair[moment, :3, :3], movers.chair[moment, :3, 3]
            ranges = raycast.furniture_ranges(
                self.room.furniture[:1], (origin - shift) @ turn, beams @ turn.astype(np.float32)
            )
        for centres, axes in movers.people:
            near, hits = raycast.body_ranges(centres[moment] - origin.astype(np.float32), axes[moment], beams)
            ranges[near] = np.minimum(ranges[near], hits)
        return ranges


@lru_cache(maxsize=2)
def make_scene(scenario: Scenario) -> Scene:
    room = room_for(scenario)
    scene = Scene(room, make_people(scenario, room))
    if scenario.has_robot:
        return scene._replace(robot=Robot(scenario, room, partial(obstacles, scene), MAST_M[scenario.teacher]))
    return scene


def obstacles(scene: Scene, times: Array) -> Array:
    """The places (time, obstacle, xy) of every limb, and of a carried chair."""
    movers = scene.movers(times)
    places = [np.empty((len(times), 0, 2)), *(parts.centres[..., :2] for parts in movers.people)]
    if movers.chair is not None:
        middle = np.append(scene.room.seats["chair"].place, (0, 1))
        places.append((movers.chair @ middle)[:, None, :2])
    return np.concatenate(places, axis=1)


def floor_poses(x: Array, y: Array, heading: Array) -> Array:
    """The poses (time, 4, 4) of something that stands on the floor."""
    poses = np.tile(np.eye(4), (len(x), 1, 1))
    poses[:, :3, :3] = rotation(2, heading)
    poses[:, 0, 3], poses[:, 1, 3] = x, y
    return poses


def carried_chair(person: Actor, picked_up: float, put_down: float, times: Array) -> Array:
    """The chair moves as one with its carrier while it is held, and stands still before and after."""
    held = times.clip(picked_up, put_down)
    first, now = person.route.at(np.array([picked_up])), person.route.at(held)
    poses = floor_poses(now.x, now.y, now.heading) @ np.linalg.inv(floor_poses(first.x, first.y, first.heading))
    lifted = (np.minimum(held - picked_up, put_down - held) / LIFT_S).clip(max=1)
    poses[:, 2, 3] = LIFT_M * np.sin(np.pi / 2 * lifted) ** 2
    return poses
