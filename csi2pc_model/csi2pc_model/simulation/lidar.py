"""The default teacher: a LiDAR whose scans come cropped and thinned, as those of a published data set do."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.simulation import raycast
from csi2pc_model.simulation.room import Room, make_room
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.scene import Movers, make_scene
from csi2pc_model.simulation.sensors import directions
from csi2pc_model.truth.scan import Points

ROWS, COLUMNS = 128, 256  # 0.7 degrees apart, over 90 degrees up and down and the 180 degrees ahead
RANGE_NOISE_M = 0.008
CROP_HEIGHT_M = 2.0  # of the room's returns
ROOM_POINTS, PEOPLE_POINTS = 1900, 600


BEAMS = directions(
    up=np.radians(np.linspace(-45, 45, ROWS))[:, None], around=np.radians(np.linspace(-89.65, 89.65, COLUMNS))
).reshape(-1, 3)


@lru_cache(maxsize=16)
def room_beams(room: Room) -> NDArray[np.intp]:
    """The beams whose returns from the room are kept: one a voxel, with finer voxels on furniture."""
    walls = raycast.wall_ranges(room, room.lidar, BEAMS)
    furniture = raycast.furniture_ranges(room.furniture, room.lidar, BEAMS)
    on_furniture = furniture < walls
    points = room.lidar + BEAMS * np.minimum(walls, furniture)[:, None]
    beams = np.flatnonzero(points[:, 2] < CROP_HEIGHT_M)
    scaled = points[beams] * np.where(on_furniture[beams, None], 2, 1)
    voxel_m = 0.18
    while True:
        voxels, within = np.divmod(scaled / voxel_m + 0.5, 1)
        keys = voxels @ (2e6, 2e3, 2) + on_furniture[beams]  # one number for each voxel and kind of surface
        central_first = np.argsort(((within - 0.5) ** 2).sum(axis=1))
        _, first_in_voxel = np.unique(keys[central_first], return_index=True)
        if len(first_in_voxel) <= ROOM_POINTS:
            return np.sort(beams[central_first[first_in_voxel]])
        voxel_m *= 1.01 * np.sqrt(len(first_in_voxel) / ROOM_POINTS)


class ThinnedLidar:
    def __init__(self, scenario: Scenario) -> None:
        self.scene = make_scene(scenario)
        self.origin = self.scene.room.lidar
        self.fixed = self.scene.fixed_ranges(self.origin, BEAMS)
        self.kept = room_beams(make_room(scenario.room))  # the same beams on a day when furniture has moved
        self.rng = scenario.random("lidar")

    def scan(self, movers: Movers, moment: int) -> Points:
        """One scan in the LiDAR's frame: the returns from what moves, and those of the kept beams from the rest."""
        moving = self.scene.moving_ranges(movers, moment, self.origin, BEAMS)
        is_moving = moving < self.fixed
        on_movers = np.flatnonzero(is_moving)
        if len(on_movers) > PEOPLE_POINTS:
            on_movers = self.rng.choice(on_movers, PEOPLE_POINTS, replace=False)
        beams = np.sort(np.concatenate([on_movers, self.kept[~is_moving[self.kept]]]))
        ranges = np.minimum(moving[beams], self.fixed[beams])
        measured = ranges + RANGE_NOISE_M * self.rng.standard_normal(len(beams), dtype=np.float32)
        return BEAMS[beams] * measured[:, None]
