"""Compare two computations by their outputs and their gradients."""

import pytest
import torch

from maskestra.kernels.hardware import has_bf16

# The lengths of a batch's sequences: single, equal, mixed, and enough to round the rows.
LENGTHS = [[1], [7], [1, 1, 1], [3, 1, 9, 3, 2], [5, 2] * 40 + [33]]
needs_bf16 = pytest.mark.skipif(not has_bf16("cpu"), reason="this CPU has no bf16")


def with_gradients(output, leaves):
    """The output, and the gradients of a fixed random mix of it."""
    weights = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    return [output.float(), *torch.autograd.grad((output * weights).sum(), leaves)]
