"""Each teacher's geometry and faults, and the bag that it gives."""

from typing import get_args

import numpy as np
import pytest
from scipy.spatial import KDTree

from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.simulation.answers import true_people
from csi2pc_model.simulation.receiver import Receiver
from csi2pc_model.simulation.scenario import Scenario, TeacherName
from csi2pc_model.simulation.scene import make_scene, obstacles
from csi2pc_model.simulation.sensors import LASER, SENSORS
from csi2pc_model.simulation.simulate import simulate, write_take
from csi2pc_model.truth.transforms import TransformHistory


def to_surface(room, points):
    """How far each point is from the nearest face of the room or of its furniture."""
    boxes = np.concatenate([[(np.zeros(3), room.size)], *room.furniture])
    beyond = np.maximum(boxes[:, 0] - points[:, None], points[:, None] - boxes[:, 1])
    outside = np.linalg.norm(beyond.clip(min=0), axis=-1)
    return np.where(outside > 0, outside, -beyond.max(axis=-1)).min(axis=1)


@pytest.mark.parametrize("teacher", SENSORS)
def test_by_its_transforms_a_scan_lies_on_the_room_and_on_the_person(teacher):
    scenario = Scenario(teacher=teacher, room=2, seconds=4)
    recording, room = simulate(scenario), make_scene(scenario).room
    *_, scan = recording.scans()
    (person,) = true_people(scenario, scan.stamp_ns)
    to_room = TransformHistory(recording.transforms).matrix(recording.frame_id, "room", 0)
    points = scan.points @ to_room[:3, :3].T + to_room[:3, 3]
    np.testing.assert_allclose(to_room[:3, :3] @ person.place + to_room[:3, 3], person.room_place, atol=1e-5)
    to_level = np.eye(4) if scenario.has_robot else recording.to_level
    np.testing.assert_allclose(to_level[2, :3], to_room[2, :3], atol=1e-6)

    off_room = points[to_surface(room, points) > 0.12]
    on_person = np.linalg.norm(off_room[:, :2] - person.room_place[:2], axis=1) < 0.6
    assert on_person.sum() > (4 if scan.planar else 100)
    assert (~on_person).sum() < 0.015 * len(points)  # mixed pixels
    assert scan.planar == ("laser" in teacher) == (np.ptp(points[:, 2]) < 1e-5)


def test_a_sensor_has_noise_dropouts_and_mixed_pixels_only_at_edges():
    true_ranges = np.tile(np.repeat([2.0, 3.0], 360), (500, 1))
    beams = np.broadcast_to(LASER.beams(), (500, 720, 3))
    points = LASER.measure(beams, true_ranges, np.random.default_rng(0))
    ranges = np.linalg.norm(points, axis=1)
    assert len(points) / true_ranges.size == pytest.approx(0.98, abs=0.002)
    assert ranges[ranges < 2.06].std() == pytest.approx(0.01, rel=0.05)
    between = points[(ranges > 2.06) & (ranges < 2.94)]
    assert 100 < len(between) < 170
    assert np.abs(np.degrees(np.arctan2(between[:, 1], between[:, 0]))).max() < 0.5


@pytest.mark.parametrize(("teacher", "repeats"), [("spinning", True), ("livox", False)])
def test_only_a_livox_never_repeats_its_beams(teacher, repeats):
    scans = simulate(Scenario(teacher=teacher, action="empty", seconds=1)).scans()
    first, *later = (scan.points / np.linalg.norm(scan.points, axis=1, keepdims=True) for scan in scans)
    repeated = np.mean(KDTree(first).query(np.concatenate(later)[::20])[0] < 1e-4)
    assert repeated > 0.95 if repeats else repeated < 0.01
    assert np.histogram(np.arctan2(first[:, 1], first[:, 0]), 36, (-np.pi, np.pi))[0].min() > 100


def test_a_depth_camera_looks_along_z_with_y_down():
    recording = simulate(Scenario(teacher="depth", seconds=0.1))
    assert next(recording.scans()).points[:, 2].min() > 0.2
    assert recording.to_level[2, 1] < -0.85


def test_positions_are_those_of_the_people_inside_the_room():
    scenario = Scenario(teacher="positions", action="sit")
    counts = []
    for positions in simulate(scenario).observations():
        people = true_people(scenario, positions.stamp_ns)
        if not any(person.in_doorway for person in people):
            expected = np.reshape([person.place for person in people], (-1, 3))
            np.testing.assert_allclose(positions.places, expected, atol=0.1)
            counts.append(len(people))
    assert counts[0] == counts[-1] == 0 and sum(counts) > 150


@pytest.mark.parametrize("action", ["pair", "rest", "carry"])
def test_a_robot_roams_clear_of_everything_and_its_odometry_is_slightly_wrong(action):
    scene, times = make_scene(Scenario(teacher="robot-laser", action=action, seconds=60)), np.arange(0, 60, 0.1)
    places = scene.robot.state_at(times)[:, :2]
    assert np.linalg.norm(np.diff(places, axis=0), axis=1).sum() > 6
    assert np.linalg.norm(obstacles(scene, times) - places[:, None], axis=-1).min() > 0.35
    assert to_surface(scene.room, np.column_stack([places, np.full(len(times), 0.3)])).min() > 0.17
    assert 0.005 < np.linalg.norm(scene.robot.odometry_at(times)[:, :2] - places, axis=1).max() < 0.08


def test_a_robot_echoes_but_less_than_a_person():
    scenario = Scenario(teacher="robot-lidar")
    scene = make_scene(scenario)
    channel, movers = Receiver(scenario, scene.room, 0).channel, scene.movers(np.arange(0, 30, 0.5))

    def stir(movers):
        return np.median(np.abs(np.diff(channel.response(movers, 60), axis=0)))

    assert 0.03 < stir(movers._replace(people=[])) / stir(movers._replace(robot=None)) < 0.5


@pytest.mark.parametrize("transforms", [True, False])
@pytest.mark.parametrize("teacher", get_args(TeacherName))
def test_a_bag_reads_as_the_take_in_memory(tmp_path, teacher, transforms):
    scenario = Scenario(teacher=teacher, transforms=transforms, seconds=1.5, radio="esp32")
    write_take(scenario, tmp_path / "bag")
    (read,), made = find_recordings([tmp_path / "bag"]), simulate(scenario)
    assert (read.teacher, read.frame_id) == (made.teacher, made.frame_id)
    assert (read.to_level is None) == (made.to_level is None)
    assert (read.to_level is None) == (not transforms or made.frame_id == "room")
    for (read_ns, read_points, *_), (made_ns, made_points, *_) in zip(
        read.observations(), made.observations(), strict=True
    ):
        assert read_ns == made_ns and len(read_points) == len(made_points)
        assert KDTree(made_points).query(read_points[::7])[0].max() < 0.005
