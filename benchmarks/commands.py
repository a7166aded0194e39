"""Time every command on a small and a large simulated input, and every node's start, all with start-up included.

    ./run python benchmarks/commands.py [CAPTURE...]

Each size begins with an empty cache, so `train` reads the bags and the first `predict` chooses the runner.
Training is cut to 100 steps, which leaves what it costs beside them.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from rcl_interfaces.srv import ListParameters

from csi2pc_model.cli.bench_baseline import StockNetwork
from csi2pc_model.presets.paper.settings import PaperSettings
from csi2pc_ros.graph import Graph

# The simulator's options, and the width of the checkpoint to import.
SIZES = {
    "small: 2 takes of 10 s": (["--subjects", 2, "--action", "walk", "--seconds", 10], 16),
    "large: 36 takes of 30 s": ([], 512),
}


def children_cpu_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


def time_command(label: str, *arguments: object) -> None:
    started, cpu_before_s = time.perf_counter(), children_cpu_s()
    done = subprocess.run(["csi2pc", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    cpu_s = children_cpu_s() - cpu_before_s
    print(f"  {label:34}{time.perf_counter() - started:7.2f} s {cpu_s:7.2f} s of CPU", flush=True)


def time_commands(folder: Path, size: list[object], width: int) -> None:
    bags, model, imported = folder / "bags", folder / "model", folder / "imported"
    time_command("simulate", "simulate", bags, "--room", 7, "--seed", 7, *size)
    time_command("inspect, bags", "inspect", bags)
    time_command("convert", "convert", bags, folder / "converted")
    time_command("train, 100 steps", "train", bags, "--out", model, "--set", "steps=100")
    time_command("inspect, model", "inspect", model)
    time_command("predict, first load", "predict", model, bags, "--out", folder / "first")
    time_command("predict", "predict", model, bags, "--out", folder / "second")
    time_command("evaluate --report", "evaluate", model, bags, "--report", folder / "report.html")
    weights = StockNetwork(PaperSettings(width=width), 3, 114).state_dict()
    torch.save({"model_state_dict": weights, "head_num": 4}, folder / "theirs.pth")
    time_command(
        f"import-checkpoint, width {width}", "import-checkpoint", folder / "theirs.pth", bags, "--out", imported
    )
    time_command(f"export, width {width}", "export", imported, "--out", folder / "paper.onnx")
    time_node(f"model node, width {width}, first load", "model", model=imported)
    time_node(f"model node, width {width}", "model", model=imported)
    time_node("model node, fast", "model", model=model)
    time_node("csi_driver node", "csi_driver", source=next(bags.rglob("metadata.yaml")).parent)


def time_node(label: str, executable: str, **parameters: object) -> None:
    """Until it answers a request, which it does only once it is spinning."""
    with Graph() as graph:
        client = graph.node.create_client(ListParameters, f"{executable}/list_parameters")
        started = time.perf_counter()
        process = graph.start(executable, **parameters)

        def came(condition: Callable[[], bool]) -> bool:
            graph.wait(lambda: condition() or process.poll() is not None, 600)
            return process.poll() is None

        answered = came(client.service_is_ready) and came(client.call_async(ListParameters.Request()).done)
        result = f"{time.perf_counter() - started:7.2f} s" if answered else "exited; its error is above"
        print(f"  {label:34}{result}", flush=True)


def main(captures: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        time_command("--help", "--help")
        for capture in map(Path, captures):
            time_command(f"inspect, {capture.name}", "inspect", capture)
        time_node("comparison node", "comparison")
        time_node("recorder node", "recorder", out=Path(name, "takes"), autostart=False)
        time_node("trainer node", "trainer", model=Path(name, "trained"))
    for title, (size, width) in SIZES.items():
        print(title)
        with tempfile.TemporaryDirectory() as name:
            os.environ["XDG_CACHE_HOME"] = name
            time_commands(Path(name), size, width)


if __name__ == "__main__":
    main(sys.argv[1:])
