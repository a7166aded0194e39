"""A furnished room, and where the sensors stand in it.

The room spans from the origin to `size`. The LiDAR stands at the wall x = 0 and looks along x.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.simulation.scenario import Scenario, seeded

Array = NDArray[np.floating]

# Relative permittivity. Floor and ceiling are concrete.
CONCRETE, BRICK, PLASTERBOARD, GLASS = 5.24, 3.91, 2.73, 6.31
FURNITURE_DEPTH_M = 0.75
ELBOW_ROOM_M = 0.35
CHAIR_MOVE_M = 0.5
ROUTER_MOVE_M = 0.5
SLIDE_M = 0.15  # of moved furniture, which is also the least gap between pieces
DOOR_WIDTH_M, DOOR_HEIGHT_M = 0.9, 2.05
HALL_WIDTH_M = 1.4
DOWN_THE_HALL = np.array([1.8, 0])  # far enough from the door to be hidden from the whole room


def legs(width: float, depth: float, height: float) -> list[tuple[float, ...]]:
    """Four boxes, 5 cm thick, at the corners of a table."""
    corners = product((0, width - 0.05), (0, depth - 0.05))
    return [(along, out, 0, along + 0.05, out + 0.05, height) for along, out in corners]


# Each piece is boxes, as two corners of (along its wall, out from its wall, up). A seat's box is first.
FURNITURE: dict[str, list[tuple[float, ...]]] = {
    "chair": [(0, 0.1, 0.41, 0.46, 0.56, 0.46), (0, 0.1, 0.46, 0.46, 0.15, 0.92), (0.18, 0.28, 0, 0.28, 0.38, 0.41)],
    "sofa": [(0, 0, 0, 1.8, 0.75, 0.42), (0, 0, 0, 1.8, 0.2, 0.85)]
    + [(arm, 0, 0, arm + 0.2, 0.75, 0.6) for arm in (0, 1.6)],
    "desk": [(0, 0, 0.7, 1.3, 0.7, 0.75), (0.35, 0.1, 0.82, 0.95, 0.15, 1.2), *legs(1.3, 0.7, 0.7)],
    "table": [(0, 0, 0.68, 0.9, 0.75, 0.74), *legs(0.9, 0.75, 0.68)],
    "wardrobe": [(0, 0, 0, 1.0, 0.6, 1.9)],
    "sideboard": [(0, 0, 0, 1.4, 0.45, 0.8)],
    "shelves": [(0, 0, 0, 0.04, 0.35, 1.7), (0.86, 0, 0, 0.9, 0.35, 1.7)]
    + [(0, 0, height, 0.9, 0.35, height + 0.04) for height in (0.05, 0.45, 0.85, 1.25, 1.66)],
}
HIPS_FROM_WALL_M = {"chair": 0.31, "sofa": 0.47}  # of someone who sits there


class Seat(NamedTuple):
    place: Array  # (xy) of a sitter's hips
    facing: Array  # (xy), a unit vector
    height_m: float


@dataclass(frozen=True, eq=False)
class Room:
    size: Array  # (xyz)
    permittivity: Array  # (axis, side): of the surface at 0, and of the one at `size`
    furniture: tuple[Array, ...]  # each (box, low and high corner, xyz); the first is the chair
    seats: dict[str, Seat]  # the chair, and the sofa if there is one
    free: Array  # (low and high corner, xy): the floor that people use
    door: Array  # (xy), in a side wall
    open_door: bool
    lidar: Array
    transmitter: Array
    receivers: Array  # (receiver, xyz)

    def spots(self, rng: np.random.Generator, count: int) -> Array:
        """Random places (count, xy) on the free floor."""
        return rng.uniform(self.free[0], self.free[1], (count, 2))

    def holds(self, place: Array) -> bool:
        """Whether a place (xy or xyz) is within the walls."""
        return bool((place[:2] > 0).all() and (place[:2] < self.size[:2]).all())

    def nearest_free(self, place: Array) -> Array:
        return np.clip(place, *self.free)

    @property
    def entrance(self) -> Array:
        """The way in (place, xy), from where people wait out of sight to the edge of the free floor."""
        inside = self.nearest_free(self.door)
        outside = self.door + HALL_WIDTH_M / 2 * np.sign(self.door - inside)
        if self.open_door:
            return np.array([outside + DOWN_THE_HALL, outside, inside])
        return np.array([outside, inside])

    @property
    def hall(self) -> Array:
        """The box (low and high corner, xyz) that runs along the outside of the door's wall."""
        length, _, height = self.size
        low_y = self.door[1] if self.door[1] > 0 else -HALL_WIDTH_M
        return np.array([(0, low_y, 0), (length, low_y + HALL_WIDTH_M, height)])


def room_for(scenario: Scenario) -> Room:
    return make_room(
        scenario.room, scenario.moved_chair, scenario.moved_router, scenario.open_door, scenario.moved_furniture
    )


@lru_cache(maxsize=16)
def make_room(
    number: int,
    moved_chair: bool = False,
    moved_router: bool = False,
    open_door: bool = False,
    moved_furniture: bool = False,
) -> Room:
    rng = seeded("room", number)
    size = rng.uniform((4.8, 4.4, 2.5), (6.4, 5.8, 3.0))
    length, width, _ = size
    walls = rng.choice([CONCRETE, BRICK, PLASTERBOARD, GLASS], (2, 2))
    margin = FURNITURE_DEPTH_M + ELBOW_ROOM_M
    lidar = np.array([0.1, width * rng.uniform(0.4, 0.6), rng.uniform(1.1, 1.4)])
    furniture, seats = furnish(rng, length, width, moved_furniture)

    # The link crosses the room, from beside the LiDAR's wall to the far side. Further receivers face other ways.
    shares = rng.uniform(0.25, 0.75, 5)
    far_corner = 0.1 if shares[1] > 0.5 else 0.9
    spots = [
        (length - 0.8, width * shares[0]),  # the transmitter
        (0.4, width * shares[1]),
        (length * shares[2], 0.8),
        (length * shares[3], width - 0.8),
        (0.4, width * far_corner),
    ]
    radios = np.column_stack([spots, rng.uniform(0.9, 1.5, len(spots))])
    if moved_router:
        radios[0, 1] += np.copysign(ROUTER_MOVE_M, width / 2 - radios[0, 1])
    if moved_chair:
        towards_middle = np.copysign(CHAIR_MOVE_M, width / 2 - furniture[0][0, 0, 1])
        furniture[0] = furniture[0] + (0, towards_middle, 0)
        seats["chair"] = seats["chair"]._replace(place=seats["chair"].place + np.array([0, towards_middle]))
    return Room(
        size=size,
        permittivity=np.vstack([walls, (CONCRETE, CONCRETE)]),
        furniture=tuple(furniture),
        seats=seats,
        free=np.array([(1.2, margin), (length - margin, width - margin)]),
        door=np.array([1.2, width * rng.integers(2)]),
        open_door=open_door,
        lidar=lidar,
        transmitter=radios[0],
        receivers=radios[1:],
    )


def furnish(rng: np.random.Generator, length: float, width: float, moved: bool) -> tuple[list[Array], dict[str, Seat]]:
    """Line the far wall and both side walls, leaving the door clear and the chair room to move.

    If the furniture has `moved`, every second piece stands a little further back along its wall.
    """
    walls = [  # where the row starts, its direction, the direction into the room, its length
        ((length, 0.9, 0), (0, 1, 0), (-1, 0, 0), width - 1.8),
        ((1.9, 0, 0), (1, 0, 0), (0, 1, 0), length - 2.0),
        ((1.9, width, 0), (1, 0, 0), (0, -1, 0), length - 2.0),
    ]
    waiting = ["chair", *rng.permutation([name for name in FURNITURE if name != "chair"])]
    pieces: list[Array] = []
    seats = {}
    for start, along, inward, span in walls:
        used = rng.uniform(0, 0.3)
        for name in list(waiting):
            boxes = np.reshape(FURNITURE[name], (-1, 2, 3)) * (rng.uniform(0.9, 1.1), 1, rng.uniform(0.9, 1.1))
            boxes[..., 0] += used
            end = boxes[..., 0].max()
            if end > span:
                continue
            if moved and len(pieces) % 2:
                boxes[..., 0] -= SLIDE_M
            to_room = np.array([along, inward, (0, 0, 1)])
            pieces.append(np.sort(start + boxes @ to_room, axis=1))
            if name in HIPS_FROM_WALL_M:
                hips = start + np.array([boxes[0, :, 0].mean(), HIPS_FROM_WALL_M[name], 0]) @ to_room
                seats[name] = Seat(hips[:2], np.array(inward[:2]), height_m=boxes[0, 1, 2])
            used = end + rng.uniform(SLIDE_M, 0.5)
            if name == "chair":
                used += CHAIR_MOVE_M
            waiting.remove(name)
    return pieces, seats
