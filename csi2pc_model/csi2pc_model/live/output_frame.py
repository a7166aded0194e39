"""Moves a model's estimates from the frame that it was trained in to one of the user's, such as a robot's map."""

import math
from typing import NamedTuple

import numpy as np

from csi2pc_model.dataset.sites import Site
from csi2pc_model.model.stream import Estimate
from csi2pc_model.truth.scan import Matrix


class FloorPose(NamedTuple):
    """Where the trained frame's origin lies on a floor plan, and where its x axis points as seen from above."""

    x: float
    y: float
    yaw: float  # in radians, anticlockwise
    height: float | None = None  # above the floor; None takes the floor that the model knows


def to_floor(site: Site | None, pose: FloorPose) -> Matrix:
    """From a site's trained frame to one whose floor is z = 0, and in which the trained frame has this pose."""
    to_level = site.to_level if site else np.eye(4)
    floor = site.floor if site else 0.0
    x_axis, origin = to_level[:3, 0], to_level[:3, 3]
    angle = pose.yaw - math.atan2(x_axis[1], x_axis[0])
    turn = np.array([[math.cos(angle), -math.sin(angle), 0], [math.sin(angle), math.cos(angle), 0], [0, 0, 1]])
    matrix = np.eye(4)
    matrix[:3, :3] = turn @ to_level[:3, :3]
    matrix[:3, 3] = pose.x, pose.y, origin[2] - floor if pose.height is None else pose.height
    return matrix


class OutputFrame:
    """With no pose, estimates keep their coordinates. With one, the floor of the output is z = 0."""

    def __init__(self, site: Site | None, pose: FloorPose | None) -> None:
        self._from_trained = to_floor(site, pose) if pose else None
        # From the output's coordinates to ones with z up and the floor at 0.
        self.to_floor = np.eye(4) if pose else to_floor(site, FloorPose(0, 0, 0))

    def place(self, estimate: Estimate, frame_id: str) -> Estimate:
        if self._from_trained is not None:
            estimate = estimate.transformed(self._from_trained)
        return estimate._replace(frame_id=frame_id)
