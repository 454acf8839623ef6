"""Losses that several heads share."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy


def token_losses(logits: Tensor, tokens: Tensor) -> Tensor:
    """(tokens,): cross-entropy. A CPU keeps the logits in bf16, since an fp32 copy is slow."""
    with torch.autocast("cpu", enabled=False):
        return cross_entropy(logits, tokens, reduction="none")


def choice_losses(logits: Tensor, probabilities: Tensor, several: bool) -> Tensor:
    """(items,): cross-entropy with the targets' probabilities.

    Where an item can have `several` labels, each is a yes or no of its own.
    """
    if several:
        return binary_cross_entropy_with_logits(logits, probabilities, reduction="none").sum(1)
    return cross_entropy(logits, probabilities, reduction="none")
