"""Scaled dot-product attention, in the kernel and the precision that suit each device.

Queries, keys and values are (batch, heads, positions, width). A mask is true where a key is seen.
"""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from maskestra.kernels.precision import without_autocast


def attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """What `scaled_dot_product_attention` gives, in the type of the queries.

    A CPU runs it in fp32 rather than bf16, since fp32 needs no new kernel for each shape.
    """
    is_bf16_on_cpu = queries.is_cpu and queries.dtype == torch.bfloat16
    dtype = torch.float32 if is_bf16_on_cpu else queries.dtype
    cast_keys = keys.to(dtype)
    cast_values = cast_keys if values is keys else values.to(dtype)
    with without_autocast(queries), for_any_shape(queries):
        mixed = scaled_dot_product_attention(queries.to(dtype), cast_keys, cast_values, mask)
    return mixed.to(queries.dtype)


def for_any_shape(queries: Tensor) -> AbstractContextManager[None]:
    """Keep torch from cuDNN's attention, which takes several steps' time to plan a new shape."""
    if not queries.is_cuda:
        return nullcontext()
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


def written_out(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float | None
) -> Tensor:
    """Attention as two products. In bf16 on a CPU it is twice as fast as torch's kernel."""
    if scale is None:
        scale = queries.shape[-1] ** -0.5
    scores = (queries * scale) @ keys.mT
    if mask is not None:
        lowest = torch.finfo(scores.dtype).min
        scores += torch.where(mask, 0, lowest).to(scores.dtype)
    return scores.softmax(-1) @ values
