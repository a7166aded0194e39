"""Runs a network by this machine's fastest path. The choice is cached, so later loads need no torch on a CPU."""

import fcntl
import hashlib
import os
import platform
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, get_args
from zipfile import BadZipFile

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from csi2pc_model.choices import Precision
from csi2pc_model.errors import InputError
from csi2pc_model.files import cache_folder, prune, staged

if TYPE_CHECKING:
    from torch import nn

Array = NDArray[np.float32]

INPUT, OUTPUT = "features", "points"
LARGE_GRAPH_BYTES = 10_000_000  # below this, waking a second thread costs more than it saves


@dataclass(frozen=True)
class Runner:
    """From one input, with no batch axis, to its points."""

    name: str  # such as "onnx int8"
    run: Callable[[Array], Array]

    def __call__(self, features: Array) -> Array:
        return self.run(np.ascontiguousarray(features, np.float32)[None])[0]


def inference_threads() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS, which torch obeys too."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdecimal() else len(os.sched_getaffinity(0))


def onnx_runner(name: str, graph: bytes | Path) -> Runner:
    options = onnxruntime.SessionOptions()
    size = len(graph) if isinstance(graph, bytes) else graph.stat().st_size
    options.intra_op_num_threads = inference_threads() if size > LARGE_GRAPH_BYTES else 1
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between frames
    options.log_severity_level = 3
    # The fused residual and norm is not vectorised: it takes ten times as long as the two apart.
    session = onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )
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
    if precision not in get_args(Precision):
        raise InputError("precision", f"must be auto or float32, not {precision!r}")
    entry = cache_folder("runners") / f"{_cache_key(weights, probe, precision)}.npz"
    with entry.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # processes that start together must use one choice
        prune(entry.parent, entry)
        try:
            with np.load(entry) as arrays:
                name, graph = str(arrays["name"]), arrays["graph"].tobytes()
        except (FileNotFoundError, BadZipFile, EOFError, ValueError):
            from csi2pc_model.runtime.tuning import choose

            name, graph = choose(build, weights, probe, precision)
            with staged(entry, replace=True) as draft:
                np.savez(draft, name=name, graph=np.frombuffer(graph, np.uint8))
    if graph:
        return onnx_runner(name, graph)
    from csi2pc_model.runtime.torch_runner import load_network, torch_runner

    return torch_runner(name, load_network(build, weights), probe[0])
