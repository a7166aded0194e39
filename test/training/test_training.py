import os
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

from csi2pc_model import InputError, load, read_csi
from csi2pc_model.model.folder import read_folder
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.simulation.answers import true_people
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate, write_simulated
from csi2pc_model.training.settings import choose_settings, read_settings_file
from csi2pc_model.training.train import train

STORED = Path(__file__).parents[1] / "stored"
RADIO = {"receivers": 3}
TEACHERS = {1: {"teacher": "positions"}, 2: {"teacher": "tilted", "transforms": False}}


@pytest.fixture(scope="module")
def two_rooms(tmp_path_factory):
    """One model of two rooms with three receivers. Positions teach the first, and a tilted LiDAR the second."""
    takes = [
        Scenario(room=room, subject=subject, take=take, **RADIO, **teacher)
        for room, teacher in TEACHERS.items()
        for subject in (1, 2)
        for take in (1, 2)
    ]
    folder = tmp_path_factory.mktemp("models") / "two rooms"
    train([simulate(take) for take in takes], folder, FastSettings(steps=500, batch_size=8))
    return load(folder)


@pytest.mark.parametrize("room", TEACHERS)
def test_each_room_is_drawn_in_its_teachers_own_frame(two_rooms, room):
    assert (two_rooms.card.sites, len(two_rooms.card.streams)) == (["R01", "R02"], 3)
    scenario = Scenario(room=room, subject=3, seconds=20, **RADIO, **TEACHERS[room])
    recording, stream = simulate(scenario), two_rooms.stream()
    packets = list(recording.packets())
    estimates = [stream.push(packets[start : start + 150]) for start in range(0, len(packets), 150)][6:]
    assert {(estimate.frame_id, estimate.withheld) for estimate in estimates} == {(recording.frame_id, "")}
    truth = np.array([true_people(scenario, estimate.stamp_ns)[0].place for estimate in estimates])
    error = np.median(np.linalg.norm(np.concatenate([estimate.people for estimate in estimates]) - truth, axis=1))
    assert error < 0.7 * np.median(np.linalg.norm(truth - np.median(truth, axis=0), axis=1))
    fixed = estimates[-1].points[estimates[-1].moving == 0]
    if room == 1:
        assert len(fixed) == 0
    else:
        assert np.median(KDTree(next(recording.scans()).points).query(fixed)[0]) < 0.05


def test_three_receivers_outlast_moved_furniture_and_a_restart(two_rooms):
    scenario, stream = Scenario(subject=3, seconds=20, **RADIO, **TEACHERS[1]), two_rooms.stream()
    later = scenario.model_copy(update={"moved_furniture": True, "moved_chair": True, "restart": 1, "drift": 3})
    packets = list(simulate(later).packets())
    estimates = [stream.push(packets[start : start + 150]) for start in range(0, len(packets), 150)][16:]
    assert not any(estimate.withheld for estimate in estimates)
    truth = np.array([true_people(later, estimate.stamp_ns)[0].place[:2] for estimate in estimates])
    errors = np.linalg.norm(np.array([estimate.people[0, :2] for estimate in estimates]) - truth, axis=1)
    assert np.median(errors) < 0.5 * np.median(np.linalg.norm(truth - np.median(truth, axis=0), axis=1))


@pytest.mark.parametrize("silent", [0, 2])
def test_a_receiver_that_falls_silent_is_named_at_once(two_rooms, silent):
    packets, stream = list(simulate(Scenario(subject=3, seconds=6, **RADIO)).packets()), two_rooms.stream()
    name, causes = two_rooms.card.streams[silent].receiver, []
    for start in range(0, len(packets), 30):
        heard = [p for p in packets[start : start + 30] if p.receiver != name or not 600 <= start < 1200]
        estimate = stream.push(heard)
        causes.append(estimate.withheld if estimate else None)
    assert set(causes[23:40]) == {f"receiver {name} is silent"}
    assert set(causes[:20]) == {""} == set(causes[-5:])


def test_a_take_with_nothing_to_spare_is_all_trained_on(tmp_path, caplog):
    card = train([simulate(Scenario(action="visit", seconds=8))], tmp_path / "model", FastSettings(steps=5))
    assert "there is no validation" in caplog.text
    assert card.lines()[-1] == "trained on 1 recording (simulated)"


@pytest.mark.parametrize("version", [1, 2])
def test_adapting_a_stored_fast_model_gives_a_new_one(csi2pc, tmp_path, version):
    write_simulated(tmp_path / "new", [Scenario(seconds=10, radio="esp32")])
    earlier = STORED / f"model_v{version}_fast"
    csi2pc("train", tmp_path / "new", "--from", earlier, "--out", tmp_path / "adapted", "--set", "steps=30")
    model = load(tmp_path / "adapted")
    assert (model.card.network.preset, model.card.trained_on[0].name) == ("fast", "bag_v1")
    assert len(model.estimate(list(read_csi(tmp_path / "new"))).tracks) == 1


def test_adapting_to_a_new_room(trained, csi2pc, tmp_path):
    write_simulated(tmp_path / "new", [Scenario(room=2, seconds=90)])
    printed = csi2pc(
        "train",
        tmp_path / "new",
        "--from",
        trained,
        "--out",
        tmp_path / "adapted",
        "--set",
        "steps=200",
        "--set",
        "batch_size=8",
    )
    before, after = (
        re.search(f"{when}: position (.*?) m.* (\\d+)% of", printed.stdout) for when in ("before", "after")
    )
    assert float(after[1]) < float(before[1])
    assert (before[2], after[2]) == ("100", "0")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_settings_file_as_editors_save_it(tmp_path, encoding):
    file = tmp_path / "settings.yaml"
    file.write_bytes("# mine\r\nwidth: 32\r\nlearning_rate: 1e-3\r\n".encode(encoding))
    settings = choose_settings(None, read_settings_file(file) | {"points": "600"})
    assert (settings.width, settings.learning_rate, settings.points) == (32, 0.001, 600)


def test_a_typo_is_named_before_any_data_is_read(csi2pc, tmp_path):
    (tmp_path / "settings.yaml").write_text("widht: 32")
    done = csi2pc("train", "absent", "--out", tmp_path / "model", "--settings", tmp_path / "settings.yaml", fails=True)
    assert re.search(r"settings.yaml: widht: .*did you mean width", done.stderr)


def test_a_typo_after_set_is_not_blamed_on_the_settings_file_alone(csi2pc, tmp_path):
    (file := tmp_path / "settings.yaml").write_text("width: 32")
    done = csi2pc("train", "absent", "--out", tmp_path / "model", "--settings", file, "--set", "stepz=3", fails=True)
    assert "settings.yaml or --set: stepz" in done.stderr


def test_adapting_keeps_the_network(trained):
    with pytest.raises(InputError, match="width cannot change"):
        choose_settings(None, {"width": 32}, read_folder(trained))


def test_an_output_that_exists_or_cannot_be_written_is_refused(trained, simulated, csi2pc):
    assert "already exists" in csi2pc("train", simulated, "--out", trained, fails=True).stderr
    assert "cannot be written" in csi2pc("train", simulated, "--out", f"{os.devnull}/model", fails=True).stderr
