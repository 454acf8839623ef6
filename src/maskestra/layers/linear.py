"""Linear layers for batches whose number of rows changes at every step."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from maskestra.dialogue import Label, label_key

_HAS_ONEDNN = (
    torch.backends.mkldnn.is_available() and "AVX" in torch.backends.cpu.get_cpu_capability()
)
_WORTH_IT = 2**20  # multiplications


def compute_dtype(tensor: Tensor) -> torch.dtype:
    """The type that matrix products with this tensor run in."""
    device = tensor.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype


def _through_onednn(like: Tensor) -> bool:
    """Whether an fp32 product goes to oneDNN, which on AMD's CPUs is twice as fast as torch's MKL.
    That operator has no gradient."""
    plain = like.is_cpu and compute_dtype(like) == torch.float32
    return _HAS_ONEDNN and plain and not torch.is_grad_enabled()


def rounded(rows: int, like: Tensor) -> int:
    """A row count for a matrix product, rounded up to one of eight sizes an octave where it pays.

    On a CPU, oneDNN compiles a kernel for each new shape, which takes longer (2 ms) than most
    products here. Few shapes keep them all in its cache.
    """
    if not (like.is_cpu and compute_dtype(like) == torch.bfloat16) and not _through_onednn(like):
        return rows
    step = max(8, 1 << max(rows.bit_length() - 4, 0))
    return -(-rows // step) * step


def _product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if len(rows) * weight.numel() >= _WORTH_IT and _through_onednn(rows):
        return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return functional.linear(rows, weight, bias)


def add_products(sums: Tensor, rows: Tensor, weights: Tensor) -> None:
    """sums += rows @ weights, for a few matrices each. Rows beyond those of `sums` are dropped."""
    count = sums.shape[1]
    if _through_onednn(rows):
        for own, left, right in zip(sums, rows, weights, strict=True):
            own.add_(_product(left, right.T)[:count])
    else:
        sums.add_(torch.bmm(rows, weights)[:, :count])


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """(..., inputs) -> (..., outputs)."""
    if rows.ndim != 2:
        return linear(rows.reshape(-1, rows.shape[-1]), weight, bias).view(*rows.shape[:-1], -1)
    if not (extra := rounded(len(rows), rows) - len(rows)):
        return _product(rows, weight, bias)
    padded = functional.pad(rows.to(compute_dtype(rows)), (0, 0, 0, extra))
    return _product(padded, weight, bias)[: len(rows)]


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class NamedRows(nn.Module):
    """Parameters with a row for each label. `init_from` carries rows over by their names."""

    rows: list[str]
    square = False  # whether the columns are labels too


class Classifier(Linear, NamedRows):
    def __init__(self, width: int, labels: Sequence[Label]) -> None:
        super().__init__(width, len(labels))
        self.rows = [label_key(label) for label in labels]

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input).float()
