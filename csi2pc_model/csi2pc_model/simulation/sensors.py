"""Range sensors: their beams, their faults, and where they are mounted. The faults' sizes are assumed."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from csi2pc_model.simulation.room import Array, Room
from csi2pc_model.truth.scan import Matrix, Points

EDGE_M = (0.1, 1.5)  # a step in range between neighbouring beams that can give a mixed pixel
MIXED_SHARE = 0.3  # of the beams at such a step
OPTICAL_AXES = np.array([(0, 0, 1), (-1, 0, 0), (0, -1, 0)])  # right, down, forward as columns of forward, left, up


def directions(up: Array, around: Array) -> Array:
    """Unit vectors (..., xyz) from elevations and azimuths in radians."""
    components = np.broadcast_arrays(np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up))
    return np.stack(components, axis=-1).astype(np.float32)


@cache
def spinning_beams() -> Array:
    """64 rings over 90 degrees, each of 512 beams."""
    return directions(np.radians(np.linspace(-45, 45, 64))[:, None], full_circle(512))


@cache
def laser_beams() -> Array:
    return directions(np.zeros((1, 1)), full_circle(720))


@cache
def camera_beams() -> Array:
    """A pinhole camera of 160 x 120 pixels over 87 x 58 degrees, in its optical frame."""
    right = np.tan(np.radians(87 / 2)) * np.linspace(-1, 1, 160)
    down = np.tan(np.radians(58 / 2)) * np.linspace(-1, 1, 120)[:, None]
    rays = np.stack(np.broadcast_arrays(right, down, 1.0), axis=-1)
    return (rays / np.linalg.norm(rays, axis=-1, keepdims=True)).astype(np.float32)


def livox_beams(time: float) -> Array:
    """20,000 beams over a Mid-360's field of view. Four lasers spin and nod at rates with no common period."""
    times = time + np.arange(5000) / 50_000
    nod = 26.5 * np.sin(2 * np.pi * 10 * np.sqrt(2) * times)
    up = 22.5 + nod + np.array([-3, -1, 1, 3])[:, None]
    return directions(np.radians(up), 2 * np.pi * 100 * np.sqrt(3) * times)


def full_circle(count: int) -> Array:
    return 2 * np.pi * (np.arange(count) + 0.5) / count - np.pi


class Sensor(NamedTuple):
    frame: str
    beams: Callable[[], Array] | None = None  # (row, column, xyz); None for a Livox, whose beams never repeat
    noise_m: float = 0.015
    noise_at_1_m: float = 0.0  # a stereo camera's further noise, which grows with the square of the range
    dropout_share: float = 0.02
    nearest_m: float = 0.3
    planar: bool = False

    def beams_at(self, time: float) -> Array:
        return self.beams() if self.beams else livox_beams(time)

    def measure(self, beams: Array, true_ranges: Array, rng: np.random.Generator) -> Points:
        """The points that the sensor reports, in its own frame, from each beam's true range (row, column)."""
        ranges = true_ranges.astype(np.float32)
        # A beam that straddles an edge gives a range between those of the two surfaces.
        steps = np.diff(ranges, axis=1, append=ranges[:, -1:])
        edges = np.flatnonzero((np.abs(steps) > EDGE_M[0]) & (np.abs(steps) < EDGE_M[1]))
        mixed = edges[rng.random(len(edges)) < MIXED_SHARE]
        ranges = ranges.ravel()
        ranges[mixed] += rng.random(len(mixed)) * steps.ravel()[mixed]

        ranges += (self.noise_m + self.noise_at_1_m * ranges**2) * rng.standard_normal(len(ranges), dtype=np.float32)
        returned = (ranges > self.nearest_m) & (rng.random(len(ranges), dtype=np.float32) >= self.dropout_share)
        return (beams.reshape(-1, 3) * ranges[:, None]).compress(returned, axis=0)


SPINNING = Sensor("lidar", spinning_beams)
LASER = Sensor("laser", laser_beams, noise_m=0.01, nearest_m=0.15, planar=True)
SENSORS = {
    "spinning": SPINNING,
    "tilted": SPINNING,
    "robot-lidar": SPINNING,
    "livox": Sensor("livox_frame", noise_m=0.02, nearest_m=0.1),
    "depth": Sensor("camera_depth_optical_frame", camera_beams, noise_m=0.002, noise_at_1_m=0.0015),
    "laser-legs": LASER,
    "laser-waist": LASER,
    "robot-laser": LASER,
}
MAST_M = {"robot-laser": 0.3, "robot-lidar": 0.8}  # the height of a robot's sensor
STAND_M = {"spinning": 1.2, "livox": 0.35, "laser-legs": 0.3, "laser-waist": 1.0}  # of a level one, near the wall x = 0


def mounting(teacher: str, room: Room) -> Matrix:
    """The pose of the teacher's frame: on the robot if a robot carries it, and otherwise in the room."""
    pose = np.eye(4)
    if teacher == "lidar":
        pose[:3, 3] = room.lidar
    elif teacher in MAST_M:
        pose[:3, 3] = (0.05, 0, MAST_M[teacher])
    elif teacher in STAND_M:
        pose[:3, 3] = (0.4, room.lidar[1], STAND_M[teacher])
    elif teacher in ("tilted", "depth"):
        # High in the corner across from the door, looking down at the middle of the room, and not quite straight.
        pose[:3, 3] = (0.3, abs(room.size[1] - room.door[1] - 0.3), 2.1)
        x, y, _ = room.size / 2 - pose[:3, 3]
        pose[:3, :3] = Rotation.from_euler("ZYX", (np.arctan2(y, x), np.radians(25), np.radians(3))).as_matrix()
        if teacher == "depth":
            pose[:3, :3] = pose[:3, :3] @ OPTICAL_AXES
    return pose
