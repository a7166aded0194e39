"""Finds this machine's fastest path for a network, by trying each."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from torch import nn

from csi2pc_model.network.export import onnx_graph
from csi2pc_model.network.runtime import LARGE_GRAPH_BYTES, Array, Precision, Runner, onnx_runner
from csi2pc_model.network.runtime_torch import load_network, torch_paths, torch_runner

LARGEST_SHIFT_M = 0.01
LEAST_GAIN = 1.15  # a path must be clearly faster to displace one before it, which is more exact
PROBES = 8


def mean_shift_m(points: Array, reference: Array) -> float:
    return float(np.linalg.norm(points[..., :3] - reference[..., :3], axis=-1).mean())


def _trial(runner: Runner, probe: Array) -> tuple[Array, float]:
    """The outputs, and the shortest time, which other work on the machine disturbs least."""
    outputs, seconds = [], []
    for features in probe:
        started = time.perf_counter()
        outputs.append(runner(features))
        seconds.append(time.perf_counter() - started)
    return np.stack(outputs), min(seconds)


def choose(
    build: Callable[[], nn.Module], weights: Path, probe: Array, precision: Precision
) -> tuple[str, bytes | None]:
    """The path's name, and its graph if ONNX Runtime runs it."""
    network = load_network(build, weights)
    graph = onnx_graph(network, probe[0])
    best: tuple[str, bytes | None] = "onnx float32", graph
    rounds = precision == "auto" and len(graph) > LARGE_GRAPH_BYTES
    others: dict[str, bytes | None] = {name: None for name in torch_paths() if rounds or name.endswith("float32")}
    if not others:
        return best
    probe = probe[np.linspace(0, len(probe) - 1, PROBES).astype(int)]
    reference, best_seconds = _trial(onnx_runner("onnx float32", graph), probe)
    for name, other in others.items():
        points, seconds = _trial(onnx_runner(name, other) if other else torch_runner(name, network, probe[0]), probe)
        if mean_shift_m(points, reference) < LARGEST_SHIFT_M and seconds * LEAST_GAIN < best_seconds:
            best, best_seconds = (name, other), seconds
    return best
