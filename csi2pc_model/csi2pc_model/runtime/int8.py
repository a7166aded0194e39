"""Eight-bit graphs. Only each layer's departure from its usual input is rounded.

Most of what a layer sees is the same for every frame: the point queries, the positions, the room. Rounding all of it
moves points by centimetres, so that part is multiplied ahead of time, in float32.

The more a network has learned to follow its input, the further the rest of the rounding moves its points. A few
layers cause most of that, and they can be left in float32.
"""

import copy
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.quant_utils import add_pre_process_metadata
from torch import Tensor, nn

from csi2pc_model.runtime.runner import Arrays, as_batch

INPUT_STEPS = 255


def _largest_weight() -> int:
    """Without VNNI, x86 adds pairs of products in 16 bits, which overflows unless the weights keep to 7."""
    features = torch.cpu.get_capabilities()
    overflows = features["architecture"] == "x86_64" and not (features["avx512_vnni"] or features["avx_vnni"])
    return 64 if overflows else 127


def _rounded_to(values: Tensor, step: Tensor) -> Tensor:
    step = step.clamp(min=torch.finfo(step.dtype).tiny)
    return (values / step).round() * step


class Centred(nn.Module):
    """A linear layer as W (x - usual) + (W usual + b)."""

    def __init__(self, linear: nn.Linear, usual: Tensor) -> None:
        super().__init__()
        self.matrix = nn.Buffer(linear.weight.T.contiguous())  # only stored tensors are quantised
        self.usual, self.usual_output = nn.Buffer(usual), nn.Buffer(linear(usual))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.usual) @ self.matrix + self.usual_output

    def in_eight_bits(self, x: Tensor) -> Tensor:
        """What ONNX Runtime gives: it has one step for the whole input, and one for each column of the matrix."""
        departure = x - self.usual
        departure = _rounded_to(departure, (departure.max() - departure.min()) / INPUT_STEPS)
        matrix = _rounded_to(self.matrix, self.matrix.abs().amax(0) / _largest_weight())
        return departure @ matrix + self.usual_output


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


@torch.enable_grad()
def harms_and_work(network: nn.Module, samples: Sequence[Arrays]) -> tuple[dict[str, float], dict[str, int]]:
    """For each layer of a centred network: the squared shift that its rounding gives the points, and its products.

    One backward pass serves all layers. It is of the sum of the coordinates with random signs, whose squared change
    is, on average, the sum of their squared changes.
    """
    names = {module: name for name, module in network.named_modules() if isinstance(module, Centred)}
    harms, work = dict.fromkeys(names.values(), 0.0), {}

    def watch(layer: Centred, arguments: tuple[Tensor, ...], output: Tensor) -> None:
        error = layer.in_eight_bits(arguments[0].detach()) - output.detach()
        work[names[layer]] = output.numel() * len(layer.matrix)

        def add_harm(gradient: Tensor) -> None:
            harms[names[layer]] += float((gradient * error).square().sum())

        output.requires_grad_().register_hook(add_harm)

    hooks = [layer.register_forward_hook(watch) for layer in names]
    generator = torch.Generator().manual_seed(0)
    for sample in samples:
        outputs = network(*map(torch.tensor, as_batch(sample)))
        points = (outputs[0] if isinstance(outputs, tuple) else outputs)[..., :3]
        points.backward(torch.randn(points.shape, generator=generator).sign())
    for hook in hooks:
        hook.remove()
    return harms, work


def sensitive_layers(harms: dict[str, float], work: dict[str, int], shift_share: float) -> list[str]:
    """The layers to leave in float32 so that this share of the shift remains, by the most harm for their work."""
    harm_left, layers = sum(harms.values()), []
    allowed = shift_share**2 * harm_left
    for name in sorted(work, key=lambda name: harms[name] / work[name], reverse=True):
        if harm_left > allowed:
            layers.append(name)
            harm_left -= harms[name]
    return layers


def quantised(graph: Path, out: Path, attention: bool = False, spared: Collection[str] = ()) -> Path:
    """The graph with all linear layers but the `spared` in eight bits and, with `attention`, its products too."""
    model = onnx.load(graph)
    add_pre_process_metadata(model)  # the graph needs none, but the quantiser warns without this
    matrices = {f"{name}.matrix" for name in spared}
    quantize_dynamic(
        model,
        out,
        ["MatMul"],
        per_channel=True,
        reduce_range=_largest_weight() < 127,
        nodes_to_exclude=[node.name for node in model.graph.node if matrices.intersection(node.input)],
        extra_options={"MatMulConstBOnly": not attention},
    )
    return out
