"""Finds this machine's fastest path for a network, by trying each."""

import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import nn

from csi2pc_model.choices import Precision
from csi2pc_model.reporting import inform
from csi2pc_model.runtime.graph import write_graph
from csi2pc_model.runtime.onnx_runner import LARGE_GRAPH_BYTES, onnx_runner
from csi2pc_model.runtime.runner import Array, Arrays, Runner
from csi2pc_model.runtime.torch_runner import WARM_UP_RUNS, torch_paths, torch_runner
from csi2pc_model.runtime.weights import load_network

LARGEST_SHIFT_M = 0.01
LEAST_GAIN = 1.05  # a path must be clearly faster to displace one before it, which is more exact
PROBES = 6  # to check on, and as many others to calibrate on
HARM_PROBES = 2  # of those, on which the layers' sensitivity is measured
AIMED_SHIFT_M = 0.007  # when layers are spared; it leaves room for inputs that are unlike the probes
SPARING_TRIES = 3
MOST_SPARED = 0.9  # of the work; the rest is not worth rounding


class Choice(NamedTuple):
    name: str
    graph: Path | None = None  # None where torch runs it


def mean_shift_m(points: Array, reference: Array) -> float:
    return float(np.linalg.norm(points[..., :3] - reference[..., :3], axis=-1).mean())


def _int8_paths(
    network: nn.Module, calibration: Sequence[Arrays], folder: Path, shift_m: Callable[[Choice], float]
) -> list[Choice]:
    """All layers in eight bits or, if that moves the points too far, all but the most sensitive."""
    from csi2pc_model.runtime import int8

    network = int8.centred(network, calibration)
    graph = write_graph(network, calibration[0], folder / "centred.onnx")
    whole = Choice("onnx int8", int8.quantised(graph, folder / "int8.onnx"))
    shift = shift_m(whole)
    if shift < LARGEST_SHIFT_M:
        return [whole, Choice("onnx int8 with attention", int8.quantised(graph, folder / "all.onnx", attention=True))]
    harms, work = int8.harms_and_work(network, calibration[:HARM_PROBES])
    share = 1.0
    for _ in range(SPARING_TRIES):
        share *= AIMED_SHIFT_M / shift
        spared = int8.sensitive_layers(harms, work, share)
        if sum(work[name] for name in spared) > MOST_SPARED * sum(work.values()):
            break
        mixed = Choice("onnx int8 and float32", int8.quantised(graph, folder / "mixed.onnx", spared=spared))
        shift = shift_m(mixed)
        if shift < LARGEST_SHIFT_M:
            return [mixed]
    return []


def _race(fastest: Runner, challenger: Runner, samples: Sequence[Arrays]) -> tuple[Array, float]:
    """The challenger's points, and how many times faster it is. They take turns, so other work slows both alike."""
    for sample in samples[:WARM_UP_RUNS]:
        challenger(*sample)
    outputs, gains = [], []
    for sample in samples:
        started = time.perf_counter()
        fastest(*sample)
        between = time.perf_counter()
        outputs.append(challenger(*sample)[0])
        gains.append((between - started) / (time.perf_counter() - between))
    return np.stack(outputs), float(np.median(gains))


class _Trial:
    """Compares paths with the exact one, on the samples in `checks`."""

    def __init__(self, network: nn.Module, exact: Choice, checks: Sequence[Arrays]) -> None:
        self._network, self._exact, self._checks = network, exact, checks

    def _start(self, choice: Choice) -> Runner:
        if choice.graph:
            return onnx_runner(choice.name, choice.graph)
        return torch_runner(choice.name, self._network, self._checks[0])

    def _points(self, choice: Choice) -> Array:
        runner = self._start(choice)
        return np.stack([runner(*sample)[0] for sample in self._checks])

    @cached_property
    def _reference(self) -> Array:
        return self._points(self._exact)

    def shift_m(self, choice: Choice) -> float:
        return mean_shift_m(self._points(choice), self._reference)

    def fastest(self, others: list[Choice]) -> Choice:
        best, best_runner = self._exact, self._start(self._exact)
        for other in others:
            challenger = self._start(other)
            points, gain = _race(best_runner, challenger, self._checks)
            if mean_shift_m(points, self._reference) < LARGEST_SHIFT_M and gain > LEAST_GAIN:
                best, best_runner = other, challenger
        return best


def choose(
    build: Callable[[], nn.Module], weights: Path, probe: Sequence[Arrays], precision: Precision
) -> tuple[str, bytes]:
    """The path's name, and its graph unless torch runs it.

    Lower precision is tried only for a large network, and only if there are probes both to calibrate and to check on.
    """
    network = load_network(build, weights)
    checks, calibration = probe[::2][:PROBES], probe[1::2][:PROBES]
    with tempfile.TemporaryDirectory() as folder:  # held in memory, the graphs of `paper` would take 1 GB
        graph = write_graph(network, probe[0], Path(folder, "float32.onnx"))
        best = Choice("onnx float32", graph)
        trial = _Trial(network, best, checks)
        if precision == "auto" and graph.stat().st_size > LARGE_GRAPH_BYTES and len(calibration):
            inform("Finding this machine's fastest path for the model, once")
            others = [Choice(name) for name in torch_paths()]
            if "cuda float32" not in torch_paths():
                others += _int8_paths(network, calibration, Path(folder), trial.shift_m)
        else:
            others = [Choice(name) for name in torch_paths() if name.endswith("float32")]
        if others:
            best = trial.fastest(others)
        return best.name, best.graph.read_bytes() if best.graph else b""
