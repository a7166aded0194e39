"""What a trained model does with packets, and with a folder that is not whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import open3d
import pytest

from csi2pc_model import InputError, load, read_csi
from csi2pc_model.evaluation.metrics import position_m
from csi2pc_model.model.card import VERSION
from csi2pc_model.simulation.answers import true_people
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.truth.background import Background


@pytest.fixture(scope="module")
def model(trained):
    return load(trained)


def follow(model, **changes):
    """Two estimates a second for a person not trained on, and the true positions."""
    scenario = Scenario(subject=3, seconds=15, **changes)
    stream, packets, each = model.stream(), list(simulate(scenario).packets()), round(scenario.rate_hz / 2)
    estimates = [stream.push(packets[start : start + each]) for start in range(0, len(packets), each)][6:]
    return estimates, [np.array([p.place for p in true_people(scenario, e.stamp_ns)]) for e in estimates]


@pytest.mark.parametrize(
    "change", [{}, {"rate_hz": 70}, {"rate_hz": 1000}, {"restart": 1, "drift": 1, "moved_chair": True}], ids=str
)
def test_it_follows_a_new_person(model, change):
    estimates, truth = follow(model, **change)
    errors = [position_m(estimate.people, people) for estimate, people in zip(estimates, truth, strict=True)]
    best_fixed_place = np.median(np.concatenate(truth), axis=0, keepdims=True)
    assert np.median(errors) < 0.7 * np.median([position_m(best_fixed_place, people) for people in truth])
    assert all(estimate.familiar for estimate in estimates)
    assert all((estimate.moving > 0.5).sum() == 160 * len(estimate.people) for estimate in estimates)


def test_an_empty_room_gives_nobody(model):
    for estimate in follow(model, action="empty")[0]:
        assert len(estimate.people) == 0
        assert not estimate.moving.any()
        assert not Background(model.rooms[0]).moving(estimate.points).any()


def test_predict_takes_any_length_and_keeps_no_state(model, simulated):
    packets = list(read_csi(simulated / "R01/S03/walk1"))
    whole = model.predict(packets)
    assert model.predict(packets[:1]).shape == whole.shape == (1200, 3)
    assert np.isfinite(model.predict(packets[:1])).all()
    np.testing.assert_array_equal(model.predict(packets), whole)


def test_the_command_gives_the_same_clouds(model, trained, simulated, csi2pc, tmp_path):
    csi2pc("predict", trained, simulated / "R01/S03/walk1", "--out", tmp_path / "clouds")
    files = sorted((tmp_path / "clouds/walk1").glob("*.ply"))
    header = files[123].read_bytes().split(b"end_header")[0].decode()
    stamp_ns = int(header.split("stamp_ns ")[1].split()[0])
    packets = [packet for packet in read_csi(simulated / "R01/S03/walk1") if packet.stamp_ns <= stamp_ns]
    assert len(files) == 200
    assert "comment simulated" in header and "comment frame_id lidar\n" in header
    np.testing.assert_allclose(open3d.io.read_point_cloud(str(files[123])).points, model.predict(packets), atol=1e-4)
    assert "already exists" in csi2pc("predict", trained, simulated, "--out", tmp_path / "clouds", fails=True).stderr


def test_real_frames_give_finite_clouds_and_a_warning(trained, shared, csi2pc, tmp_path):
    assert "cannot be trusted" in csi2pc("predict", trained, shared / "mmfi-sample", "--out", tmp_path).stderr
    files = sorted((tmp_path / "E01/S01/A01").glob("*.ply"))
    assert [file.name for file in files] == [f"frame{number:03}.ply" for number in range(1, 121)]
    assert all(np.isfinite(open3d.io.read_point_cloud(str(file)).points).all() for file in files)


def test_useless_packets_are_refused(model):
    packets = list(simulate(Scenario(seconds=0.5)).packets())
    for fill in (0, np.nan):
        with pytest.raises(InputError, match="only zeros or NaN"):
            model.predict([packet._replace(values=np.full_like(packet.values, fill)) for packet in packets])
    with pytest.raises(InputError, match=r"needs 3 x 1 antennas x 114 tones.*heard 1 x 1 antennas x 52"):
        model.predict(list(simulate(Scenario(seconds=0.5, radio="esp32")).packets()))


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors", "sites.safetensors"])
def test_a_cut_file_is_named(trained, tmp_path, name):
    file = shutil.copytree(trained, tmp_path / "model") / name
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{name}: is cut"):
        load(file.parent)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: card.update(version=VERSION + 1), f"format version {VERSION + 1}.*upgrade"),
        (lambda card: card["network"].update(width=10**6), "width"),
        (lambda card: card["network"].update(width=32), "does not match the settings"),
        (lambda card: card["network"].update(body_points=50), "does not hold the weights"),
        (lambda card: card["network"].update(people=0), "model.json: is damaged"),
        (lambda card: card.update(sites=["a", "b"]), "does not match"),
        (lambda card: card["network"].update(rate_hz=50), "does not match the settings"),
        (lambda card: card["streams"][0].__setitem__(2, 2), "does not match"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(trained, tmp_path, change, message):
    file = shutil.copytree(trained, tmp_path / "model") / "model.json"
    card = json.loads(file.read_text())
    change(card)
    file.write_text(json.dumps(card))
    with pytest.raises(InputError, match=message):
        load(file.parent)


def test_a_model_loads_where_the_cache_cannot_be_written(monkeypatch, tmp_path):
    (tmp_path / "cache").write_text("a file, so that no folder can be made under it")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    stored = Path(__file__).parents[1] / "stored"
    assert load(stored / "model_v3_fast").predict(list(read_csi(stored / "bag_v1"))).shape == (64, 3)
