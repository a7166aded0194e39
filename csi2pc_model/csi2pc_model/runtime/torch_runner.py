"""The runners that need torch: bfloat16 on a CPU that has it, and captured graphs on a GPU."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from csi2pc_model.runtime.devices import native_bfloat16, usable_gpu
from csi2pc_model.runtime.runner import Arrays, Runner, as_batch

WARM_UP_RUNS = 3  # libraries choose kernels and allocate on first use, which must not be timed or captured


def torch_paths() -> list[str]:
    """The names that torch_runner takes on this machine."""
    paths = ["cuda float32", "cuda float16"] if usable_gpu() else []
    if native_bfloat16():
        paths.append("cpu bfloat16")
    return paths


class _CudaGraph:
    """Records the kernels of `forward` once, so that each frame is one launch."""

    def __init__(self, forward: Callable[..., list[Tensor]], example: Arrays) -> None:
        self._forward = forward  # holds the weights, which the graph knows only by their addresses
        self._inputs = [torch.tensor(array).cuda() for array in as_batch(example)]
        warming = torch.cuda.Stream()
        warming.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(warming):
            for _ in range(WARM_UP_RUNS):
                forward(*self._inputs)
        torch.cuda.current_stream().wait_stream(warming)
        self._graph = torch.cuda.CUDAGraph()
        # By default a capture fails if any thread uses the GPU, as a node's old model does while the next one loads.
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            self._outputs = forward(*self._inputs)

    def __call__(self, batch: Arrays) -> Arrays:
        for tensor, array in zip(self._inputs, batch, strict=True):
            tensor.copy_(torch.tensor(array))
        self._graph.replay()
        return [output.cpu().numpy() for output in self._outputs]  # waits for the GPU


def torch_runner(name: str, network: nn.Module, example: Arrays) -> Runner:
    """`name` is a device and a precision. Only the linear layers are stored in that precision."""
    device, precision = name.split()
    dtype = getattr(torch, precision)
    network = copy.deepcopy(network).to(device)
    for module in network.modules():
        if isinstance(module, nn.Linear):
            module.to(dtype)

    def forward(*inputs: Tensor) -> list[Tensor]:
        with torch.no_grad(), torch.autocast(device, dtype, enabled=dtype != torch.float32, cache_enabled=False):
            outputs = network(*inputs)
        return [output.float() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

    if device == "cuda":
        return Runner(name, _CudaGraph(forward, example))
    return Runner(name, lambda batch: [output.numpy() for output in forward(*map(torch.tensor, batch))])
