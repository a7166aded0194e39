"""Turns a network into an ONNX graph."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from csi2pc_model.runtime.runner import Arrays, as_batch

OPSET = 18


def write_graph(
    network: nn.Module, example: Arrays, out: Path, input_names: Sequence[str] = (), output_names: Sequence[str] = ()
) -> Path:
    """A graph for a batch of one sample, with inputs like `example`."""
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes a fifth of the time, which every first load would wait for.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Constant folding")  # of padding, which ONNX Runtime folds
        warnings.filterwarnings("ignore", "Exporting a model to ONNX with a batch_size other than 1")  # ours is 1
        warnings.simplefilter("ignore", torch.jit.TracerWarning)  # shapes are fixed, so they may become constants
        torch.onnx.export(
            network,
            tuple(map(torch.tensor, as_batch(example))),
            str(out),
            input_names=list(input_names),
            output_names=list(output_names),
            opset_version=OPSET,
            dynamo=False,
        )
    return out
