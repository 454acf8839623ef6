"""Dropout with few random numbers, since on a CPU drawing them is most of its cost."""

import torch
from torch import Tensor
from torch.nn import functional

_LEVELS = 256  # the values of a random byte


def dropout(values: Tensor, rate: float) -> Tensor:
    """What `torch.nn.functional.dropout` does in training.

    On a CPU each value gets one byte of a 64-bit random number, so the rate moves in 256ths.
    """
    if rate == 0 or not values.is_cpu:
        return functional.dropout(values, rate)
    dropped_levels = min(round(rate * _LEVELS), _LEVELS - 1)
    scale = _LEVELS / (_LEVELS - dropped_levels)

    count = values.numel()
    numbers = torch.empty(count // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
    random_bytes = numbers.view(torch.uint8)[:count].view(values.shape)
    kept = random_bytes.to(values.dtype).ge_(dropped_levels)
    return values * kept.mul_(scale)
