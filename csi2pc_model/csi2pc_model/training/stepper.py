"""One optimiser step: on a CPU, on a GPU in mixed precision, or across processes under torchrun."""

import atexit
import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
import torch.distributed as distributed
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from csi2pc_model.errors import InputError
from csi2pc_model.presets.common.task import Task
from csi2pc_model.runtime.devices import training_device


def is_leader() -> bool:
    """Whether this process writes the results: all but one of torchrun's do not."""
    return os.environ.get("RANK", "0") == "0"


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
        self._preparing = ThreadPoolExecutor(1)
        self._ahead: dict[int, Future[tuple[Tensor, ...]]] = {}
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
        """This process's share, in pieces of the task's `chunk` samples, if it has that."""
        if len(batch[0]) < self.processes:
            raise InputError("torchrun", f"{self.processes} processes cannot share a batch of {len(batch[0])}")
        share = [tensor.tensor_split(self.processes)[self.rank].to(self.device) for tensor in batch]
        size = getattr(self.task, "chunk", len(batch[0]))
        return list(zip(*(tensor.split(size) for tensor in share), strict=True))

    def _batch(self, step: int) -> tuple[Tensor, ...]:
        """Each batch is prepared on another thread during the step before it."""

        def prepare(step: int) -> Future[tuple[Tensor, ...]]:
            return self._preparing.submit(self.task.batch, step, np.random.default_rng([self.seed, step]))

        wanted = self._ahead.pop(step, None) or prepare(step)
        self._ahead = {step + 1: prepare(step + 1)} if step + 1 < self.task.steps else {}
        return wanted.result()

    def step(self, step: int, progress: float) -> float:
        """Everything random follows from the seed and the step, so a resumed run needs no generator's state."""
        batch = self._batch(step)
        noise_seed = hash((self.seed, step, self.rank))
        torch.default_generator.manual_seed(noise_seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(noise_seed)
        for group in self.optimiser.param_groups:
            group["lr"] = self.task.learning_rate(progress)
        self.optimiser.zero_grad()
        chunks, losses = self._chunks(batch), []
        for chunk in chunks:
            # Processes exchange gradients once, after the last chunk.
            share_later = isinstance(self.objective, DistributedDataParallel) and chunk is not chunks[-1]
            with self.objective.no_sync() if share_later else nullcontext():  # type: ignore[operator]
                with torch.autocast(self.device.type, self.low_precision, enabled=self.device.type == "cuda"):
                    loss = self.objective(*chunk) * (len(chunk[0]) * self.processes / len(batch[0]))
                self.scaler.scale(loss).backward()
            losses.append(loss.detach())
        max_gradient = getattr(self.task, "max_gradient", None)
        if max_gradient:
            self.scaler.unscale_(self.optimiser)
            nn.utils.clip_grad_norm_(self.objective.parameters(), max_gradient, foreach=True)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return float(sum(losses))
