"""People who come in, sit, lie down, carry a chair and leave."""

from itertools import groupby, islice

import numpy as np
import pytest
from scipy.spatial import KDTree

from csi2pc_model.errors import InputError
from csi2pc_model.simulation.answers import true_people
from csi2pc_model.simulation.receiver import Receiver
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.scene import Movers, make_scene
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.simulation.timing import stamps


def states(scenario, step_s=0.2):
    """The times of a take, and at each "nobody", "doorway" or the person's posture."""
    times, names = np.arange(0, scenario.seconds, step_s), []
    for stamp_ns in stamps(times):
        people = true_people(scenario, stamp_ns)
        if not people:
            names.append("nobody")
        else:
            names.append("doorway" if people[0].in_doorway else people[0].posture)
    return times, np.array(names)


def bottom_and_top(parts):
    reach = np.linalg.norm(parts.axes[:, :, 2], axis=-1)
    return (parts.centres[..., 2] - reach).min(axis=1), (parts.centres[..., 2] + reach).max(axis=1)


@pytest.mark.parametrize(
    ("action", "on_sofa", "expected"),
    [
        ("stand", False, "upright"),
        ("carry", False, "upright"),
        ("sit", False, "upright sitting upright"),
        ("lie", False, "upright lying upright"),
        ("lie", True, "upright lying upright"),
        ("rest", False, "upright sitting upright lying upright"),
        ("rest", True, "upright sitting lying upright"),
    ],
)
def test_people_come_in_do_their_action_smoothly_and_leave(action, on_sofa, expected):
    scenario = Scenario(action=action, on_sofa=on_sofa, seconds=50)
    _, names = states(scenario)
    held = [name for name, _ in groupby(names[names != "changing"])]
    assert held == ["nobody", "doorway", *expected.split(), "doorway", "nobody"]

    parts = make_scene(scenario).people[0].parts(np.arange(0, 50, 0.02))
    assert np.linalg.norm(np.diff(parts.centres, axis=0), axis=-1).max() / 0.02 < 5
    assert bottom_and_top(parts)[0].min() > -0.05


@pytest.mark.parametrize("height_m", [1.2, 1.9])
@pytest.mark.parametrize("on_sofa", [False, True])
def test_bodies_rest_on_the_seat_or_the_floor(height_m, on_sofa):
    scenario = Scenario(action="rest", on_sofa=on_sofa, height_m=height_m, seconds=50)
    scene, (times, names) = make_scene(scenario), states(scenario)
    seat, person = scene.room.seats["sofa" if on_sofa else "chair"], scene.people[0]
    assert bottom_and_top(person.parts(np.zeros(1)))[1] == pytest.approx(height_m, rel=0.03)

    seated = person.parts(times[names == "sitting"])
    assert np.abs(seated.centres[:, 0, :2] - seat.place).max() < 0.03
    # Sitting height is a little over half of standing height.
    assert (bottom_and_top(seated)[1] - seat.height_m) / height_m == pytest.approx(0.52, abs=0.04)

    support_m = seat.height_m if on_sofa else 0
    bottom, top = bottom_and_top(person.parts(times[names == "lying"]))
    assert bottom == pytest.approx(support_m, abs=0.04)
    assert top.max() - support_m < 0.33 * height_m


def test_a_long_take_is_mostly_one_stay_in_which_the_body_still_breathes():
    scenario = Scenario(action="lie", seconds=900)
    _, names = states(scenario, step_s=5)
    assert np.mean(names == "lying") > 0.9
    parts = make_scene(scenario).people[0].parts(np.arange(400, 410, 0.1))
    assert 0.002 < np.ptp(bottom_and_top(parts)[1]) + np.ptp(parts.centres, axis=0).max() < 0.02


def test_the_channel_changes_faster_while_someone_lies_down_than_while_they_lie():
    scenario = Scenario(action="lie")
    scene, (times, names) = make_scene(scenario), states(scenario)
    channel = Receiver(scenario, scene.room, 0).channel

    def change(times):
        now, soon = (channel.response(scene.movers(times + delay), len(times)) for delay in (0, 0.01))
        return np.median(np.abs(soon - now))

    assert change(times[names == "changing"]) > 10 * change(times[names == "lying"]) > 0


def test_a_carried_chair_stays_where_it_was_put_for_both_sensors():
    scenario = Scenario(action="carry", teacher="spinning")
    scene, scans = make_scene(scenario), list(simulate(scenario).scans())
    old = np.append(scene.room.seats["chair"].place, (0, 1))
    new = scene.movers(np.array([29.0])).chair[0] @ old
    assert np.linalg.norm(new - old) > 0.8 and new[2] == pytest.approx(0)

    def returns_at(place, scan):
        points = scan.points + simulate(scenario).transforms[0].translation
        return np.sum((np.abs(points - (*place[:2], 0.65)) < (0.24, 0.24, 0.3)).all(axis=1))

    assert returns_at(old, scans[0]) > 10 and returns_at(new, scans[-1]) > 10
    assert returns_at(old, scans[-1]) == returns_at(new, scans[0]) == 0

    channel = Receiver(scenario, scene.room, 0).channel
    (untouched,) = channel.response(Movers([]), 1)
    before, after = channel.response(scene.movers(np.array([0.0, 29.0])), 2)
    assert np.abs(before - untouched).max() < 1e-5 < 1e-3 < np.abs(after - untouched).max()


@pytest.mark.parametrize("open_door", [False, True])
def test_people_are_seen_in_the_hall_only_through_an_open_door(open_door):
    scenario = Scenario(action="stand", open_door=open_door, seconds=20)
    room, scans = make_scene(scenario).room, list(islice(simulate(scenario).scans(), 80))
    empty = KDTree(next(simulate(Scenario(action="empty", open_door=open_door)).scans()).points)
    on_people = [scan.points[empty.query(scan.points)[0] > 0.1] + room.lidar for scan in scans]
    assert not len(np.concatenate(on_people[:10]))
    beyond_wall = np.abs(np.concatenate(on_people)[:, 1] - room.size[1] / 2) - room.size[1] / 2
    assert (beyond_wall.max() > 0.3) == open_door


@pytest.mark.parametrize(
    ("changes", "cause"), [({"seconds": 10}, "needs at least"), ({"room": 4, "on_sofa": True}, "has no sofa")]
)
def test_an_action_that_cannot_be_done_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        next(simulate(Scenario(action="sit", **changes)).packets())
