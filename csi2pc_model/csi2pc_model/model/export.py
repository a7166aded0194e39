"""Writes a model folder's network as one ONNX file."""

import json
from pathlib import Path

import onnx

from csi2pc_model.errors import InputError
from csi2pc_model.files import staged
from csi2pc_model.model.folder import read_folder
from csi2pc_model.runtime.graph import write_graph
from csi2pc_model.runtime.weights import load_network


def export_model(folder: Path, out: Path) -> None:
    """Standard operators in float32. The model's card goes with them, as the metadata `csi2pc`."""
    stored = read_folder(folder)
    if not stored.probe:
        raise InputError(folder, f"has no network to export: the preset {stored.card.network.preset} learns nothing")
    with staged(out) as draft:
        network = load_network(stored.untrained_network, stored.weights)
        write_graph(network, stored.probe[0], draft, stored.preset.input_names, stored.preset.output_names)
        about = stored.card.model_dump(mode="json", exclude={"trained_on", "history"})
        about["to_level"] = [site.to_level.tolist() for site in stored.sites]
        model = onnx.load(draft, "protobuf")
        onnx.helper.set_model_props(model, {"csi2pc": json.dumps(about)})
        draft.write_bytes(model.SerializeToString())
