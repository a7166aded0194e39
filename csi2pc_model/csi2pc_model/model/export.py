"""Writes a model folder's network as one ONNX file."""

from pathlib import Path

import onnx

from csi2pc_model.files import staged
from csi2pc_model.model.folder import read_folder
from csi2pc_model.runtime.graph import write_graph
from csi2pc_model.runtime.weights import load_network


def export_model(folder: Path, out: Path) -> None:
    """Standard operators in float32. The model's card goes with them, as the metadata `csi2pc`."""
    stored = read_folder(folder)
    with staged(out) as draft:
        network = load_network(stored.untrained_network, stored.weights)
        model = onnx.load(write_graph(network, stored.probe[0], draft), "protobuf")
        onnx.helper.set_model_props(model, {"csi2pc": stored.card.model_dump_json(exclude={"trained_on", "history"})})
        draft.write_bytes(model.SerializeToString())
