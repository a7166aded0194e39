"""The one training loop: on a CPU, on a GPU in mixed precision, or across processes under torchrun."""

import atexit
import copy
import math
import os
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
import torch.distributed as distributed
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from csi2pc_model import terminal
from csi2pc_model.errors import InputError
from csi2pc_model.files import staged

CHECKS = 20  # validations in a run
SAVE_EVERY_S = 60.0
VALIDATION_SHARE = 0.15  # of the time, at most, when it is limited
CLOCK_GRACE = 0.02  # of the time limit, so that slow first steps do not change a run that fits in it
TIMED_TICKS = 1000  # of the progress bar, where the clock and not the steps may end the run


class Task(Protocol):
    """What a preset gives the loop."""

    @property
    def network(self) -> nn.Module: ...

    @property
    def objective(self) -> nn.Module:
        """Holds the network. Called with a batch, it gives the mean loss of its samples."""

    @property
    def steps(self) -> int: ...

    def optimiser(self) -> torch.optim.Optimizer: ...

    def learning_rate(self, progress: float) -> float: ...

    def batch(self, step: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """The whole step's samples along the first axis, on the CPU. It may depend on nothing but the arguments."""

    def validate(self) -> float:
        """The error on held-out data. The network is in evaluation mode, on `training_device()`."""


def is_leader() -> bool:
    """Whether this process writes the results: all but one of torchrun's do not."""
    return os.environ.get("RANK", "0") == "0"


def training_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("cpu")


class Stepper:
    """Takes optimiser steps, each process on its own share of the batch."""

    def __init__(self, task: Task, seed: int) -> None:
        self.task, self.seed, self.device = task, seed, training_device()
        self.rank, self.processes = 0, 1
        self.objective = task.objective.to(self.device)
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        if distributed.is_torchelastic_launched():
            if not distributed.is_initialized():
                distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")
                atexit.register(distributed.destroy_process_group)
            self.rank, self.processes = distributed.get_rank(), distributed.get_world_size()
            self.objective = DistributedDataParallel(self.objective, forward_sync_buffers=False)
        self.optimiser = task.optimiser()
        # GPUs with no bfloat16 use float16, whose gradients need scaling.
        float16 = self.device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
        self.low_precision = torch.float16 if float16 else torch.bfloat16
        self.scaler = torch.GradScaler("cuda", enabled=float16)

    def from_leader(self, value: Any) -> Any:
        values = [value]
        if self.processes > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def _chunks(self, batch: tuple[Tensor, ...]) -> list[tuple[Tensor, ...]]:
        """This process's share, in pieces of the task's `chunk` samples if it sets one to bound memory."""
        if len(batch[0]) < self.processes:
            raise InputError("torchrun", f"{self.processes} processes cannot share a batch of {len(batch[0])}")
        share = [tensor.tensor_split(self.processes)[self.rank].to(self.device) for tensor in batch]
        size = getattr(self.task, "chunk", len(batch[0]))
        return list(zip(*(tensor.split(size) for tensor in share), strict=True))

    def step(self, step: int, progress: float) -> float:
        """Everything random follows from the seed and the step, so a resumed run needs no generator's state."""
        batch = self.task.batch(step, np.random.default_rng([self.seed, step]))
        noise_seed = hash((self.seed, step, self.rank))
        torch.default_generator.manual_seed(noise_seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(noise_seed)
        for group in self.optimiser.param_groups:
            group["lr"] = self.task.learning_rate(progress)
        self.optimiser.zero_grad()
        chunks, losses = self._chunks(batch), []
        for chunk in chunks:
            share_later = isinstance(self.objective, DistributedDataParallel) and chunk is not chunks[-1]
            with self.objective.no_sync() if share_later else nullcontext():  # type: ignore[operator]
                with torch.autocast(self.device.type, self.low_precision, enabled=self.device.type == "cuda"):
                    loss = self.objective(*chunk) * (len(chunk[0]) * self.processes / len(batch[0]))
                self.scaler.scale(loss).backward()
            losses.append(loss.detach())
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return float(sum(losses))


@dataclass
class Run:
    """How far training has come: with the weights and the optimiser, all that resuming needs."""

    seed: int
    steps: int
    step: int = 0
    progress: float = 0.0
    seconds: float = 0.0
    validation_seconds: float = 0.0
    losses: list[float] = field(default_factory=list)  # since the last validation
    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)


def _parts(stepper: Stepper) -> dict[str, Any]:
    return {"weights": stepper.task.objective, "optimiser": stepper.optimiser, "scaler": stepper.scaler}


def _save(state: Path, run: Run, stepper: Stepper) -> None:
    if is_leader():
        with staged(state, replace=True) as draft, draft.open("wb") as file:
            torch.save({"run": vars(run)} | {name: part.state_dict() for name, part in _parts(stepper).items()}, file)
            file.flush()
            os.fsync(file.fileno())


def _restore(state: Path, fresh: Run, stepper: Stepper) -> Run:
    try:
        saved = stepper.from_leader(torch.load(state, "cpu", weights_only=True) if is_leader() else None)
        run = Run(**saved["run"])
        for name, part in _parts(stepper).items():
            part.load_state_dict(saved[name])
    except Exception as error:  # torch has no one type for a damaged file
        raise InputError(state, "is damaged, or from a run with other settings; train without --resume") from error
    if (run.seed, run.steps) != (fresh.seed, fresh.steps):
        raise InputError(state, f"is from another run, of {run.steps} steps with seed {run.seed}")
    if is_leader():
        terminal.say(f"Resuming at step {run.step}")
    return run


def _validate(task: Task, run: Run) -> None:
    started = time.monotonic()
    task.objective.eval()
    with torch.no_grad():
        error = float(task.validate())
    task.objective.train()
    training = sum(run.losses) / len(run.losses)
    if not math.isfinite(error + training):
        raise InputError("training", f"the loss is not finite by step {run.step}; try a lower learning rate")
    if all(error < entry["validation"] for entry in run.history):
        run.best = copy.deepcopy(task.network.state_dict())
    run.history.append({"step": run.step, "seconds": run.seconds, "training": training, "validation": error})
    run.losses.clear()
    run.validation_seconds += time.monotonic() - started


def _paced(run: Run, limit_s: float) -> tuple[float, bool]:
    """The progress, pushed on by the clock, and whether there is time to spare for a validation."""
    by_clock = (run.seconds / limit_s - CLOCK_GRACE) / (1 - CLOCK_GRACE)
    to_finish_s = run.seconds / run.step + run.validation_seconds / max(1, len(run.history))  # with one more step
    progress = 1.0 if run.seconds + to_finish_s > limit_s else max(run.progress, by_clock)
    return progress, run.validation_seconds <= VALIDATION_SHARE * limit_s * progress


def _train(stepper: Stepper, run: Run, minutes: float | None, state: Path, ticks: int) -> Iterator[None]:
    """Train to the end, yielding `ticks` times over a whole run."""
    saved_at = time.monotonic()
    started = saved_at - run.seconds
    while run.progress < 1:
        before = run.progress
        run.losses.append(stepper.step(run.step, before))
        run.step += 1
        run.seconds = time.monotonic() - started
        run.progress, time_to_spare = max(before, run.step / run.steps), True
        if minutes is not None:
            run.progress, time_to_spare = stepper.from_leader(_paced(run, 60 * minutes))
        check = run.progress == 1 or (time_to_spare and int(run.progress * CHECKS) > int(before * CHECKS))
        if check:
            _validate(stepper.task, run)
        if check or time.monotonic() - saved_at > SAVE_EVERY_S:
            _save(state, run, stepper)
            saved_at = time.monotonic()
        yield from [None] * (round(run.progress * ticks) - round(before * ticks))


def fit(task: Task, *, seed: int, minutes: float | None, state: Path, resume: bool) -> list[dict[str, float]]:
    """Train, leave the best weights in task.network on the CPU, and give the figures of each validation.

    `minutes` runs the schedule by the clock wherever that is ahead of the steps. The file `state` is rewritten
    now and then; with `resume`, training goes on from it if it is there. The caller removes it afterwards.
    """
    stepper = Stepper(task, seed)
    run = Run(seed, task.steps)
    if resume and stepper.from_leader(state.exists()):
        run = _restore(state, run, stepper)
    task.objective.train()
    ticks = run.steps if minutes is None else TIMED_TICKS
    training, left = _train(stepper, run, minutes, state, ticks), ticks - round(run.progress * ticks)
    for _ in terminal.progress(training, "Training", left) if is_leader() else training:
        pass
    task.network.load_state_dict(run.best)
    task.objective.cpu().eval()
    return run.history
