"""Finds this machine's fastest path for a network, by trying each."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import nn

from csi2pc_model.network.export import onnx_graph
from csi2pc_model.network.runtime import LARGE_GRAPH_BYTES, Array, Precision, Runner, onnx_runner
from csi2pc_model.network.runtime_torch import load_network, torch_paths, torch_runner
from csi2pc_model.terminal import say

LARGEST_SHIFT_M = 0.01
LEAST_GAIN = 1.05  # a path must be clearly faster to displace one before it, which is more exact
PROBES = 6  # to check on, and as many others to calibrate on


class Choice(NamedTuple):
    name: str
    graph: bytes = b""  # empty where torch runs it


def mean_shift_m(points: Array, reference: Array) -> float:
    return float(np.linalg.norm(points[..., :3] - reference[..., :3], axis=-1).mean())


def _rounded(network: nn.Module, calibration: Array) -> Iterator[Choice]:
    """The paths that give up some precision."""
    yield from (Choice(name) for name in torch_paths() if not name.endswith("float32"))
    if "cuda float32" not in torch_paths():
        from csi2pc_model.network.runtime_int8 import centred, quantised

        graph = onnx_graph(centred(network, calibration), calibration[0])
        yield Choice("onnx int8", quantised(graph, attention=False))
        yield Choice("onnx int8 with attention", quantised(graph, attention=True))


def _race(holder: Runner, challenger: Runner, inputs: Array) -> tuple[Array, float]:
    """The challenger's outputs, and how many times faster it is. They take turns, so other work slows both alike."""
    outputs, gains = [], []
    for features in inputs:
        started = time.perf_counter()
        holder(features)
        between = time.perf_counter()
        outputs.append(challenger(features))
        gains.append((between - started) / (time.perf_counter() - between))
    return np.stack(outputs), float(np.median(gains))


def choose(build: Callable[[], nn.Module], weights: Path, probe: Array, precision: Precision) -> Choice:
    """A small network is never rounded, being quick as it is. Nor is one with too few probes to check that on."""
    network = load_network(build, weights)
    best = Choice("onnx float32", onnx_graph(network, probe[0]))
    probe = probe[np.linspace(0, len(probe) - 1, min(len(probe), 2 * PROBES)).astype(int)]
    checks, calibration = probe[::2], probe[1::2]
    others = [Choice(name) for name in torch_paths() if name.endswith("float32")]
    if precision == "auto" and len(best.graph) > LARGE_GRAPH_BYTES and len(calibration):
        say("Finding this machine's fastest path for the model, once")
        others += _rounded(network, calibration)
    if not others:
        return best
    holder = onnx_runner(best.name, best.graph)
    reference = np.stack([holder(features) for features in checks])
    for other in others:
        runner = onnx_runner(other.name, other.graph) if other.graph else torch_runner(other.name, network, probe[0])
        points, gain = _race(holder, runner, checks)
        if mean_shift_m(points, reference) < LARGEST_SHIFT_M and gain > LEAST_GAIN:
            best, holder = other, runner
    return best
