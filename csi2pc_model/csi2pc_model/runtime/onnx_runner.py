"""Runs an ONNX graph on the CPU."""

import os
from pathlib import Path

import onnxruntime

from csi2pc_model.processes import usable_cores
from csi2pc_model.runtime.runner import Runner

LARGE_GRAPH_BYTES = 10_000_000  # below this, waking a second thread costs more than it saves


def inference_threads() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS, which torch obeys too."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdecimal() else usable_cores()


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
    names = [graph_input.name for graph_input in session.get_inputs()]
    return Runner(name, lambda batch: session.run(None, dict(zip(names, batch, strict=True))))
