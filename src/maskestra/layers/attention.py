"""Attention within groups of rows."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from maskestra.data.ragged import Ragged


def for_any_shape(device: str) -> AbstractContextManager[None]:
    """Keeps torch from cuDNN's attention, which takes several steps' time to plan a new shape."""
    if device != "cuda":
        return nullcontext()
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


def written_out(
    queries: Tensor, keys: Tensor, values: Tensor, seen: Tensor | None, scale: float | None
) -> Tensor:
    """Attention as two products. In bf16 on a CPU it is twice as fast as torch's kernel."""
    scores = (queries * (scale or queries.shape[-1] ** -0.5)) @ keys.mT
    if seen is not None:
        scores += torch.where(seen, 0, torch.finfo(scores.dtype).min).to(scores.dtype)
    return scores.softmax(-1) @ values


def attend(
    queries: Tensor, askers: Ragged, keys: Tensor, values: Tensor, groups: Ragged, heads: int = 1
) -> Tensor:
    """Let the queries of each group attend to that group's keys. Returns (queries, width).

    Only this product is padded, and it is a small share of any layer. On a CPU it runs in fp32,
    which needs no kernel for each new shape.
    """
    device, dtype = queries.device.type, queries.dtype

    def split(rows: Tensor, ragged: Ragged) -> Tensor:  # (groups, heads, longest, width / heads)
        rows = rows.float() if device == "cpu" and dtype == torch.bfloat16 else rows.to(dtype)
        return ragged.pad(rows).unflatten(2, (heads, -1)).transpose(1, 2)

    with torch.autocast(device, enabled=False), for_any_shape(device):
        key = split(keys, groups)
        value = key if values is keys else split(values, groups)
        mask = groups.mask[:, None, None]
        mixed = scaled_dot_product_attention(split(queries, askers), key, value, mask)
    return askers.unpad(mixed.transpose(1, 2)).flatten(1).to(dtype)
