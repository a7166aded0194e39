"""The truth that is made of each sensor's scans, against who was really in the simulated room."""

import threading
from functools import cache

import numpy as np
import pytest

from csi2pc_model.errors import InputError
from csi2pc_model.recordings.read import find_recordings
from csi2pc_model.simulation.answers import true_people
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.truth import live_truth, separation
from csi2pc_model.truth.live_truth import LiveTruth
from csi2pc_model.truth.scan import Scan
from csi2pc_model.truth.separation import CLOUD_POINTS, find_truth
from csi2pc_model.truth.survey import Survey
from csi2pc_model.truth.transforms import moved


@cache
def take(**fields):
    scenario = Scenario(**fields)
    recording = simulate(scenario)
    return scenario, list(recording.observations()), recording.to_level


def check(most_error_m=0.3, **fields):
    """The count is right in 98% of the frames outside the doorway, and the people are where they really are."""
    scenario, scans, to_level = take(**fields)
    truth = find_truth(lambda: scans, to_level)
    moments, right, errors = list(truth.moments), [], [0]
    for moment in moments:
        real = true_people(scenario, moment.stamp_ns)
        if not any(person.in_doorway for person in real):
            right.append(len(moment.people) == len(real))
            for person in real if right[-1] else ():
                place = moved(person.place, truth.to_level)
                errors.append(min(np.linalg.norm((found.place - place)[:2]) for found in moment.people))
    assert np.mean(right) >= 0.98
    assert np.quantile(errors, 0.8) < most_error_m
    return truth._replace(moments=moments)


@pytest.mark.parametrize("teacher", ["spinning", "livox", "depth"])
def test_uncropped_sensors_show_a_visitor_and_no_phantom(teacher):
    truth = check(teacher=teacher, action="visit", seconds=10)
    assert not truth.moments[0].people and not truth.moments[-1].people
    moment = truth.moments[50]
    (person,) = moment.people
    assert len(moment.cloud) == CLOUD_POINTS
    assert len(person.points) > 100 and np.isin(person.points[:, 0], moment.cloud[:, 0]).all()


@pytest.mark.parametrize(
    "fields",
    [
        {"action": "lie", "seconds": 90},
        {"action": "lie", "seconds": 40, "on_sofa": True, "room": 3},
        {"action": "sit", "seconds": 30, "height_m": 1.2},
        {"action": "carry", "seconds": 40, "open_door": True},
        {"action": "pair", "seconds": 20},
        {"action": "exercise", "seconds": 8},
        {"action": "exercise", "seconds": 8, "subject": 5},  # beside a wall
    ],
    ids=lambda fields: "-".join(map(str, fields.values())),
)
def test_people_stay_people_in_any_posture_and_furniture_stays_furniture(fields):
    truth = check(0.4, **fields)  # only the near side of a lying body is seen
    ids = {person.id for moment in truth.moments for person in moment.people}
    assert len(ids) == (2 if fields["action"] == "pair" else 1)
    body = truth.moments[len(truth.moments) // 2].people[0].points
    assert len(body) > 20
    assert np.linalg.norm(truth.room - np.median(body, axis=0), axis=1).min() > 0.06


def test_someone_who_lies_there_from_the_first_scan_is_a_person_before_they_get_up():
    _, scans, _ = take(action="lie", seconds=90)
    counts = [len(moment.people) for moment in find_truth(lambda: scans[400:]).moments]
    assert set(counts[:300]) == {1} and counts[-1] == 0


@pytest.mark.parametrize("teacher", ["tilted", "depth"])
def test_a_sensor_with_no_transforms_is_levelled_by_the_floor_and_alike_in_every_take(teacher):
    truth = check(teacher=teacher, action="walk", seconds=4, transforms=False)
    empty = check(teacher=teacher, action="empty", seconds=1, transforms=False)
    real = take(teacher=teacher, action="empty", seconds=0.1)[2]
    np.testing.assert_allclose(truth.to_level[2, :3], real[2, :3], atol=0.005)
    np.testing.assert_allclose(truth.to_level, empty.to_level, atol=0.005)
    assert truth.tilt > 0.4 and np.ptp(truth.moments[0].people[0].points[:, 2]) > 1.2


def test_a_level_sensor_is_not_turned_and_one_that_hangs_upside_down_is():
    _, scans, _ = take(action="pair", seconds=20)
    assert np.array_equal(find_truth(lambda: scans).to_level, np.eye(4))
    hanging = [scan._replace(points=scan.points * np.float32([1, -1, -1])) for scan in scans]
    np.testing.assert_allclose(find_truth(lambda: hanging).to_level[2, :3], (0, 0, -1), atol=0.005)


@pytest.mark.parametrize(
    ("teacher", "action", "seconds"),
    [
        ("laser-legs", "walk", 10),
        ("laser-legs", "pair", 20),
        ("laser-waist", "visit", 20),
        ("robot-laser", "sit", 30),
        ("robot-lidar", "visit", 10),
    ],
)
def test_lasers_and_robots_find_people(teacher, action, seconds):
    check(0.5, teacher=teacher, action=action, seconds=seconds)  # a sitter's shins are 0.4 m from their middle


@pytest.mark.parametrize("teacher", ["robot-laser", "robot-lidar"])
def test_a_moving_sensor_with_no_transforms_is_refused(teacher):
    _, scans, _ = take(teacher=teacher, action="empty", seconds=5, transforms=False)
    with pytest.raises(InputError, match="sensor moves"):
        find_truth(lambda: scans)


def test_live_truth_agrees_once_the_person_has_walked():
    _, scans, _ = take(action="lie", seconds=90)
    live = LiveTruth()
    moments = [live.push(scan) for scan in scans]
    assert moments[0] is None
    assert [len(moments[number].people) for number in (50, 200, 450, 700, -1)] == [0, 1, 1, 1, 0]


def test_live_scans_go_on_while_the_room_is_surveyed_again(monkeypatch):
    _, scans, _ = take(action="walk", seconds=5)
    live, may_finish, finished = LiveTruth(), threading.Event(), threading.Event()
    for scan in scans[:39]:
        live.push(scan)

    def slow_survey(*arguments):
        may_finish.wait(60)
        finished.set()
        return Survey(*arguments)

    monkeypatch.setattr(live_truth, "Survey", slow_survey)
    moments = [live.push(scan) for scan in scans[39:44]]  # the second survey starts at 4 s
    assert not finished.is_set() and all(moments)
    may_finish.set()
    assert finished.wait(60)


def test_a_take_too_large_to_hold_is_read_again_to_the_same_truth(monkeypatch):
    _, scans, _ = take(action="walk", seconds=3)
    passes = []

    def places():
        truth = find_truth(lambda: passes.append(1) or scans)
        return [person.place.tolist() for moment in truth.moments for person in moment.people]

    held = places()
    monkeypatch.setattr(separation, "MOST_HELD_POINTS", 10_000)
    assert held and places() == held and len(passes) == 3


def test_real_scans_repeated_with_noise_show_nobody(shared):
    (recording,) = find_recordings([shared / "lidar"])
    real, rng = list(recording.scans()), np.random.default_rng(0)
    scans = []
    for number in range(60):
        points = real[rng.integers(2)].points
        points = points[rng.random(len(points)) > 0.03]
        scans.append(Scan(number * 10**8, np.float32(points + rng.normal(0, 0.015, points.shape))))
    truth = find_truth(lambda: scans)
    assert not any(moment.people for moment in truth.moments) and len(truth.room) > 5000


def test_someone_who_shows_behind_a_wall_is_not_in_the_room():
    _, scans, _ = take(teacher="spinning", action="visit", seconds=10)
    truth = find_truth(lambda: scans)
    moments, wall_y = list(truth.moments), np.quantile(truth.room[:, 1], 0.99)
    mirrored = []
    for scan, moment in zip(scans, moments, strict=True):
        images = [person.points * np.float32([1, -1, 1]) + np.float32([0, 2 * wall_y, 0]) for person in moment.people]
        mirrored.append(scan._replace(points=np.concatenate([scan.points, *images])))
    counts = [len(moment.people) for moment in find_truth(lambda: mirrored).moments]
    assert max(counts) == 1 and np.mean(np.equal(counts, [len(moment.people) for moment in moments])) > 0.98
