"""A jointed person, as thirteen ellipsoids that both the radio and the LiDAR see."""

from typing import NamedTuple

import numpy as np

from csi2pc_model.simulation.room import Array
from csi2pc_model.simulation.scenario import seeded

# Shares of the body's height. A depth is half of the thickness from front to back.
THIGH, SHIN, ANKLE_HEIGHT = 0.245, 0.246, 0.04
THIGH_DEPTH, CHEST_DEPTH = 0.048, 0.066


class Build(NamedTuple):
    height_m: float
    girth: float  # 1 is average for the height
    pace_m_s: float
    arm_swing: float  # radians
    breath_hz: float


class Pose(NamedTuple):
    """Joint angles in radians, all zero when standing. Limbs have a column for each side, left first."""

    shoulder: Array  # (time, 2), forward
    spread: Array  # (time, 2), the arm out to the side
    elbow: Array
    hip: Array
    knee: Array
    toes: Array  # up from level
    lean: Array  # (time,), the trunk forward
    lowest_hips_m: Array  # (time,): a seat or the floor holds the hips at least this high


class Parts(NamedTuple):
    """Ellipsoids: a part's surface is centre + axes @ u, for every unit vector u."""

    centres: Array  # (time, part, xyz)
    axes: Array  # (time, part, xyz, 3)

    def volumes(self) -> Array:
        """The product of each part's three radii (time, part), to which its volume is proportional."""
        return np.linalg.norm(self.axes, axis=2).prod(axis=-1)

    def middle(self) -> Array:
        """The centre (time, xyz) of the whole body's volume."""
        volumes = self.volumes()[..., None]
        return (self.centres * volumes).sum(axis=1) / volumes.sum(axis=1)


def make_build(subject: int) -> Build:
    least = Build(height_m=1.55, girth=0.85, pace_m_s=0.6, arm_swing=0.2, breath_hz=0.2)
    most = Build(height_m=1.92, girth=1.25, pace_m_s=1.1, arm_swing=0.5, breath_hz=0.33)
    return Build(*seeded("build", subject).uniform(least, most))


def rotation(axis: int, angle: Array) -> Array:
    """Matrices (..., 3, 3) that turn by `angle` about x, y or z."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.zeros((*angle.shape, 3, 3))
    matrix[..., axis, axis] = 1
    matrix[..., first, first] = matrix[..., second, second] = np.cos(angle)
    matrix[..., second, first] = np.sin(angle)
    matrix[..., first, second] = -np.sin(angle)
    return matrix


def body_parts(build: Build, pose: Pose, place: Array, heading: Array, times: Array) -> Parts:
    """Pose a body with its hips over `place` (time, xy) and its lower foot on the floor, unless the hips rest higher.

    Lengths are shares of the body's height, measured from the hips. Each frame's axes are forward, left and up.
    Arrays are (time, side, ...), with one side for the trunk and two for limbs.
    """
    centres, axes = [], []

    def part(frame: Array, joint: Array, length: float, depth: float, width: float) -> Array:
        """Add a part that runs from `joint` along its frame's z, and return its other end."""
        reach = frame[..., 2] * length
        centres.append(joint + reach / 2)
        axes.append(frame * (depth * build.girth, width * build.girth, 0.65 * abs(length)))  # overlap at the joints
        return joint + reach

    sides = np.array([1.0, -1.0])
    facing = rotation(2, heading[:, None])
    trunk = facing @ rotation(1, pose.lean[:, None])
    left = facing[..., 1] * sides[:, None]

    waist = part(trunk, np.zeros((len(times), 1, 3)), 0.12, 0.062, 0.092)
    neck = part(trunk, waist - 0.02 * trunk[..., 2], 0.19, CHEST_DEPTH, 0.1)
    breath = np.sin(2 * np.pi * build.breath_hz * times)
    axes[-1][..., 0] *= 1 + 0.025 * breath[:, None, None]  # the chest deepens
    part(trunk, neck + 0.055 * trunk[..., 2], 0.108, 0.055 / build.girth, 0.045 / build.girth)  # the head

    arm = trunk @ rotation(0, (0.1 + pose.spread) * sides) @ rotation(1, -pose.shoulder)
    shoulders = neck - 0.015 * trunk[..., 2] + 0.105 * build.girth * left
    elbows = part(arm, shoulders, -0.175, 0.028, 0.028)
    part(arm @ rotation(1, -pose.elbow), elbows, -0.2, 0.022, 0.022)  # the forearms

    knees = part(facing @ rotation(1, -pose.hip), 0.05 * build.girth * left, -THIGH, THIGH_DEPTH, 0.046)
    ankles = part(facing @ rotation(1, pose.knee - pose.hip), knees, -SHIN, 0.033, 0.031)
    foot = facing @ rotation(1, np.pi / 2 - pose.toes)
    heels = ankles - 0.02 * facing[..., 0] - (0, 0, 0.02)
    part(foot, heels, 0.115, 0.02 / build.girth, 0.027)

    standing_hips_m = build.height_m * (ANKLE_HEIGHT - ankles[..., 2].min(axis=1))
    hips = np.column_stack([place, np.maximum(standing_hips_m, pose.lowest_hips_m)])
    return Parts(
        (hips[:, None] + build.height_m * np.concatenate(centres, axis=1)).astype(np.float32),
        (build.height_m * np.concatenate(axes, axis=1)).astype(np.float32),
    )
