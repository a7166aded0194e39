"""Finds this machine's fastest path for a network, by trying each."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import nn

from csi2pc_model.choices import Precision
from csi2pc_model.reporting import inform
from csi2pc_model.runtime.graph import write_graph
from csi2pc_model.runtime.onnx_runner import LARGE_GRAPH_BYTES, onnx_runner
from csi2pc_model.runtime.runner import Array, Arrays, Runner
from csi2pc_model.runtime.torch_runner import torch_paths, torch_runner
from csi2pc_model.runtime.weights import load_network

LARGEST_SHIFT_M = 0.01
LEAST_GAIN = 1.05  # a path must be clearly faster to displace one before it, which is more exact
PROBES = 6  # to check on, and as many others to calibrate on


class Choice(NamedTuple):
    name: str
    graph: Path | None = None  # None where torch runs it


def mean_shift_m(points: Array, reference: Array) -> float:
    return float(np.linalg.norm(points[..., :3] - reference[..., :3], axis=-1).mean())


def _rounded(network: nn.Module, calibration: Sequence[Arrays], folder: Path) -> Iterator[Choice]:
    """The paths that give up some precision."""
    yield from (Choice(name) for name in torch_paths() if not name.endswith("float32"))
    if "cuda float32" not in torch_paths():
        from csi2pc_model.runtime.int8 import centred, quantised

        graph = write_graph(centred(network, calibration), calibration[0], folder / "centred.onnx")
        yield Choice("onnx int8", quantised(graph, attention=False))
        yield Choice("onnx int8 with attention", quantised(graph, attention=True))


def _race(fastest: Runner, challenger: Runner, samples: Sequence[Arrays]) -> tuple[Array, float]:
    """The challenger's points, and how many times faster it is. They take turns, so other work slows both alike."""
    outputs, gains = [], []
    for sample in samples:
        started = time.perf_counter()
        fastest(*sample)
        between = time.perf_counter()
        outputs.append(challenger(*sample)[0])
        gains.append((between - started) / (time.perf_counter() - between))
    return np.stack(outputs), float(np.median(gains))


def _fastest(network: nn.Module, exact: Choice, others: list[Choice], checks: Sequence[Arrays]) -> Choice:
    def start(choice: Choice) -> Runner:
        return onnx_runner(choice.name, choice.graph) if choice.graph else torch_runner(choice.name, network, checks[0])

    best, best_runner = exact, start(exact)
    reference = np.stack([best_runner(*sample)[0] for sample in checks])
    for other in others:
        challenger = start(other)
        points, gain = _race(best_runner, challenger, checks)
        if mean_shift_m(points, reference) < LARGEST_SHIFT_M and gain > LEAST_GAIN:
            best, best_runner = other, challenger
    return best


def choose(
    build: Callable[[], nn.Module], weights: Path, probe: Sequence[Arrays], precision: Precision
) -> tuple[str, bytes]:
    """The path's name, and its graph unless torch runs it.

    Lower precision is tried only for a large network, and only if it has enough probes to check the result on.
    """
    network = load_network(build, weights)
    probe = [probe[i] for i in np.linspace(0, len(probe) - 1, min(len(probe), 2 * PROBES)).astype(int)]
    checks, calibration = probe[::2], probe[1::2]
    with tempfile.TemporaryDirectory() as folder:  # held in memory, the graphs of `paper` would take 1 GB
        graph = write_graph(network, probe[0], Path(folder, "float32.onnx"))
        best = Choice("onnx float32", graph)
        others = [Choice(name) for name in torch_paths() if name.endswith("float32")]
        if precision == "auto" and graph.stat().st_size > LARGE_GRAPH_BYTES and len(calibration):
            inform("Finding this machine's fastest path for the model, once")
            others += _rounded(network, calibration, Path(folder))
        if others:
            best = _fastest(network, best, others, checks)
        return best.name, best.graph.read_bytes() if best.graph else b""
