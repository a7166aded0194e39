"""Eight-bit graphs. Only each layer's departure from its usual input is rounded.

Most of what a layer sees is the same for every frame: the point queries, the positions, the room. Rounding all of it
moves points by centimetres, so that part is multiplied ahead of time, in float32.
"""

import copy
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.quant_utils import add_pre_process_metadata
from torch import Tensor, nn

from csi2pc_model.runtime.runner import Arrays, as_batch


class Centred(nn.Module):
    """A linear layer as W (x - usual) + (W usual + b)."""

    def __init__(self, linear: nn.Linear, usual: Tensor) -> None:
        super().__init__()
        self.matrix = nn.Buffer(linear.weight.T.contiguous())  # only stored tensors are quantised
        self.usual, self.usual_output = nn.Buffer(usual), nn.Buffer(linear(usual))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.usual) @ self.matrix + self.usual_output


def centred(network: nn.Module, samples: Sequence[Arrays]) -> nn.Module:
    """A copy that computes the same, with each linear layer centred on its mean input over `samples`."""
    network = copy.deepcopy(network)
    linears = {name: module for name, module in network.named_modules() if isinstance(module, nn.Linear)}
    sums: dict[nn.Module, Tensor] = defaultdict(lambda: torch.zeros(()))

    def add_input(linear: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        sums[linear] = sums[linear] + arguments[0]

    for linear in linears.values():
        linear.register_forward_pre_hook(add_input)
    for sample in samples:
        network(*map(torch.tensor, as_batch(sample)))
    for name, linear in linears.items():
        network.set_submodule(name, Centred(linear, sums[linear] / len(samples)))
    return network.eval()


def quantised(graph: Path, attention: bool) -> Path:
    """A graph beside this one, with the linear layers in eight bits and, with `attention`, its products too."""
    mark = onnx.ModelProto()
    add_pre_process_metadata(mark)  # the graph needs none, but the quantiser warns without this
    out = graph.with_suffix(".attention.onnx" if attention else ".int8.onnx")
    shutil.copy(graph, out)
    with out.open("ab") as file:
        file.write(mark.SerializeToString())  # protobuf merges messages that are joined
    # Without VNNI, x86 adds pairs of products in 16 bits, which overflows unless the weights keep to 7.
    features = torch.cpu.get_capabilities()
    overflows = features["architecture"] == "x86_64" and not (features["avx512_vnni"] or features["avx_vnni"])
    options = {"MatMulConstBOnly": not attention}
    quantize_dynamic(out, out, ["MatMul"], per_channel=True, reduce_range=overflows, extra_options=options)
    return out
