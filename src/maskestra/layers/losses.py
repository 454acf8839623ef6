"""Losses that several heads share."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy


def token_losses(logits: Tensor, tokens: Tensor) -> Tensor:
    """(tokens,): cross-entropy. A CPU keeps the logits in bf16, since an fp32 copy is slow."""
    with torch.autocast("cpu", enabled=False):
        return cross_entropy(logits, tokens, reduction="none")


def set_truth(logits: Tensor, labels: Tensor) -> Tensor:
    """Ones and zeros like the logits, from (items, k) indices or ABSENT."""
    return logits.new_zeros(len(logits), logits.shape[1] + 1).scatter_(1, labels + 1, 1.0)[:, 1:]


def set_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """(items,): binary cross-entropy summed over labels."""
    truth = set_truth(logits, labels)
    return binary_cross_entropy_with_logits(logits, truth, reduction="none").sum(1)
