"""The sum, the mean or the maximum of each sequence's rows."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from maskestra.kernels.sequences import Sequences


def reduce(rows: Tensor, sequences: Sequences, mode: str) -> Tensor:
    """(rows, width) -> (sequences, width). The mode is "sum", "mean" or "max"."""
    if mode == "max" and rows.is_cpu:
        return _ScatterMaximum.apply(rows, sequences)
    return reduce_as_bags(rows, sequences, mode)


def reduce_as_bags(rows: Tensor, sequences: Sequences, mode: str) -> Tensor:
    """The plain form of `reduce`, in which each sequence is a bag of embeddings."""
    members = torch.arange(len(rows), device=rows.device)
    return embedding_bag(members, rows, sequences.starts, mode=mode)


class _ScatterMaximum(torch.autograd.Function):
    """On a CPU a scatter finds the maximum thirty times as fast as a bag.

    The scatter's own gradient is slow, so it is written out. Rows that tie share the gradient.
    """

    @staticmethod
    def forward(ctx: Any, rows: Tensor, sequences: Sequences) -> Tensor:
        maxima = rows.new_zeros(len(sequences), rows.shape[1])
        owners = sequences.owner[:, None].expand_as(rows)
        maxima.scatter_reduce_(0, owners, rows, "amax", include_self=False)
        ctx.save_for_backward(rows, maxima)
        ctx.sequences = sequences
        return maxima

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        (d_maxima,) = grads
        rows, maxima = ctx.saved_tensors
        owner = ctx.sequences.owner
        is_maximum = maxima.index_select(0, owner).eq_(rows)  # ones and zeros, in the rows' type
        shares = d_maxima / reduce_as_bags(is_maximum, ctx.sequences, "sum")
        return is_maximum.mul_(shares.index_select(0, owner)), None
