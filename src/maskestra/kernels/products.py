"""Matrix products for batches whose number of rows changes at every step.

On a CPU they go to oneDNN, which on AMD's is twice as fast in fp32 as torch's default, MKL.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_HAS_ONEDNN = (
    torch.backends.mkldnn.is_available() and "AVX" in torch.backends.cpu.get_cpu_capability()
)
_WORTH_IT = 2**21  # multiplications
_WORTH_PACKING = 2048  # rows


def compute_dtype(tensor: Tensor) -> torch.dtype:
    """The type that matrix products with this tensor run in."""
    device = tensor.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype


def _has_kernels(like: Tensor) -> bool:
    if not (like.is_cpu and _HAS_ONEDNN and torch.backends.mkldnn.enabled):
        return False
    dtype = compute_dtype(like)
    return dtype == torch.float32 or (
        dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def rounded(rows: int, like: Tensor) -> int:
    """A row count for a matrix product, rounded up to one of eight sizes an octave where it pays.

    oneDNN compiles a kernel for each new shape, which takes longer (2 ms) than most products
    here. Few shapes keep them all in its cache.
    """
    return _round(rows) if _has_kernels(like) else rows


def _round(rows: int) -> int:
    step = max(8, 1 << max(rows.bit_length() - 4, 0))
    return -(-rows // step) * step


def _grown(rows: Tensor, dtype: torch.dtype) -> Tensor:
    """In this type, with zeros up to a rounded count."""
    if (count := _round(len(rows))) == len(rows):
        return rows.to(dtype)
    grown = rows.new_empty(count, rows.shape[1], dtype=dtype)
    grown[: len(rows)], grown[len(rows) :] = rows, 0
    return grown


def _onednn(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """rows @ weight.T + bias. This operator has no gradient."""
    if len(rows) >= _WORTH_PACKING and not weight.is_mkldnn:
        weight = torch.ops.mkldnn._reorder_linear_weight(weight, len(rows))
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def outer_sum(left: Tensor, right: Tensor) -> Tensor:
    """left.T @ right, as for a weight's gradient. The rows are already rounded."""
    if left.dtype != torch.float32 or not _has_kernels(left):
        return left.T @ right
    if left.shape[1] <= right.shape[1]:  # its first argument is copied, so that is the narrow one
        return _onednn(left.T, right.T)
    return _onednn(right.T, left.T).T


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        dtype = compute_dtype(rows)
        grown, weight = _grown(rows, dtype), weight.to(dtype)
        ctx.save_for_backward(grown, weight)
        product = _onednn(grown, weight, bias if bias is None else bias.to(dtype))
        return product[: len(rows)].detach()  # a function may not return a view

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (rows, weight), wanted = ctx.saved_tensors, ctx.needs_input_grad
        with torch.autocast("cpu", enabled=False):
            grad = _grown(grads[0], weight.dtype)
            return (
                _onednn(grad, weight.T)[: len(grads[0])] if wanted[0] else None,
                outer_sum(grad, rows) if wanted[1] else None,
                grad.sum(0) if wanted[2] else None,
            )


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """(..., inputs) -> (..., outputs)."""
    if rows.ndim != 2:
        return linear(rows.reshape(-1, rows.shape[-1]), weight, bias).view(*rows.shape[:-1], -1)
    small = len(rows) * weight.numel() < _WORTH_IT and compute_dtype(rows) == torch.float32
    if small or not len(rows) or not _has_kernels(rows):
        return functional.linear(rows, weight, bias)
    return _Linear.apply(rows, weight, bias)


class Multiplier:
    """A few matrices, (matrices, inputs, outputs), laid out for many products without gradient."""

    def __init__(self, weights: Tensor) -> None:
        self.weights, self.packed = weights.contiguous(), []
        if weights.dtype == torch.float32 and _has_kernels(weights):
            self.packed = [torch.ops.mkldnn._reorder_linear_weight(w.T, 64) for w in self.weights]

    def add_to(self, sums: Tensor, rows: Tensor) -> None:
        """sums += rows @ weights. Rows beyond those of `sums` are dropped."""
        count = sums.shape[1]
        if self.packed and rows.shape[1] * self.weights.numel() >= _WORTH_IT:
            for own, left, weight in zip(sums, rows, self.packed, strict=True):
                own.add_(_onednn(left, weight)[:count])
        else:
            sums.add_(torch.bmm(rows, self.weights)[:, :count])
