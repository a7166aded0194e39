"""Gives the fastest runner for a network. The choice is cached, so later loads need no torch on a CPU."""

import fcntl
import hashlib
import os
import re
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, get_args
from zipfile import BadZipFile

import numpy as np
import onnxruntime

from csi2pc_model.choices import Precision
from csi2pc_model.errors import InputError
from csi2pc_model.files import cache_folder, prune, staged
from csi2pc_model.runtime.onnx_runner import onnx_runner
from csi2pc_model.runtime.runner import Arrays, Runner

if TYPE_CHECKING:
    from torch import nn

CPU_INFO = Path("/proc/cpuinfo")


def _cpu_instructions() -> set[str]:
    """Machines may share a cache, and eight-bit weights that suit a CPU with VNNI overflow on one without."""
    lines = re.findall(r"^(?:flags|Features)\s*:(.*)", CPU_INFO.read_text(), re.MULTILINE)  # on x86, and on Arm
    return set(" ".join(lines).split())


def _cache_key(files: Sequence[Path], probe: Sequence[Arrays], precision: Precision) -> str:
    """A hash of all that decides the choice: these files, this folder's code, the libraries and the hardware."""
    hardware = [
        sorted(_cpu_instructions()),
        [path.name for path in sorted(Path("/dev").glob("nvidia[0-9]*"))],
        os.environ.get("CUDA_VISIBLE_DEVICES"),
    ]
    digest = hashlib.sha256(repr([precision, version("torch"), onnxruntime.__version__, hardware]).encode())
    for sample in probe:
        digest.update(b"".join(array.tobytes() for array in sample))
    for path in [*files, *sorted(Path(__file__).parent.glob("*.py"))]:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def make_runner(
    build: "Callable[[], nn.Module]",
    weights: Path,
    probe: Sequence[Arrays],
    precision: Precision = "auto",
    depends_on: Sequence[Path] = (),
) -> Runner:
    """The fastest runner that moves the points for `probe`, some real samples, by under 1 cm on average.

    `build` gives a new network, into which the safetensors file `weights` is loaded. It is called only if the choice
    is not cached, so `depends_on` must name the files that decide what it builds.
    """
    if precision not in get_args(Precision):
        raise InputError("precision", f"must be auto or float32, not {precision!r}")
    entry = cache_folder("runners") / f"{_cache_key([weights, *depends_on], probe, precision)}.npz"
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
    from csi2pc_model.runtime.torch_runner import torch_runner
    from csi2pc_model.runtime.weights import load_network

    return torch_runner(name, load_network(build, weights), probe[0])
