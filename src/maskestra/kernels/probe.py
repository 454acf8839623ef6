"""Try a private operator of torch before relying on it, since any release may change it."""

import math
from collections.abc import Callable

import torch
from torch import Tensor


def sample(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Varied numbers between -1 and 1. They are made without any random generator."""
    places = torch.arange(math.prod(shape), dtype=torch.float64, device="cpu")
    return places.square().sin().view(shape).to(dtype)


def gives(trick: Callable[[], Tensor], expected: Tensor, tolerance: float) -> bool:
    """Whether the trick runs, and its result is within this tolerance of the expected one."""
    try:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            found = trick()
        if found.shape != expected.shape:
            return False
        return torch.allclose(found.double(), expected.double(), rtol=tolerance, atol=tolerance)
    except Exception:  # an operator that has changed may raise anything
        return False
