import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from csi2pc_model.dataset.sites import Site
from csi2pc_model.live.floor_shapes import Trails, clearing_ring, ellipse
from csi2pc_model.live.output_frame import FloorPose, OutputFrame
from csi2pc_model.model.stream import Estimate
from csi2pc_model.presets.common.prediction import UNKNOWN_COVARIANCE, Track
from csi2pc_model.truth.levelling import rotation_to_level
from csi2pc_model.truth.transforms import moved

S = 10**9
COVARIANCE = np.float32([[0.09, 0.03, 0], [0.03, 0.04, 0], [0, 0, 0.04]])
PERSON = Track(7, np.float32([2, 3, 0.9]), np.float32([1, 0, 0]), COVARIANCE, 0.9, "upright")
tilts = st.just(0.0) | st.floats(0.2, 1.2) | st.floats(-1.2, -0.2)  # levelling ignores a slight tilt


def seen_by_sensor(yaw, pitch, roll):
    """A sensor at (4, -1, 2) in a map: its site, and PERSON in its frame."""
    to_map = np.eye(4)
    to_map[:3, :3], to_map[:3, 3] = Rotation.from_euler("ZYX", [yaw, pitch, roll]).as_matrix(), (4, -1, 2)
    to_sensor, to_level = np.linalg.inv(to_map), rotation_to_level(to_map[2, :3])
    floor = np.float32([[0, 0, 0], [5, 0, 0], [0, 5, 0]])
    site, turn = Site([], moved(floor, to_level @ to_sensor), to_level), to_sensor[:3, :3]
    person = PERSON._replace(
        place=moved(PERSON.place, to_sensor), velocity=turn @ PERSON.velocity, covariance=turn @ COVARIANCE @ turn.T
    )
    return site, Estimate(person.place[None], np.ones(1), [person], 0.0, 0, "lidar")


@given(st.floats(-3, 3), tilts, tilts)
def test_a_place_on_the_floor_plan_is_enough_for_a_sensor_of_any_height_and_tilt(yaw, pitch, roll):
    site, estimate = seen_by_sensor(yaw, pitch, roll)
    placed = OutputFrame(site, FloorPose(4, -1, yaw)).place(estimate, "map")
    np.testing.assert_allclose(placed.points, [PERSON.place], atol=1e-4)
    for name in ("place", "velocity", "covariance"):
        np.testing.assert_allclose(getattr(placed.tracks[0], name), getattr(PERSON, name), atol=1e-4)


def test_a_height_is_taken_where_the_model_knows_no_floor():
    estimate = Estimate(np.float32([[1, 0, -1.5]]), np.ones(1), [], 0.0, 0, "camera")
    placed = OutputFrame(None, FloorPose(0, 0, np.pi / 2, 2.5)).place(estimate, "map")
    np.testing.assert_allclose(placed.points, [[0, 1, 1]], atol=1e-6)


def test_shapes_lie_on_the_floor_of_a_tilted_frame():
    site, estimate = seen_by_sensor(1.0, 0.5, -0.3)
    to_floor, (person,), trails = OutputFrame(site, None).to_floor, estimate.tracks, Trails()
    trails.add([person], 0)
    for shape in (ellipse(person, to_floor), trails.of(person, to_floor), clearing_ring(to_floor)):
        assert moved(shape, site.to_level)[:, 2] == pytest.approx(site.floor, abs=1e-3)


def test_the_ellipse_holds_19_in_20():
    outline = ellipse(PERSON, np.eye(4))[:, :2] - PERSON.place[:2]
    draws = np.random.default_rng(0).multivariate_normal([0, 0], COVARIANCE[:2, :2], 5000)
    edges, to_draws = np.diff(outline, axis=0), draws[:, None] - outline[:-1]
    sides = np.sign(edges[:, 0] * to_draws[..., 1] - edges[:, 1] * to_draws[..., 0])
    assert (np.ptp(sides, axis=1) == 0).mean() == pytest.approx(0.95, abs=0.01)
    assert not len(ellipse(PERSON._replace(covariance=UNKNOWN_COVARIANCE), np.eye(4)))


def test_a_trail_is_recent_and_ends_with_its_person_or_a_jump_back():
    trails = Trails()
    for second in range(20):
        trails.add([PERSON._replace(place=np.float32([second, 0, 1]))], second * S)
    assert trails.of(PERSON, np.eye(4))[:, 0].tolist() == [14, 15, 16, 17, 18, 19]
    trails.add([PERSON], S)
    assert len(trails.of(PERSON, np.eye(4))) == 1
    trails.add([], 2 * S)
    trails.add([PERSON], 3 * S)
    assert len(trails.of(PERSON, np.eye(4))) == 1
