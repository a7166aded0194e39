from concurrent.futures import wait

import numpy as np
import pytest

from csi2pc_model.live.comparer import Comparer
from csi2pc_model.live.matcher import TOLERANCE_S
from csi2pc_model.live.motion_check import MotionCheck
from csi2pc_model.simulation.answers import true_people
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.simulation.teachers import teacher_pose
from csi2pc_model.truth import live_truth


@pytest.mark.parametrize("teacher", ["lidar", "depth", "laser-waist", "robot-laser", "positions"])
def test_a_prediction_a_metre_off_is_scored_so_through_a_loop(teacher, monkeypatch):
    # On a busy machine, the survey of the room could otherwise outlast the take.
    monkeypatch.setattr(live_truth, "wait", lambda futures, timeout: wait(futures))
    scenario = Scenario(teacher=teacher, seconds=8)
    observations, comparer = list(simulate(scenario).observations()), Comparer(TOLERANCE_S)
    a_metre = np.array([0.6, 0.8, 0])
    if teacher == "depth":  # its frame has z forward
        a_metre = a_metre @ teacher_pose(scenario, 0)[:3, :3]
    for _ in range(2):
        errors = []
        for observation in observations:
            (person,) = true_people(scenario, observation.stamp_ns)
            comparer.add_people(np.float32([person.place + a_metre]), observation.stamp_ns)
            comparer.add_observation(observation)
            figures = comparer.compare() or {}
            errors.append(figures.get("position_error", np.nan))
        assert np.isfinite(errors).sum() >= 20
        assert np.nanmedian(errors) == pytest.approx(1.0, abs=0.15)


@pytest.mark.parametrize(
    ("teacher", "transforms", "refused"),
    [
        ("robot-laser", False, True),
        ("robot-lidar", False, True),
        ("robot-laser", True, False),
        ("laser-legs", False, False),
        ("livox", False, False),
        ("depth", False, False),
    ],
)
def test_only_a_sensor_that_moves_with_no_transforms_is_refused(teacher, transforms, refused):
    check = MotionCheck()
    for observation in simulate(Scenario(teacher=teacher, transforms=transforms, action="pair", seconds=5)).scans():
        check.add(observation)
        check.check()
    assert (check.fault is not None) == refused
