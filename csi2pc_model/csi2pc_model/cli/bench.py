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
from safetensors.torch import save_file
from torch import Tensor

from csi2pc_model.cli.bench_baseline import StockNetwork, stock_chamfer
from csi2pc_model.cli.terminal import say
from csi2pc_model.dataset.calibration import calibrate_sites
from csi2pc_model.dataset.pairs import Pairs, load_pairs, spread_frames
from csi2pc_model.model.model import load
from csi2pc_model.presets.common.chamfer import chamfer
from csi2pc_model.presets.common.chamfer_task import frames_as_tensors
from csi2pc_model.presets.common.task import TrainingData
from csi2pc_model.presets.fast.augmentation import CLIP_TOKENS
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.presets.paper import Paper
from csi2pc_model.presets.paper.checkpoint import from_stock
from csi2pc_model.presets.paper.features import paper_layout
from csi2pc_model.presets.paper.network import PaperNetwork
from csi2pc_model.presets.paper.settings import PaperSettings
from csi2pc_model.runtime.devices import training_device, usable_gpu
from csi2pc_model.runtime.fastest import make_runner
from csi2pc_model.runtime.tuning import mean_shift_m
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate
from csi2pc_model.training.stepper import Stepper
from csi2pc_model.training.train import Split, train_on


class Workload(NamedTuple):
    paper: PaperSettings
    frames: int  # timed, for the paper's network
    steps: int  # timed, for the paper's training
    fast_steps: int
    seconds: float  # of each recording


FULL = Workload(PaperSettings(head="two-layer", batch_size=4), 10, 3, 200, 30)
QUICK = Workload(PaperSettings(head="two-layer", batch_size=2, width=16, feed_forward=32, points=100), 3, 1, 5, 5)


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


def _paper_samples(workload: Workload, recordings: Sequence[Pairs], count: int) -> tuple[Tensor, Tensor]:
    """The paper network's inputs and scans, for that many frames."""
    features = Paper(workload.paper, recordings[0].streams).features
    return frames_as_tensors(spread_frames(recordings, count), features, [], workload.paper, np.random.default_rng(0))


@torch.no_grad()
def paper_inference(workload: Workload, data: Split, folder: Path) -> Iterator[Row]:
    """The weights are untrained, so the clouds are scaled to the room's size before any distance is measured."""
    stock = _stock_network(workload, data).eval()
    probe = _paper_samples(workload, data.train, 12)[0].numpy()
    inputs, scans = _paper_samples(workload, data.validation, workload.frames + 1)

    def baseline(csi: np.ndarray) -> np.ndarray:
        return stock(torch.from_numpy(csi)[None].to(training_device()))[0].cpu().numpy()

    last = stock.get_submodule("output_proj.mlp.2")
    growth = float(scans.flatten(0, 1).var(0).sum() / baseline(probe[0]).var(0).sum()) ** 0.5
    for parameter in last.parameters():
        parameter.mul_(growth)
    save_file(from_stock(stock.state_dict(), workload.paper.heads)[1].cpu().state_dict(), folder / "paper.safetensors")
    build = partial(PaperNetwork, workload.paper, *probe.shape[1:3])
    samples = [(features,) for features in probe]
    exact = make_runner(build, folder / "paper.safetensors", samples, "float32")
    quick = make_runner(build, folder / "paper.safetensors", samples, "auto")
    times, results = race(list(inputs.numpy()), baseline, lambda csi: exact(csi)[0], lambda csi: quick(csi)[0])
    wanted, exact_points, quick_points = map(np.stack, results)
    difference = float(np.abs(exact_points - wanted).max())
    yield Row("paper_float32", times[0], times[1], {"path": exact.name, "largest_difference_m": difference})
    shifts = {
        "mean_shift_m": mean_shift_m(quick_points, wanted),
        "input_effect_m": mean_shift_m(wanted[1:], wanted[:-1]),
    }
    yield Row("paper_auto", times[0], times[2], {"path": quick.name} | shifts)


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
    scans = _paper_samples(workload, data.train, 2 * size * 3 * workload.frames)[1].to(training_device())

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
    model, scenario = load(folder), Scenario(subject=9, seconds=workload.seconds)
    stream, packets, count = model.stream(), list(simulate(scenario).packets()), round(scenario.rate_hz / 10)

    def cloud_bytes(start: int) -> bytes:
        estimate = stream.push(packets[start : start + count])
        assert estimate
        return np.column_stack([estimate.points, estimate.moving]).tobytes()

    times, _ = race(range(0, len(packets), count), cloud_bytes)
    return Row("fast", baseline_ms, times[0], {"path": model.runner.name, "packets": count})


def bench(workload: Workload) -> list[Row]:
    """Gives this process a cache of its own, so that it uses nothing of an earlier run and leaves nothing behind."""
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"] = name
        folder = Path(name)
        takes = load_pairs([simulate(Scenario(subject=subject, seconds=workload.seconds)) for subject in range(1, 6)])
        data = Split(takes[:-1], takes[-1:])
        say("Timing the paper's network")
        exact, quick = paper_inference(workload, data, folder)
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
