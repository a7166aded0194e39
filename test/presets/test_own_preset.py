"""The example of docs/presets.md, which comes from outside the package by an entry point."""

import json

import numpy as np
import onnxruntime
import pytest

from csi2pc_model import InputError, load, read_csi
from csi2pc_model.model.folder import read_folder
from csi2pc_model.training.settings import choose_settings


def test_it_learns_and_is_evaluated(example_installed, example_model, simulated, csi2pc):
    card = load(example_model).card
    assert (card.network.preset, card.network.width) == ("amplitudes", 16)
    summary = json.loads(csi2pc("evaluate", example_model, simulated / "R01/S03/walk1", "--every=10", "--json").stdout)
    assert summary["overall"]["figures"]["chamfer_m"]["model"]["mean"] < card.history[0]["validation"] / 2


def test_its_export_gives_what_predict_does(example_installed, example_model, simulated, csi2pc, tmp_path):
    csi2pc("export", example_model, "--out", tmp_path / "model.onnx")
    model, packets = load(example_model), list(read_csi(simulated / "R01/S03/walk1"))[:300]
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (points,) = session.run(["points"], model.network_inputs(packets))
    assert points.shape == (1, 300, 3)
    np.testing.assert_allclose(points[0], model.predict(packets), atol=1e-5)
    assert not np.allclose(points[0], model.predict(packets[:150]), atol=1e-5)


def test_its_settings_are_checked_as_any_presets(example_installed, example_model):
    with pytest.raises(InputError, match="widht: no such setting; did you mean width"):
        choose_settings("amplitudes", {"widht": 3})
    assert choose_settings(None, {}, read_folder(example_model)).epochs == 2
    with pytest.raises(InputError, match="width cannot change"):
        choose_settings(None, {"width": 8}, read_folder(example_model))


def test_without_the_package_its_models_name_what_is_missing(example_model):
    with pytest.raises(InputError, match=r"model\.json: needs the preset amplitudes, which is not installed; .*paper"):
        load(example_model)


@pytest.mark.parametrize("name", ["registry", "common.chamfer", "os"])
def test_a_name_imports_nothing_but_a_preset(name):
    with pytest.raises(InputError, match="is not installed"):
        choose_settings(name, {})
