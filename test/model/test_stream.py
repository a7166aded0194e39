"""What a model remembers, and when it is silent. The model is trained briefly, on visits too."""

import csv

import numpy as np
import pytest

from csi2pc_model import load, read_csi
from csi2pc_model.model.stream import UNFAMILIAR
from csi2pc_model.simulation.answers import true_people
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate

S = 10**9


@pytest.fixture(scope="module")
def model(trained):
    return load(trained)


@pytest.fixture(scope="module")
def walk():
    return list(simulate(Scenario(subject=3, seconds=10)).packets())


def run(model, packets, each=10):
    stream = model.stream()
    estimates = [stream.push(packets[start : start + each]) for start in range(0, len(packets), each)]
    return [estimate for estimate in estimates if estimate]


def shifted(packets, by_ns):
    return [packet._replace(stamp_ns=packet.stamp_ns + by_ns) for packet in packets]


@pytest.mark.parametrize("each", [1, 7, 250])
def test_it_does_not_matter_how_packets_are_pushed(model, walk, each):
    last, whole = run(model, walk, each)[-1], model.estimate(walk)
    np.testing.assert_allclose(last.points, whole.points, atol=1e-5)
    assert [track.id for track in last.tracks] == [track.id for track in whole.tracks] == [1]


def test_nothing_new_gives_nothing(model, walk):
    stream = model.stream()
    assert stream.push([]) is None
    assert stream.push(walk[:100]).stamp_ns == walk[99].stamp_ns
    assert stream.push([walk[98]]) is None


@pytest.mark.parametrize("jump_s", [-3600, 3600])
def test_a_jump_in_time_starts_afresh(model, walk, jump_s):
    empty = shifted(list(simulate(Scenario(action="empty", seconds=1)).packets()), jump_s * S)
    assert len(model.estimate(walk).tracks) == 1
    assert model.estimate(walk + empty).tracks == run(model, walk + empty)[-1].tracks == []


def test_a_loop_of_a_recording_gives_what_its_first_playing_does(model, walk):
    np.testing.assert_allclose(run(model, walk + walk, each=1)[-1].points, model.predict(walk), atol=1e-5)


def test_someone_who_stays_is_kept_and_someone_who_leaves_is_gone(model):
    scenario = Scenario(subject=3, action="stand", seconds=100)
    estimates = run(model, list(simulate(scenario).packets()))
    there = np.array([bool(true_people(scenario, estimate.stamp_ns)) for estimate in estimates])
    first, last = np.flatnonzero(there)[[0, -1]]
    assert last - first > 700
    assert {tuple(track.id for track in estimate.tracks) for estimate in estimates[first + 30 : last - 30]} == {(1,)}
    assert not any(estimate.tracks for estimate in estimates[: first - 20] + estimates[last + 30 :])
    assert all(estimate.familiar for estimate in estimates)


def test_a_track_has_the_walkers_velocity(model, walk):
    scenario, estimates = Scenario(subject=3, seconds=10), run(model, walk)[20:]
    places = np.array([true_people(scenario, estimate.stamp_ns)[0].place[:2] for estimate in estimates])
    true, said = np.gradient(places, 0.1, axis=0), np.array([e.tracks[0].velocity[:2] for e in estimates])
    assert np.linalg.norm(said - true, axis=1).mean() < 0.7 * np.linalg.norm(true, axis=1).mean()


@pytest.mark.parametrize("change", [{"room": 2}, {"moved_router": True}], ids=str)
def test_a_changed_room_is_withheld_and_stays_empty(model, change):
    for action in ("walk", "empty"):
        estimates = run(model, list(simulate(Scenario(subject=3, seconds=5, action=action, **change)).packets()))
        assert {estimate.withheld for estimate in estimates} == {UNFAMILIAR}
    assert not any(estimate.tracks for estimate in estimates)


def test_another_channel_and_a_low_rate_are_withheld_with_their_causes(model, walk):
    elsewhere = [packet._replace(centre_hz=packet.centre_hz + 40e6) for packet in walk]
    assert "and the model was trained on" in model.estimate(elsewhere).withheld
    assert "gives 20 packets a second, and the model needs 40" in model.estimate(walk[::5]).withheld
    assert all(estimate.withheld for estimate in run(model, walk[::50], each=1)[1:])


def test_predict_writes_the_tracks_as_a_table(model, trained, simulated, csi2pc, tmp_path):
    csi2pc("predict", trained, simulated / "R01/S03/visit1", "--out", tmp_path / "out")
    with (tmp_path / "out/visit1/people.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 200 and rows[0]["id"] == rows[0]["withheld"] == ""
    packets = [p for p in read_csi(simulated / "R01/S03/visit1") if p.stamp_ns <= int(rows[100]["stamp_ns"])]
    [track] = model.estimate(packets).tracks
    numbers = [float(rows[100][name]) for name in ("x", "y", "vx", "cov_xx", "cov_xy", "confidence")]
    wanted = [*track.place[:2], track.velocity[0], *track.covariance[0, :2], track.confidence]
    assert numbers == pytest.approx(wanted, abs=1e-3)
    assert (rows[100]["id"], rows[100]["posture"]) == (str(track.id), "upright")
