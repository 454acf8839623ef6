"""Features come in named blocks, each a dense tensor or a sparse matrix with a row for each item.

A block's scale says how much it is expected to matter. Sparse blocks stay on the host.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from maskestra.data.ragged import Array, Ragged
from maskestra.kernels.copies import sent
from maskestra.kernels.precision import without_autocast

Block = Any  # a Tensor or a `scipy.sparse.csr_array`, (items, width)
Features = dict[str, Block]


def rows_of(block: Block, rows: Array, kept: Array | None = None) -> Block:
    """Some rows of a block. Those for which `kept` is false become zero."""
    if isinstance(block, Tensor):
        chosen = block.index_select(0, sent(torch.from_numpy(rows), block.device))
    else:
        chosen = block[rows]
    return chosen if kept is None else scaled(chosen, kept)


def scaled(block: Block, factors: Array) -> Block:
    """Each row times its factor."""
    factors = factors.astype(np.float32)
    if isinstance(block, Tensor):
        return block * sent(torch.from_numpy(factors), block.device)[:, None]
    return sparse.diags_array(factors, format="csr") @ block


def means(block: Block, sequences: Ragged) -> Block:
    """(sequences, width): the mean row of each sequence."""
    shares = np.repeat(1 / sequences.lengths, sequences.lengths).astype(np.float32)
    averaging = sparse.csr_array((shares, np.arange(len(shares)), sequences.offsets))
    return product(averaging, block) if isinstance(block, Tensor) else averaging @ block


def joined(blocks: Sequence[Block]) -> Block:
    """The rows of all the blocks, on the host."""
    if isinstance(blocks[0], Tensor):
        return torch.cat([block.cpu() for block in blocks])
    return sparse.vstack(blocks, format="csr")


def product(block: Block, weight: Tensor) -> Tensor:
    """(items, width) x (width, outputs), in fp32 and with a gradient for the weight."""
    with without_autocast(weight):
        if isinstance(block, Tensor):
            return block @ weight
        arrays = block.indices, block.indptr[:-1], block.data
        columns, starts, values = (sent(torch.from_numpy(x), weight.device) for x in arrays)
        bags = columns.long(), weight, starts.long()
        return embedding_bag(*bags, mode="sum", per_sample_weights=values.type_as(weight))


def transposed(block: Block) -> Block:
    """(width, items)."""
    return block.T if isinstance(block, Tensor) else block.T.tocsr()


def gram(block: Block) -> Tensor:
    """(items, items): the dot product of each pair of rows."""
    if isinstance(block, Tensor):
        return block @ block.T
    return torch.from_numpy((block @ block.T).toarray())
