"""Losses that several heads share."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from maskestra.kernels.precision import without_cpu_upcast


def token_losses(logits: Tensor, tokens: Tensor) -> Tensor:
    """(tokens,): the cross-entropy of each token, from logits over the vocabulary."""
    with without_cpu_upcast():
        return cross_entropy(logits, tokens, reduction="none")


def choice_losses(logits: Tensor, probabilities: Tensor, several: bool) -> Tensor:
    """(items,): cross-entropy with the targets' probabilities.

    Where an item can have `several` labels, each is a separate yes or no.
    """
    if several:
        return binary_cross_entropy_with_logits(logits, probabilities, reduction="none").sum(1)
    return cross_entropy(logits, probabilities, reduction="none")
