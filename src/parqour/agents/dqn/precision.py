"""Mixed precision: training multiplies in bfloat16, where the processor is quick at that.

Weights, Q-values and every trained policy stay in float32.
"""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from parqour.agents.dqn.settings import DqnSettings


def training_dtype(settings: DqnSettings) -> torch.dtype:
    """Small batches gain nothing, and a stored run's older network may not take it."""
    is_quick = settings.device in ("auto", "cpu") and torch.cpu.get_capabilities().get(
        "avx512_bf16"
    )
    is_worth_it = settings.overlap and not settings.retired
    return torch.bfloat16 if is_quick and is_worth_it else torch.float32


def working_in(dtype: torch.dtype) -> AbstractContextManager[object]:
    """Make this thread's layers work in `dtype`."""
    if dtype == torch.float32 and not torch.is_autocast_enabled("cpu"):
        return nullcontext()
    return torch.autocast("cpu", torch.bfloat16, enabled=dtype != torch.float32)


def working_dtype(inputs: Tensor) -> torch.dtype:
    return torch.bfloat16 if inputs.is_cpu and torch.is_autocast_enabled("cpu") else torch.float32
