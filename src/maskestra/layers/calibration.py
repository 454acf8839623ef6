"""Temperature scaling (Guo et al. 2017), from tallies that add up over batches and ranks."""

from collections import Counter
from math import log

import torch
from torch import Tensor

from maskestra.layers.losses import choice_losses
from maskestra.scoring import Tally

TEMPERATURES = [round(2 ** (step / 8), 3) for step in range(-12, 41)]
DOUBT = 3.0  # holds the temperature near 1 on a few items, which may well be all right


def tally(logits: Tensor, probabilities: Tensor, several: bool) -> Tally:
    """The summed loss at each temperature. The arguments are those of `choice_losses`."""
    losses = [choice_losses(logits / t, probabilities, several).sum() for t in TEMPERATURES]
    totals = torch.stack(losses).tolist()
    return Counter({f"loss at {t}": x for t, x in zip(TEMPERATURES, totals, strict=True)})


def best_temperature(counts: Tally) -> float:
    """The temperature at which the tallied predictions had the lowest loss."""
    return min(TEMPERATURES, key=lambda t: counts[f"loss at {t}"] + DOUBT * log(t) ** 2)
