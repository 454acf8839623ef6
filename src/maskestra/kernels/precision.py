"""Which floating-point type a piece of work runs in, under mixed precision."""

from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor


def compute_dtype(tensor: Tensor) -> torch.dtype:
    """The type that matrix products with this tensor run in."""
    device = tensor.device.type
    if torch.is_autocast_enabled(device):
        return torch.get_autocast_dtype(device)
    return tensor.dtype


def without_autocast(tensor: Tensor) -> AbstractContextManager[Any]:
    """Within this, work on the tensor's device keeps the type of its inputs."""
    return torch.autocast(tensor.device.type, enabled=False)


def without_cpu_upcast() -> AbstractContextManager[Any]:
    """Within this, a CPU takes a loss in the type of its logits, since an fp32 copy is slow there.

    A GPU still takes it in fp32.
    """
    return torch.autocast("cpu", enabled=False)
