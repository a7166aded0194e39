"""What this machine's processors can run."""

import os
from functools import cache

import torch

from csi2pc_model.reporting import warn


@cache
def usable_gpu() -> torch.device | None:
    """This process's GPU, if torch can run on it. torch also lists GPUs that its build has no kernels for."""
    if not torch.cuda.is_available():
        return None
    gpu = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    try:
        ones = torch.ones(2, 2, device=gpu)
        (ones @ ones).sum().item()
    except RuntimeError as error:
        warn(f"torch cannot run on this machine's GPU, so the CPU is used: {str(error).splitlines()[0]}")
        return None
    return gpu


def training_device() -> torch.device:
    return usable_gpu() or torch.device("cpu")


def native_bfloat16() -> bool:
    """Whether the CPU has instructions for bfloat16. Emulating it is many times slower than float32."""
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
