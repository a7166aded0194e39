"""Turns a network into an ONNX graph."""

import warnings
from pathlib import Path

import torch
from torch import nn

from csi2pc_model.runtime.runner import INPUT, OUTPUT, Array

OPSET = 18


def write_graph(network: nn.Module, example: Array, out: Path) -> Path:
    """A graph for a batch of one input like `example`."""
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes a fifth of the time, which every first load would wait for.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Constant folding")  # of padding, which ONNX Runtime folds
        warnings.simplefilter("ignore", torch.jit.TracerWarning)  # shapes are fixed, so they may become constants
        torch.onnx.export(
            network,
            (torch.tensor(example)[None],),
            str(out),
            input_names=[INPUT],
            output_names=[OUTPUT],
            opset_version=OPSET,
            dynamo=False,
        )
    return out
