import os
import re
from dataclasses import replace

import numpy as np
import pytest
import torch

from csi2pc_model import InputError, load
from csi2pc_model.evaluation.metrics import position_m
from csi2pc_model.model.folder import read_folder
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.presets.fast.task import match
from csi2pc_model.simulation.scenario import Scenario, default_scenarios
from csi2pc_model.simulation.simulate import simulate, write_simulated
from csi2pc_model.training.settings import choose_settings, read_settings_file
from csi2pc_model.training.train import train
from csi2pc_model.truth.background import Background, find_people


def test_people_are_matched_in_whatever_order_they_come():
    places = torch.tensor([[9.0, 1, 1], [-9, 0, 0], [9, 3, 0]])
    loss, order = match(places, torch.tensor([1.0, 1, 0]), torch.tensor([[3.0, 0], [1, 1], [0, 0]]))
    assert order.tolist() == [1, 2, 0]
    assert loss < 1e-3


def test_two_rooms_and_several_receivers_in_one_model(tmp_path):
    radio = {"radio": "esp32", "receivers": 3}
    takes = default_scenarios((1, 2), rooms=(1, 2), actions=("walk", "walk"), **radio)
    recordings = [replace(simulate(take), frame_id=f"lidar{take.room}") for take in takes]
    card = train(recordings, tmp_path / "model", FastSettings(steps=600))
    assert (card.sites, len(card.streams), card.simulated) == (["R01", "R02"], 3, True)
    model = load(tmp_path / "model")
    for number, surfaces in enumerate(model.rooms, 1):
        recording, room = simulate(Scenario(room=number, subject=3, seconds=20, **radio)), Background(surfaces)
        packets, scans = list(recording.packets()), list(recording.scans())[30::5]
        estimates = [model.estimate([p for p in packets if p.stamp_ns <= scan.stamp_ns]) for scan in scans]
        truth = [find_people(scan.points[room.moving(scan.points)]) for scan in scans]
        assert not any(room.moving(estimate.points[estimate.moving == 0]).any() for estimate in estimates)
        assert {estimate.frame_id for estimate in estimates} == {f"lidar{number}"}
        error = np.median([position_m(estimate.people, true) for estimate, true in zip(estimates, truth, strict=True)])
        best_fixed_place = np.median(np.concatenate(truth), axis=0, keepdims=True)
        assert error < 0.7 * np.median([position_m(best_fixed_place, true) for true in truth])


def test_a_take_that_ends_with_nobody_there_keeps_the_last_weights(tmp_path, caplog):
    card = train([simulate(Scenario(action="visit", seconds=20))], tmp_path / "model", FastSettings(steps=20))
    assert "Hardly anyone is in the held-out scans" in caplog.text
    assert card.lines()[-1] == "trained on 1 recording, with the end of each held out (simulated)"


def test_adapting_to_a_new_room(trained, csi2pc, tmp_path):
    write_simulated(tmp_path / "new", [Scenario(room=2, seconds=90)])
    printed = csi2pc("train", tmp_path / "new", "--from", trained, "--out", tmp_path / "adapted", "--set", "steps=200")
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


def test_adapting_keeps_the_network(trained):
    with pytest.raises(InputError, match="width cannot change"):
        choose_settings(None, {"width": 32}, read_folder(trained))


def test_an_output_that_exists_or_cannot_be_written_is_refused(trained, simulated, csi2pc):
    assert "already exists" in csi2pc("train", simulated, "--out", trained, fails=True).stderr
    assert "cannot be written" in csi2pc("train", simulated, "--out", f"{os.devnull}/model", fails=True).stderr
