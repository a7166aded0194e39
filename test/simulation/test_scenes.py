"""Rooms, people and what the sensors report of them."""

import pickle
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from csi2pc_model.simulation.motion import make_people
from csi2pc_model.simulation.room import make_room
from csi2pc_model.simulation.scenario import ACTIONS, Scenario, default_scenarios
from csi2pc_model.simulation.simulate import simulate


def csi(**changes):
    return np.array([packet.values[:, 0] for packet in simulate(Scenario(**{"seconds": 1, **changes})).packets()])


def returns_from_people(**changes):
    """How many points of each scan lie off the empty room."""
    empty = KDTree(next(simulate(Scenario(action="empty")).scans()).points)
    return np.array([(empty.query(scan.points)[0] > 0.1).sum() for scan in simulate(Scenario(**changes)).scans()])


def unit(values):
    return values / np.abs(values)


@settings(max_examples=20)
@given(
    st.builds(
        Scenario,
        room=st.integers(1, 10**6),
        subject=st.integers(1, 10**6),
        action=st.sampled_from([*ACTIONS, "empty"]),
        seconds=st.sampled_from([0.1, 0.5, 1.2]),
        radio=st.sampled_from(["atheros", "esp32"]),
        receivers=st.integers(1, 4),
        rate_hz=st.sampled_from([10, 100]),
        moved_chair=st.booleans(),
        moved_router=st.booleans(),
    )
)
def test_any_scenario_gives_whole_ordered_marked_data(scenario):
    recording = simulate(scenario)
    packets, scans = list(recording.packets()), list(recording.scans())
    assert len(packets) == round(scenario.seconds * scenario.rate_hz) * scenario.receivers
    assert len(scans) == round(scenario.seconds * 10)
    assert recording.simulated and all(packet.simulated for packet in packets)
    assert (np.diff([packet.stamp_ns for packet in packets]) >= 0).all()
    assert {packet.receiver for packet in packets} < {transform.child for transform in recording.transforms}
    for packet in packets:
        assert packet.values.shape == {"atheros": (3, 1, 114), "esp32": (1, 1, 52)}[scenario.radio]
        assert packet.values.dtype == np.complex64 and np.isfinite(packet.values).all() and packet.values.any()
    for scan in scans:
        assert 1300 < len(scan.points) <= 2500
        assert scan.points.dtype == np.float32 and np.isfinite(scan.points).all()


def test_every_pass_gives_the_same_data_and_a_seed_changes_it():
    recording = simulate(Scenario(seconds=1))
    copy = pickle.loads(pickle.dumps(recording))
    assert all(np.array_equal(a.values, b.values) for a, b in zip(recording.packets(), copy.packets(), strict=True))
    assert all(np.array_equal(a.points, b.points) for a, b in zip(recording.scans(), copy.scans(), strict=True))
    assert not np.array_equal(csi(), csi(seed=1))


def test_a_long_take_starts_as_a_short_one_does():
    start = islice(simulate(Scenario(seconds=4 * 3600)).packets(), 100)
    np.testing.assert_allclose([packet.values[:, 0] for packet in start], csi(), atol=1.5)


def test_takes_have_names_of_their_own():
    scenarios = default_scenarios([1, 5], rooms=[1, 2]) + default_scenarios([5], restart=1)
    names = {scenario.name for scenario in scenarios}
    assert len(names) == len(scenarios) and {"R01/S05/walk3", "R01/S05/walk1-restart"} < names


@given(st.integers(1, 10**6), st.booleans())
def test_furniture_is_in_the_room_and_clear_of_people_and_radios(number, moved):
    room = make_room(number, moved, moved)
    assert len(room.furniture) >= 4
    for low, high in np.concatenate(room.furniture):
        assert (low >= 0).all() and (high <= room.size).all()
        assert (high[:2] < room.free[0] - 0.3).any() or (low[:2] > room.free[1] + 0.3).any()
        assert all((radio < low).any() or (radio > high).any() for radio in [room.transmitter, *room.receivers])


@pytest.mark.parametrize("action", ["walk", "exercise", "visit"])
def test_people_move_smoothly_with_their_feet_on_the_floor(action):
    (person,) = make_people(Scenario(action=action), make_room(1))
    centres, axes = person.parts(np.arange(0, 30, 0.01))
    heights = np.linalg.norm(axes[:, :, 2], axis=-1)
    assert np.abs((centres[..., 2] - heights).min(axis=1)).max() < 0.04
    assert (centres[0, :, 2] + heights[0]).max() == pytest.approx(person.build.height_m, rel=0.03)
    assert 0.5 < np.linalg.norm(np.diff(centres, axis=0), axis=-1).max() / 0.01 < 5


@pytest.mark.parametrize("subject", range(1, 7))
def test_two_people_keep_apart(subject):
    first, second = make_people(Scenario(room=subject, subject=subject, action="pair"), make_room(subject))
    assert first.build != second.build
    assert np.hypot(first.route.x - second.route.x, first.route.y - second.route.y).min() > 0.5


def test_a_person_gets_a_few_hundred_returns():
    walking = returns_from_people(seconds=15)
    assert walking.min() > 60 and 150 < np.median(walking) <= 600


def test_a_visitor_comes_stands_still_and_leaves_for_both_sensors():
    seen = returns_from_people(action="visit", seconds=30)
    assert not seen[:55].any() and not seen[-55:].any() and seen[120:180].min() > 60
    (person,) = make_people(Scenario(action="visit"), make_room(1))
    assert np.ptp(person.parts(np.arange(12, 18, 0.1)).centres, axis=0).max() < 0.01

    def spectrum(packets):
        return np.mean(np.abs(packets) / np.abs(packets).mean(axis=-1, keepdims=True), axis=0)

    visit, empty = csi(action="visit", seconds=30), spectrum(csi(action="empty", seconds=5))
    before, during, after = (np.std(spectrum(visit[start : start + 500]) - empty) for start in (0, 1250, 2500))
    assert during > 4 * max(before, after)


@given(st.integers(1, 10**6), st.integers(1, 10**6))
def test_any_visit_of_twenty_seconds_starts_and_ends_empty(number, subject):
    room = make_room(number)
    (person,) = make_people(Scenario(room=number, subject=subject, action="visit", seconds=20), room)
    across = person.parts(np.array([0, 4, 10, 16, 20])).centres[..., 1]
    assert ((across > 0) & (across < room.size[1])).any(axis=1).tolist() == [False, False, True, False, False]


def test_the_receiver_has_the_faults_measured_on_mmfi():
    values = csi(action="empty", seconds=10)
    assert np.array_equal(values, np.rint(values))

    gain_db = 10 * np.log10((np.abs(values) ** 2).mean(axis=-1))
    assert ((gain_db.std(axis=0) > 2) & (gain_db.std(axis=0) < 3)).all()
    assert abs(np.corrcoef(gain_db.T)[0, 1]) < 0.15

    assert abs(unit(values[:, 0, 0]).mean()) < 0.1  # phase is random from packet to packet
    assert np.median(np.abs(unit(values[:, 0] * values[:, 1].conj()).mean(axis=0))) > 0.99  # but not between antennas
    turns = values[..., 1:] * values[..., :-1].conj()
    assert np.ptp(np.angle(turns[..., :56].sum(axis=(1, 2)))) == pytest.approx(0.08, abs=0.01)
    assert np.angle(turns[..., 56].sum()) == pytest.approx(np.pi / 2, abs=0.2)

    amplitude = np.abs(values) / 10 ** (gain_db[..., None] / 20)
    assert 10 * np.log10(2 * amplitude.var(axis=0).mean()) == pytest.approx(-29, abs=1.5)


def test_a_later_day_changes_the_channel_as_its_causes_would():
    def measured(**day):
        """Each antenna's spectrum, and its phase against the first antenna: what the receiver's faults leave."""
        values = csi(action="empty", seconds=10, **day)
        spectrum = np.abs(values).mean(axis=0)
        return spectrum / spectrum.mean(axis=1, keepdims=True), (values * values[:, :1].conj()).sum(axis=(0, 2))

    def change(**day):
        spectrum, phases = measured(**day)
        return np.std(spectrum - today[0]), np.abs(np.angle(phases / today[1])).max()

    today = measured()
    noise, phase = change(seed=1)
    assert phase < 0.01
    spectrum, phase = change(restart=1)
    assert spectrum < 1.5 * noise and phase > 0.5
    assert 3 * noise < change(drift=1)[0] < 0.1
    assert 3 * noise < change(moved_chair=True)[0] < change(moved_router=True)[0]


def test_a_moved_chair_moves_only_a_few_returns():
    assert 5 < returns_from_people(action="empty", seconds=0.1, moved_chair=True)[0] < 100
