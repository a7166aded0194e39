"""One tiny simulated bag of each version. They are never written again: every release must open them all."""

from pathlib import Path

import numpy as np
import pytest

from csi2pc_model.recordings.bag_format import VERSION
from csi2pc_model.recordings.read import find_recordings

STORED = Path(__file__).parents[1] / "stored"


def test_every_version_has_a_stored_bag():
    assert {path.name for path in STORED.glob("bag_v*")} == {f"bag_v{n}" for n in range(1, VERSION + 1)}


def test_version_1_opens_whole(paired):
    (bag,) = find_recordings([STORED / "bag_v1"])
    packets, scans = list(bag.packets()), list(bag.scans())
    assert (bag.labels, bag.frame_id, bag.simulated, bag.skipped) == (("R01", "S01", "walk"), "lidar", True, {})
    assert [link.child for link in bag.transforms] == ["lidar", "transmitter", "csi"]
    assert bag.transforms[0].translation == pytest.approx((0.1, 2.413936, 1.326341))
    assert (len(packets), len(scans), len(paired(bag.path))) == (100, 10, 10)
    values, tones, *fields = packets[-1]
    assert fields == [1767225600990149089, "02:00:00:00:00:01", 2437e6, 20e6, -39, 0, "csi", True]
    assert values[0, 0, :2].tolist() == [-5 + 3j, -5 + 4j] and tones.tolist() == [*range(-26, 0), *range(1, 27)]
    assert np.abs([packet.values for packet in packets]).sum() == pytest.approx(112885.82)
    assert sum(len(scan.points) for scan in scans) == 1074 and scans[-1].stamp_ns == 1767225600990000000
    assert scans[-1].points[0] == pytest.approx((0.00804098, -1.3163093, -1.3163339))


def test_version_2_opens_whole():
    """A laser scanner on a robot, which faces the wall x = 5."""
    (bag,) = find_recordings([STORED / "bag_v2"])
    packets, scans, moves = list(bag.packets()), list(bag.scans()), list(bag.moving_transforms())
    assert (bag.labels, bag.frame_id, bag.teacher, bag.skipped) == (("R01", "S01", "empty"), "map", "laser", {})
    assert (len(packets), len(scans), len(moves), len(bag.transforms)) == (100, 19, 82 + 19, 1)
    points = np.concatenate([scan.points for scan in scans])
    assert len(points) == 19 * 51 and points[:, 0] == pytest.approx(5, abs=1e-3)
    assert scans[-1].stamp_ns == 1700000001913000000 and scans[-1].pose[:3, 3] == pytest.approx((1.9565, 0, 0.3))
