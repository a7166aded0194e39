"""Times the product beside its baseline in one run, on simulated packets that differ from call to call."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from csi2pc_model.cli.bench_baseline import StockNetwork, stock_chamfer
from csi2pc_model.cli.terminal import say
from csi2pc_model.csi.packet import Packet
from csi2pc_model.dataset.calibration import calibrate_sites
from csi2pc_model.dataset.pairs import load_pairs, spread_frames
from csi2pc_model.evaluation.frames import levelled
from csi2pc_model.model.folder import WEIGHTS_FILE
from csi2pc_model.model.model import Model, load
from csi2pc_model.presets.common.chamfer import chamfer
from csi2pc_model.presets.common.chamfer_task import frames_as_tensors
from csi2pc_model.presets.common.task import TrainingData
from csi2pc_model.presets.fast.augmentation import CLIP_TOKENS
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.presets.paper import Paper
from csi2pc_model.presets.paper.features import paper_layout
from csi2pc_model.presets.paper.settings import PaperSettings
from csi2pc_model.runtime.devices import training_device, usable_gpu
from csi2pc_model.runtime.tuning import mean_shift_m
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.stepper import Stepper
from csi2pc_model.training.train import Split, train_on


class Workload(NamedTuple):
    paper: PaperSettings
    paper_minutes: float  # of training, before the paper's network is timed
    frames: int  # timed, for the paper's network
    steps: int  # timed, for the paper's training
    fast_steps: int
    seconds: float  # of each recording


FULL = Workload(PaperSettings(head="two-layer", batch_size=4), 2, 10, 3, 200, 30)
QUICK = Workload(PaperSettings(head="two-layer", batch_size=2, width=16, feed_forward=32, points=100), 0.02, 3, 1, 5, 5)


class Row(NamedTuple):
    name: str
    baseline_ms: float  # for one frame or sample
    product_ms: float
    details: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        times = {"baseline_ms": self.baseline_ms, "product_ms": self.product_ms}
        return times | {"speedup": self.baseline_ms / self.product_ms} | self.details


def race(inputs: Sequence[Any], *runners: Callable[[Any], Any]) -> tuple[list[float], list[list[Any]]]:
    """Each runner's median milliseconds, and its results. They take turns; the first input only warms them up."""
    times: list[list[float]] = [[] for _ in runners]
    results: list[list[Any]] = [[] for _ in runners]
    for given in inputs:
        for runner, its_times, its_results in zip(runners, times, results, strict=True):
            started = time.perf_counter()
            its_results.append(runner(given))
            if usable_gpu():
                torch.cuda.synchronize()
            its_times.append(1e3 * (time.perf_counter() - started))
    return [median(its_times[1:]) for its_times in times], results


def _stock_network(workload: Workload, data: Split) -> StockNetwork:
    torch.manual_seed(0)
    stock = StockNetwork(workload.paper, *paper_layout(data.train[0].streams))
    return stock.to(training_device())


def _new_packets(workload: Workload) -> list[list[Packet]]:
    """A walk that no model was trained on, a tenth of a second at a time."""
    scenario = Scenario(subject=9, seconds=workload.seconds)
    packets, count = list(simulate(scenario).packets()), round(scenario.rate_hz / 10)
    return [packets[start : start + count] for start in range(0, len(packets), count)]


@torch.no_grad()
def paper_inference(workload: Workload, data: Split, folder: Path) -> Iterator[Row]:
    """A trained model, loaded as users load it, from packets to the cloud. The baseline is given its input ready."""
    exact, quick = load(folder, "float32"), load(folder)
    stock = _stock_network(workload, data)
    stock.cpu().take_weights(load_file(folder / WEIGHTS_FILE))
    stock.to(training_device()).eval()
    walk = _new_packets(workload)
    windows = walk[:: len(walk) // (workload.frames + 1)][: workload.frames + 1]
    inputs = [torch.from_numpy(quick.network_inputs(packets)["features"]) for packets in windows]

    def baseline(frame: int) -> np.ndarray:
        return stock(inputs[frame].to(training_device()))[0].cpu().numpy()

    def product(model: Model, frame: int) -> np.ndarray:
        return levelled(model.estimate(windows[frame]), model.sites[0].to_level).points

    times, results = race(range(len(windows)), baseline, partial(product, exact), partial(product, quick))
    wanted, exact_points, quick_points = map(np.stack, results)
    difference = float(np.abs(exact_points - wanted).max())
    yield Row("paper_float32", times[0], times[1], {"path": exact.runner.name, "largest_difference_m": difference})
    shifts = {
        "mean_shift_m": mean_shift_m(quick_points, wanted),
        "input_effect_m": mean_shift_m(wanted[1:], wanted[:-1]),
    }
    yield Row("paper_auto", times[0], times[2], {"path": quick.runner.name} | shifts)


def paper_training(workload: Workload, data: Split) -> Row:
    """Whole optimiser steps. Both sides load their batch."""
    stock, preset = _stock_network(workload, data), Paper(workload.paper, data.train[0].streams)
    calibration = calibrate_sites(data.train, workload.paper.window_s)
    task = preset.task(TrainingData(data.train, data.validation, calibration), seed=0, earlier=None)
    optimiser, stepper = torch.optim.NAdam(stock.parameters(), workload.paper.learning_rate), Stepper(task, seed=0)

    def baseline(step: int) -> None:
        csi, truth = (tensor.to(training_device()) for tensor in task.batch(step, np.random.default_rng(step)))
        optimiser.zero_grad()
        stock_chamfer(stock(csi), truth).backward()
        optimiser.step()

    size = workload.paper.batch_size
    times, _ = race(range(workload.steps + 1), baseline, partial(stepper.step, progress=0))
    return Row("paper_training", times[0] / size, times[1] / size, {"batch_size": size})


def chamfer_loss(workload: Workload, data: Split) -> Row:
    """Between scans, in batches of the size that the paper's training is timed with."""
    size = workload.paper.batch_size
    frames = spread_frames(data.train, 2 * size * 3 * workload.frames)
    features = Paper(workload.paper, data.train[0].streams).features
    scans = frames_as_tensors(frames, features, [], workload.paper, np.random.default_rng(0))[1].to(training_device())

    def with_gradient(loss: Callable[[Tensor, Tensor], Tensor], pair: Tensor) -> float:
        value = loss(pair[0].clone().requires_grad_(), pair[1])
        value.backward()
        return value.item()

    pairs = list(scans.unflatten(0, (2, -1, size)).unbind(1))
    times, values = race(pairs, partial(with_gradient, stock_chamfer), partial(with_gradient, chamfer))
    return Row("chamfer", times[0] / size, times[1] / size, {"largest_difference_m": float(np.ptp(values, 0).max())})


def fast_training(workload: Workload, data: Split, out: Path, baseline_ms: float) -> Row:
    """The loop as `train` runs it, with its loading, augmenting, validating and saving. A sample is a frame."""
    card = train_on(data, out, FastSettings(steps=workload.fast_steps))
    assert isinstance(card.network, FastSettings)
    sample_ms = 1e3 * card.history[-1]["seconds"] / (workload.fast_steps * card.network.batch_size * CLIP_TOKENS)
    return Row("fast_training", baseline_ms, sample_ms, {"batch_size": card.network.batch_size})


def fast_inference(workload: Workload, folder: Path, baseline_ms: float) -> Row:
    """From the new packets of a tenth of a second, through a stream, to the bytes of the cloud."""
    model, walk = load(folder), _new_packets(workload)
    stream = model.stream()

    def cloud_bytes(packets: list[Packet]) -> bytes:
        estimate = stream.push(packets)
        assert estimate
        return np.column_stack([estimate.points, estimate.moving]).tobytes()

    times, _ = race(walk, cloud_bytes)
    return Row("fast", baseline_ms, times[0], {"path": model.runner.name, "packets": len(walk[0])})


def bench(workload: Workload) -> list[Row]:
    """Gives this process a cache of its own, so that it uses nothing of an earlier run and leaves nothing behind."""
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"] = name
        folder = Path(name)
        takes = load_pairs([simulate(Scenario(subject=subject, seconds=workload.seconds)) for subject in range(1, 6)])
        data = Split(takes[:-1], takes[-1:])
        say("Training the paper's network")
        train_on(Split(data.train, []), folder / "paper", workload.paper, minutes=workload.paper_minutes)
        say("Timing it")
        exact, quick = paper_inference(workload, data, folder / "paper")
        say("Timing its training")
        training = paper_training(workload, data)
        say("Timing the fast preset")
        trained = fast_training(workload, data, folder / "fast", training.baseline_ms)
        fast = fast_inference(workload, folder / "fast", exact.baseline_ms)
        return [exact, quick, fast, training, trained, chamfer_loss(workload, data)]


def machine() -> dict[str, Any]:
    features = torch.cpu.get_capabilities()
    return {
        "device": torch.cuda.get_device_name() if usable_gpu() else features["cpu_name"],
        "threads": torch.get_num_threads(),
        "instructions": [name for name in ("avx2", "avx512_f", "avx512_vnni", "avx512_bf16") if features.get(name)],
        "torch": torch.__version__,
    }
