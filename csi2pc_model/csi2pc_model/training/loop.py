"""The one training loop: it paces a run, keeps its best weights, and saves it for resuming."""

import copy
import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from itertools import repeat
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from csi2pc_model.errors import InputError
from csi2pc_model.files import staged
from csi2pc_model.presets.common.task import Task
from csi2pc_model.reporting import inform, progress
from csi2pc_model.training.stepper import Stepper, is_leader

CHECKS = 20  # validations in a run
SAVE_EVERY_S = 60.0
VALIDATION_SHARE = 0.15  # of the time, at most, when it is limited
CLOCK_GRACE = 0.02  # of the time limit, so that slow first steps do not change a run that fits in it
TIMED_TICKS = 1000  # the length of the progress bar, where the clock may end the run before the steps do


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
        saved = BytesIO()  # on a full disk, torch would raise an error that names neither file nor cause
        torch.save({"run": vars(run)} | {name: part.state_dict() for name, part in _parts(stepper).items()}, saved)
        with staged(state, replace=True) as draft, draft.open("wb") as file:
            file.write(saved.getbuffer())
            file.flush()
            os.fsync(file.fileno())


def _restore(state: Path, fresh: Run, stepper: Stepper) -> Run:
    try:
        saved = stepper.from_leader(torch.load(state, "cpu", weights_only=True) if is_leader() else None)
        run = Run(**saved["run"])
        for name, part in _parts(stepper).items():
            part.load_state_dict(saved[name])
    except Exception as error:  # torch has no one type for a damaged file
        raise InputError(state, "is damaged, or from a run with other settings; train from the beginning") from error
    if (run.seed, run.steps) != (fresh.seed, fresh.steps):
        raise InputError(state, f"is from another run, of {run.steps} steps with seed {run.seed}")
    if is_leader():
        inform(f"Resuming at step {run.step}")
    return run


def _validate(task: Task, run: Run) -> None:
    started = time.monotonic()
    task.objective.eval()
    with torch.no_grad():
        error = task.validate()
    task.objective.train()
    training = sum(run.losses) / len(run.losses)
    if not math.isfinite((error or 0) + training):
        raise InputError("training", f"the loss is not finite by step {run.step}; try a lower learning rate")
    figures = {"step": run.step, "seconds": run.seconds, "training": training}
    if error is not None:
        figures["validation"] = error
    best_so_far = error is None or all(error <= entry.get("validation", math.inf) for entry in run.history)
    if best_so_far or getattr(task, "keeps_last", False):
        run.best = copy.deepcopy(task.network.state_dict())
        figures["kept"] = 1.0  # until a later check's weights replace them
    run.history.append(figures)
    run.losses.clear()
    run.validation_seconds += time.monotonic() - started


def _paced(run: Run, limit_s: float) -> tuple[float, bool]:
    """The progress by the steps or by the clock, whichever is ahead, and whether there is time for a validation."""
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
        yield from repeat(None, round(run.progress * ticks) - round(before * ticks))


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
    training = _train(stepper, run, minutes, state, ticks)
    if is_leader():
        training = progress(training, "Training", ticks - round(run.progress * ticks))
    for _ in training:  # the steps are taken as the generator is consumed
        pass
    task.network.load_state_dict(run.best)
    task.objective.cpu().eval()
    return run.history
