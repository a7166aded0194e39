"""Runs a network by this machine's fastest path. The choice is cached, so later loads need no torch on a CPU."""

import hashlib
import json
import os
import platform
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from csi2pc_model.errors import InputError
from csi2pc_model.files import cache_folder, staged

if TYPE_CHECKING:
    from torch import nn

Array = NDArray[np.float32]
Precision = Literal["auto", "float32"]

INPUT, OUTPUT = "features", "points"
LARGE_GRAPH_BYTES = 10_000_000  # below this, waking a second thread costs more than it saves


@dataclass(frozen=True)
class Runner:
    """From one input, with no batch axis, to its points."""

    name: str  # such as "onnx int8"
    run: Callable[[Array], Array]

    def __call__(self, features: Array) -> Array:
        return self.run(np.ascontiguousarray(features, np.float32)[None])[0]


def onnx_runner(name: str, graph: bytes) -> Runner:
    options = onnxruntime.SessionOptions()
    threads = int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))
    options.intra_op_num_threads = threads if len(graph) > LARGE_GRAPH_BYTES else 1
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between frames
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return Runner(name, lambda batch: session.run([OUTPUT], {INPUT: batch})[0])


def _cache_key(weights: Path, probe: Array, precision: Precision) -> str:
    """Covers the model, the code that builds it, the libraries and the hardware."""
    hardware = [
        platform.machine(),
        np.show_config("dicts")["SIMD Extensions"],
        [path.name for path in sorted(Path("/dev").glob("nvidia[0-9]*"))],
        os.environ.get("CUDA_VISIBLE_DEVICES"),
    ]
    digest = hashlib.sha256(repr([precision, version("torch"), onnxruntime.__version__, hardware]).encode())
    digest.update(probe.tobytes())
    for path in [weights, *sorted(weights.parent.glob("*.json")), *sorted(Path(__file__).parent.glob("*.py"))]:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def make_runner(build: "Callable[[], nn.Module]", weights: Path, probe: Array, precision: Precision = "auto") -> Runner:
    """The fastest runner that moves the points for `probe`, a batch of real inputs, by under 1 cm on average.

    `build` gives a new network, into which the safetensors file `weights` is loaded. It is called only if needed.
    """
    if precision not in ("auto", "float32"):
        raise InputError("precision", f"must be auto or float32, not {precision!r}")
    folder = cache_folder("runners") / _cache_key(weights, probe, precision)
    choice, graph = folder / "choice.json", folder / "graph.onnx"
    if not choice.exists():
        from csi2pc_model.network.runtime_tuning import choose

        name, chosen_graph = choose(build, weights, probe, precision)
        try:
            with staged(folder) as draft:
                draft.mkdir()
                (draft / choice.name).write_text(json.dumps(name))
                if chosen_graph:
                    (draft / graph.name).write_bytes(chosen_graph)
        except (InputError, OSError):
            if not choice.exists():  # else another process was first, and both now use its choice
                raise
    name = json.loads(choice.read_text())
    if graph.exists():
        return onnx_runner(name, graph.read_bytes())
    from csi2pc_model.network.runtime_torch import load_network, torch_runner

    return torch_runner(name, load_network(build, weights), probe[0])
