"""Which teacher to take, and in which frame, where the user has named none. Bags and the live nodes choose alike."""

from collections.abc import Mapping

import numpy as np

from csi2pc_model.recordings.bag_format import SENSOR_FRAME
from csi2pc_model.truth.scan import Matrix
from csi2pc_model.truth.teachers import PARSERS, Teacher
from csi2pc_model.truth.transforms import TransformHistory

OPTICAL_UP = np.array([0.0, -1.0, 0.0])  # in a level camera's optical frame, by REP 103


def best_teachers(types: Mapping[str, str]) -> list[str]:
    """Of teachers' topics with their types, those that teach the most: the 3D clouds if there are any, else all."""
    clouds = [topic for topic, kind in types.items() if PARSERS[kind].teacher == "cloud"]
    return sorted(clouds or types)


def default_frame(history: TransformHistory, own: str) -> str:
    """The teacher's own frame or, if that moves, the fixed frame above it."""
    if own == SENSOR_FRAME:  # our own bags hang the sensor from the frame that they were recorded in
        return history.ancestry(own)[:2][-1]
    return history.fixed_frame(own) if history.has_moved(own) else own


def level_by_transforms(history: TransformHistory, frame: str, teacher: Teacher) -> Matrix | None:
    """From that frame to one with z up, if the transforms or its name tell."""
    up = history.up(frame)
    if up is None and teacher == "positions" and "optical" in frame:
        up = OPTICAL_UP  # a cloud would show its floor, but positions show none
    if up is None:
        return None
    from csi2pc_model.truth.levelling import rotation_to_level  # slow to import, and `read_csi` seldom needs it

    return rotation_to_level(up)
