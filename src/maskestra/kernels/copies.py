"""Copies from the host to a device."""

import torch
from torch import Tensor


def sent(tensor: Tensor, device: torch.device | str) -> Tensor:
    """The tensor on this device, as from `tensor.to(device)`.

    A copy to a GPU goes through pinned memory, so it does not wait for the work queued there.
    """
    if tensor.is_cpu and torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
