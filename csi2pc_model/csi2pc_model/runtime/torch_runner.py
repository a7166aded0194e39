"""The runners that need torch: bfloat16 on a CPU that has it, and captured graphs on a GPU."""

import copy
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from csi2pc_model.errors import InputError
from csi2pc_model.model.folder import checked_arrays
from csi2pc_model.runtime.graph import for_inference
from csi2pc_model.runtime.runner import Array, Runner

WARM_UP_RUNS = 3  # libraries choose kernels and allocate on first use, which a capture must not hold


def with_weights(build: Callable[[], nn.Module], weights: Path) -> nn.Module:
    with torch.device("meta"):  # a size that only the model's card claims takes no memory
        shapes = {name: tensor.shape for name, tensor in build().state_dict().items()}
    tensors = load_file(checked_arrays(weights))
    if {name: tensor.shape for name, tensor in tensors.items()} != shapes:
        raise InputError(weights, "does not hold the weights of this model's network")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(weights, "holds weights that are not finite")
    network = build()
    network.load_state_dict(tensors)
    return network


def load_network(build: Callable[[], nn.Module], weights: Path) -> nn.Module:
    return for_inference(with_weights(build, weights))


def native_bfloat16() -> bool:
    """Without instructions for it, a CPU emulates bfloat16 many times more slowly than it does float32."""
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def torch_paths() -> list[str]:
    """The names that torch_runner takes on this machine."""
    return ["cuda float32", "cuda float16"] * torch.cuda.is_available() + ["cpu bfloat16"] * native_bfloat16()


def _captured(forward: Callable[[Tensor], Tensor], example: Tensor) -> Callable[[Array], Array]:
    """Record the kernels once, so that each frame is one launch."""
    features, graph, side = example.cuda(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(WARM_UP_RUNS):
            forward(features)
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        points = forward(features)

    def run(batch: Array, _keeps_weights_alive: object = forward) -> Array:
        features.copy_(torch.tensor(batch))
        graph.replay()
        return points.cpu().numpy()  # waits for the GPU

    return run


def torch_runner(name: str, network: nn.Module, example: Array) -> Runner:
    """`name` is a device and a precision. Only the linear layers are stored in that precision."""
    device, precision = name.split()
    dtype = getattr(torch, precision)
    network = copy.deepcopy(network).to(device)
    for module in network.modules():
        if isinstance(module, nn.Linear):
            module.to(dtype)

    def forward(features: Tensor) -> Tensor:
        with torch.no_grad(), torch.autocast(device, dtype, enabled=dtype != torch.float32, cache_enabled=False):
            return network(features).float()

    if device == "cuda":
        return Runner(name, _captured(forward, torch.tensor(example)[None]))
    return Runner(name, lambda batch: forward(torch.tensor(batch)).numpy())
