"""Matrix products for batches whose number of rows changes at every step.

On a CPU they go to oneDNN, which on AMD's is twice as fast in fp32 as torch's default, MKL.
Elsewhere, and where oneDNN does not work, they are torch's own products.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from maskestra.kernels import onednn
from maskestra.kernels.precision import compute_dtype, without_autocast

_FEWEST_MULTIPLICATIONS = 2**21  # a smaller fp32 product is quicker without oneDNN
_FEWEST_ROWS_TO_PACK = 2048  # with fewer, packing a weight costs more than it saves
_ROWS_OF_A_TIME_STEP = 64  # a typical count, for which recurrent weights are packed


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """What `torch.nn.functional.linear` gives: (..., inputs) -> (..., outputs)."""
    if rows.ndim != 2:
        flat = rows.reshape(-1, rows.shape[-1])
        return linear(flat, weight, bias).view(*rows.shape[:-1], len(weight))
    is_small = len(rows) * weight.numel() < _FEWEST_MULTIPLICATIONS
    is_quick_anyway = is_small and compute_dtype(rows) == torch.float32
    if is_quick_anyway or len(rows) == 0 or not _uses_onednn(rows):
        return functional.linear(rows, weight, bias)
    return _Linear.apply(rows, weight, bias)


def outer_sum(left: Tensor, right: Tensor) -> Tensor:
    """left.T @ right, as for a weight's gradient. The number of rows is already rounded."""
    if left.dtype != torch.float32 or not _uses_onednn(left):
        return left.T @ right
    # oneDNN copies its first argument, so that should be the narrower one.
    if left.shape[1] <= right.shape[1]:
        return _multiply(left.T, right.T)
    return _multiply(right.T, left.T).T


def rounded(rows: int, like: Tensor) -> int:
    """The number of rows to give a product with tensors like this one. It is at least `rows`.

    oneDNN compiles a kernel for each new shape, which takes longer (2 ms) than most products
    here. With few distinct shapes, all the kernels stay in its cache.
    """
    return _round_up(rows) if _uses_onednn(like) else rows


class Multiplier:
    """A few matrices, (matrices, inputs, outputs), laid out for many products without gradient."""

    def __init__(self, weights: Tensor) -> None:
        self.weights = weights.contiguous()
        self.packed = []
        if weights.dtype == torch.float32 and _uses_onednn(weights):
            self.packed = [onednn.pack(weight.T, _ROWS_OF_A_TIME_STEP) for weight in self.weights]

    def add_to(self, sums: Tensor, rows: Tensor) -> None:
        """sums += rows @ weights, for each matrix. Rows beyond those of `sums` are dropped."""
        wanted = sums.shape[1]
        multiplications = rows.shape[1] * self.weights.numel()
        if self.packed and multiplications >= _FEWEST_MULTIPLICATIONS:
            for own_sums, own_rows, weight in zip(sums, rows, self.packed, strict=True):
                own_sums.add_(onednn.multiply(own_rows, weight)[:wanted])
        else:
            sums.add_(torch.bmm(rows, self.weights)[:, :wanted])


def _uses_onednn(like: Tensor) -> bool:
    if not (like.is_cpu and torch.backends.mkldnn.enabled):
        return False
    return onednn.works(compute_dtype(like))


def _round_up(count: int) -> int:
    """To one of eight sizes between each power of two and the next, and to a multiple of 8."""
    step = max(8, 2 ** count.bit_length() // 16)
    return (count + step - 1) // step * step


def _padded(rows: Tensor, dtype: torch.dtype) -> Tensor:
    """The rows in this type, followed by rows of zeros up to a rounded count."""
    count = _round_up(len(rows))
    if count == len(rows):
        return rows.to(dtype)
    padded = rows.new_empty(count, rows.shape[1], dtype=dtype)
    padded[: len(rows)] = rows
    padded[len(rows) :] = 0
    return padded


def _multiply(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if len(rows) >= _FEWEST_ROWS_TO_PACK:
        weight = onednn.pack(weight, len(rows))
    return onednn.multiply(rows, weight, bias)


class _Linear(torch.autograd.Function):
    """oneDNN's product on a rounded number of rows, with its gradient written out."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        dtype = compute_dtype(rows)
        padded = _padded(rows, dtype)
        weight = weight.to(dtype)
        if bias is not None:
            bias = bias.to(dtype)
        ctx.save_for_backward(padded, weight)
        product = _multiply(padded, weight, bias)
        return product[: len(rows)].detach()  # an autograd function may not return a view

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (d_product,) = grads
        rows, weight = ctx.saved_tensors
        wants_rows, wants_weight, wants_bias = ctx.needs_input_grad
        with without_autocast(rows):
            d_padded = _padded(d_product, weight.dtype)
            d_rows = _multiply(d_padded, weight.T)[: len(d_product)] if wants_rows else None
            d_weight = outer_sum(d_padded, rows) if wants_weight else None
            d_bias = d_padded.sum(0) if wants_bias else None
        return d_rows, d_weight, d_bias
