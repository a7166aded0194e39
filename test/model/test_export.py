import json

import numpy as np
import onnx
import onnxruntime
import pytest

from csi2pc_model import InputError, load
from csi2pc_model.model.export import export_model
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.train import train_on


def assert_gives_what_predict_does(file, folder, radio):
    onnx.checker.check_model(file)
    graph, model = onnx.load(file), load(folder, "float32")
    assert {node.domain for node in graph.graph.node} == {""}
    assert json.loads(graph.metadata_props[0].value)["frame_id"] == model.card.frame_id
    session, packets = (
        onnxruntime.InferenceSession(file),
        list(simulate(Scenario(subject=8, seconds=4, radio=radio)).packets()),
    )
    for end in (200, 300, 400):
        [[points]] = session.run(["points"], model.network_inputs(packets[:end]))
        estimate = model.estimate(packets[:end])
        if points.shape[1] == 3:
            np.testing.assert_allclose(points, estimate.points, atol=1e-5)
            continue
        # `fast` draws only people, as they were at its last token, 20 ms before these packets end.
        [track] = estimate.tracks
        drawn = estimate.points[estimate.moving > 0.5]
        np.testing.assert_allclose(points[points[:, 3] > 0.5, :3] + 0.02 * track.velocity, drawn, atol=1e-3)


def test_an_exported_fast_model_gives_what_predict_does(csi2pc, trained, tmp_path):
    assert csi2pc("export", trained, "--out", tmp_path / "model.onnx").stderr == ""
    assert_gives_what_predict_does(tmp_path / "model.onnx", trained, "atheros")
    with pytest.raises(InputError, match="already exists"):
        export_model(trained, tmp_path / "model.onnx")


def test_an_exported_paper_model_gives_what_predict_does(tiny, data, tmp_path):
    train_on(data, tmp_path / "model", tiny.model_copy(update={"batch_size": 1}), minutes=1e-6)
    export_model(tmp_path / "model", tmp_path / "model.onnx")
    assert_gives_what_predict_does(tmp_path / "model.onnx", tmp_path / "model", "esp32")
