"""A jointed person, as thirteen ellipsoids that both the radio and the LiDAR see."""

from typing import NamedTuple

import numpy as np

from csi2pc_model.simulation.room import Array
from csi2pc_model.simulation.scenario import seeded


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
    lean: Array  # (time,), the trunk forward


class Parts(NamedTuple):
    """Ellipsoids: a part's surface is centre + axes @ u, for every unit vector u."""

    centres: Array  # (time, part, xyz)
    axes: Array  # (time, part, xyz, 3)


def make_build(subject: int) -> Build:
    return Build(*seeded("build", subject).uniform((1.55, 0.85, 0.6, 0.2, 0.2), (1.92, 1.25, 1.1, 0.5, 0.33)))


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
    """Pose a body with its hips over `place` (time, xy) and its lower foot on the floor.

    Lengths are shares of the body's height, and each frame is forward, left, up.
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
    neck = part(trunk, waist - 0.02 * trunk[..., 2], 0.19, 0.066, 0.1)
    axes[-1][..., 0] *= 1 + 0.025 * np.sin(2 * np.pi * build.breath_hz * times)[:, None, None]
    part(trunk, neck + 0.055 * trunk[..., 2], 0.108, 0.055 / build.girth, 0.045 / build.girth)

    arm = trunk @ rotation(0, (0.1 + pose.spread) * sides) @ rotation(1, -pose.shoulder)
    elbows = part(arm, neck - 0.015 * trunk[..., 2] + 0.105 * build.girth * left, -0.175, 0.028, 0.028)
    part(arm @ rotation(1, -pose.elbow), elbows, -0.2, 0.022, 0.022)

    knees = part(facing @ rotation(1, -pose.hip), 0.05 * build.girth * left, -0.245, 0.048, 0.046)
    ankles = part(facing @ rotation(1, pose.knee - pose.hip), knees, -0.246, 0.033, 0.031)
    foot = facing @ rotation(1, np.full_like(pose.hip, np.pi / 2))
    part(foot, ankles - 0.02 * facing[..., 0] - (0, 0, 0.02), 0.115, 0.02 / build.girth, 0.027)

    hips = np.column_stack([place, build.height_m * (0.04 - ankles[..., 2].min(axis=1))])
    return Parts(
        (hips[:, None] + build.height_m * np.concatenate(centres, axis=1)).astype(np.float32),
        (build.height_m * np.concatenate(axes, axis=1)).astype(np.float32),
    )
