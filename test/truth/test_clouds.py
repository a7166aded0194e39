from dataclasses import replace

import numpy as np
import pytest
from recordings.builders import cloud, cloud_message

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.truth.clouds import cloud_points, real_returns
from csi2pc_model.truth.teachers import CLOUD_TYPE, in_frame, observe
from csi2pc_model.truth.transforms import Transform, TransformHistory

LAYOUTS = {
    "packed": {},
    "ouster": {"step": 48, "rows": 4},
    "velodyne": {"step": 22},
    "livox": {"step": 26},
    "depth camera with padded rows": {"step": 20, "rows": 5, "padding": 7},
    "float64 after other fields": {"step": 30, "offsets": (22, 6, 14), "kind": "<f8"},
    "big-endian": {"kind": ">f4"},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_misses_are_dropped_from_any_layout_though_it_claims_to_be_dense(layout):
    points = cloud(1)
    points[::2], points[1, 0], points[3, 2] = 0, np.nan, np.inf
    assert np.array_equal(real_returns(cloud_points(cloud_message(points, **layout))), points[5::2])


def test_misses_go_before_the_move_and_the_crop_after_it():
    lift = TransformHistory([Transform("room", "laser", (0, 0, 2))]).matrix("laser", "room", 0)
    points = np.array([[0, 0, 0], [1, 0, -1], [1, 0, 1]], np.float32)
    scan = in_frame(observe(CLOUD_TYPE, cloud_message(points), 0), lift, (-5, -5, 0, 5, 5, 2.5))
    assert scan.points.tolist() == [[1, 0, 1]] and np.array_equal(scan.pose, lift)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"width": 41}, "less data"), ({"height": 2**31}, "limit"), ({"fields": []}, "x, y"), ({"point_step": 0}, "less")],
)
def test_a_cloud_that_contradicts_itself_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        cloud_points(replace(cloud_message(cloud(1)), **change))


def test_frames_are_joined_through_their_common_parent():
    quarter_turn = (0, 0, 0.5**0.5, 0.5**0.5)
    links = [Transform("room", "laser", (1, 0, 0), quarter_turn), Transform("room", "desk", (0, 0, 1))]
    assert TransformHistory(links).matrix("laser", "desk", 0) @ (1, 0, 0, 1) == pytest.approx((1, 1, -1, 1))
    assert TransformHistory([*links, Transform("laser", "room", (0, 0, 0))]).matrix("laser", "elsewhere", 0) is None


def test_real_ouster_scans_have_no_point_at_the_sensor(shared):
    (recording,) = find_recordings([shared / "lidar"])
    ranges = [np.linalg.norm(scan.points, axis=1) for scan in recording.scans()]
    assert len(ranges) == 2
    assert all(len(scan) > 40_000 and 0.2 < scan.min() < scan.max() < 200 for scan in ranges)
