"""Temperature scaling (Guo et al. 2017), from tallies that add up over batches and ranks."""

from collections import Counter
from collections.abc import Callable
from math import log

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from maskestra.scoring import Tally

TEMPERATURES = [round(2 ** (step / 8), 3) for step in range(-12, 41)]
DOUBT = 3.0  # holds the temperature near 1 on a few items, which may well be all right


def tally(loss: Callable[[float], Tensor]) -> Tally:
    """The summed loss at each temperature."""
    losses = torch.stack([loss(temperature) for temperature in TEMPERATURES]).tolist()
    return Counter({f"loss at {t}": x for t, x in zip(TEMPERATURES, losses, strict=True)})


def binary_tally(logits: Tensor, truth: Tensor) -> Tally:
    return tally(lambda t: binary_cross_entropy_with_logits(logits / t, truth, reduction="sum"))


def best_temperature(counts: Tally) -> float:
    return min(TEMPERATURES, key=lambda t: counts[f"loss at {t}"] + DOUBT * log(t) ** 2)
