"""The private operators through which torch reaches oneDNN's matrix product on a CPU."""

from functools import cache

import torch
from torch import Tensor

from maskestra.kernels import probe

# The types that the product is used in, and how far its rounding may take it from the exact one.
TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 2e-2}


def multiply(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """rows @ weight.T + bias, without a gradient. The weight may be a packed one."""
    if not weight.is_mkldnn:
        weight = _without_gaps(weight)
    if bias is not None:
        bias = bias.contiguous()  # the operator ignores a bias's stride, and reads other numbers
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def pack(weight: Tensor, rows: int) -> Tensor:
    """The weight in the layout that oneDNN prefers for products with about this many rows."""
    return torch.ops.mkldnn._reorder_linear_weight(_without_gaps(weight), rows)


def _without_gaps(weight: Tensor) -> Tensor:
    """Copy a weight that is a slice of a wider matrix.

    For such a weight oneDNN has only its reference kernel, which is hundreds of times slower.
    """
    if weight.is_contiguous() or weight.T.is_contiguous():
        return weight
    is_transposed = weight.stride(0) < weight.stride(1)
    return weight.T.contiguous().T if is_transposed else weight.contiguous()


@cache
def allows_bf16() -> bool:
    """Whether oneDNN has bf16 kernels for this CPU. They may still be emulated."""
    try:
        return torch.ops.mkldnn._is_mkldnn_bf16_supported() is True
    except Exception:
        return False


@cache
def works(dtype: torch.dtype) -> bool:
    """Whether `multiply` and `pack` suit this CPU and give the right numbers in this type."""
    if dtype not in TOLERANCES or not torch.backends.mkldnn.is_available():
        return False
    if "AVX" not in torch.backends.cpu.get_cpu_capability():
        return False
    if dtype == torch.bfloat16 and not allows_bf16():
        return False

    rows = probe.sample(8, 24, dtype=dtype)
    weight = probe.sample(16, 24, dtype=dtype)
    bias = probe.sample(16, dtype=dtype)
    exact = rows.double() @ weight.double().T
    column_major = weight.T.contiguous().T
    tolerance = TOLERANCES[dtype]
    return (
        probe.gives(lambda: multiply(rows, weight, bias), exact + bias, tolerance)
        and probe.gives(lambda: multiply(rows, column_major), exact, tolerance)
        and probe.gives(lambda: multiply(rows, pack(weight, 64), bias), exact + bias, tolerance)
        and probe.gives(lambda: multiply(rows, pack(column_major, 64)), exact, tolerance)
    )
