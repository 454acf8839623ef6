"""Temperature scaling (Guo et al. 2017), from tallies that add up over batches and ranks."""

from collections import Counter
from math import log

import torch
from torch import Tensor

from maskestra.layers.losses import choice_losses
from maskestra.scoring import Tally

TEMPERATURES = [round(2 ** (step / 8), 3) for step in range(-12, 41)]
PRIOR_WEIGHT = 3.0  # holds the temperature near 1 on a few items, which may well be all right


def tally(logits: Tensor, probabilities: Tensor, several: bool) -> Tally:
    """The summed loss at each temperature. The arguments are those of `choice_losses`."""
    losses = [
        choice_losses(logits / temperature, probabilities, several).sum()
        for temperature in TEMPERATURES
    ]
    totals = torch.stack(losses).tolist()
    keys = map(_key, TEMPERATURES)
    return Counter(dict(zip(keys, totals, strict=True)))


def best_temperature(counts: Tally) -> float:
    """The temperature at which the tallied predictions had the lowest loss."""

    def penalised_loss(temperature: float) -> float:
        return counts[_key(temperature)] + PRIOR_WEIGHT * log(temperature) ** 2

    return min(TEMPERATURES, key=penalised_loss)


def _key(temperature: float) -> str:
    return f"loss at {temperature}"
