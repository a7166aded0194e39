import numpy as np
import pytest
from recordings.rig import BOOT, MS, START

from csi2pc_model.live.placing import NO_CLOCK, NO_RETURNS, Placer
from csi2pc_model.truth.scan import Positions, Scan
from csi2pc_model.truth.transforms import Transform


def drive(placer, lidar_clock=0, tf_clock=0, tf_until_ms=10_000):
    """A robot drives at 1 m/s towards the wall x = 5 of `odom`. Its /tf comes at 20 Hz, and 60 ms late."""
    placed = []
    for ms in range(5000):
        if ms % 10 == 0:
            placer.add_csi_stamp(START + ms * MS, ms * MS)
        if ms % 50 == 10 and 60 <= ms < tf_until_ms:
            at_ms = ms - 60
            placer.history.add(START + at_ms * MS + tf_clock, Transform("odom", "laser", (at_ms / 1000, 0, 0)))
        if ms % 100 == 23 and 200 < ms < 2000:
            scan = Scan(START + ms * MS + lidar_clock, np.float32([[5 - ms / 1000, 0, 0]]), pose=np.eye(4))
            placer.add(scan, "laser", ms * MS)
        placed += placer.ready()
    return placed


@pytest.mark.parametrize(("lidar_clock", "tf_clock"), [(0, 0), (BOOT, 0), (BOOT, BOOT)])
def test_a_scan_waits_for_the_transform_of_its_stamp_on_either_clock(lidar_clock, tf_clock):
    placed = drive(Placer(), lidar_clock, tf_clock)
    assert [item.observation.stamp_ns for item in placed] == [START + ms * MS for ms in range(223, 2000, 100)]
    assert {item.frame_id for item in placed} == {"odom"}
    np.testing.assert_allclose([item.observation.points[0, 0] for item in placed], 5, atol=1e-5)


def test_no_pose_is_guessed_once_tf_has_stopped():
    placer = Placer("odom")
    assert len(drive(placer, tf_until_ms=1000)) == 7
    assert placer.drops.counts == {"/tf has no transform from 'laser' to 'odom' at its stamp": 11}


def test_an_empty_scan_is_dropped_but_no_positions_mean_nobody():
    placer, nothing = Placer(), np.empty((0, 3), np.float32)
    placer.add(Scan(START, nothing), "lidar", 0)
    assert not placer.ready(wait=False)
    placer.add_csi_stamp(START, 0)
    placer.add(Positions(START + MS, nothing), "room", MS)
    placer.add(Scan(START + 2 * MS, nothing), "lidar", 2 * MS)
    assert [item.frame_id for item in placer.ready()] == ["room"]
    assert placer.drops.counts == {NO_CLOCK: 1, NO_RETURNS: 1}


def test_the_first_scan_of_a_robot_that_sets_off_waits_for_its_transform():
    placer = Placer("odom")
    placer.add_csi_stamp(START, 0)
    placer.history.add(START, Transform("odom", "laser", (0, 0, 0)))
    placer.add(Scan(START + 25 * MS, np.float32([[4.95, 0, 0]])), "laser", 25 * MS)
    assert not placer.ready()
    placer.history.add(START + 50 * MS, Transform("odom", "laser", (0.1, 0, 0)))
    (placed,) = placer.ready()
    assert placed.observation.points[0, 0] == pytest.approx(5)
