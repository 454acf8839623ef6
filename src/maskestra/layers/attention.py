"""Attention within groups of rows."""

from torch import Tensor

from maskestra.data.ragged import Ragged
from maskestra.kernels.attention import attention


def attend(
    queries: Tensor,
    query_groups: Ragged,
    keys: Tensor,
    values: Tensor,
    key_groups: Ragged,
    heads: int = 1,
) -> Tensor:
    """Let the queries of each group attend to that group's keys. Returns (queries, width).

    Only this product is padded, and it is a small share of any layer.
    """

    def by_head(rows: Tensor, groups: Ragged) -> Tensor:
        """(rows, width) -> (groups, heads, longest, width / heads)."""
        return groups.pad(rows).unflatten(2, (heads, -1)).transpose(1, 2)

    padded_queries = by_head(queries, query_groups)
    padded_keys = by_head(keys, key_groups)
    padded_values = padded_keys if values is keys else by_head(values, key_groups)
    mixed = attention(padded_queries, padded_keys, padded_values, key_groups.mask[:, None, None])
    return query_groups.unpad(mixed.transpose(1, 2)).flatten(1)
