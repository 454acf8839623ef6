"""One row for each sequence of rows."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, layer_norm

from maskestra.data.batch import Inputs
from maskestra.data.ragged import Ragged
from maskestra.layers.linear import Linear


class _Peaks(torch.autograd.Function):
    """On a CPU a bag's maximum takes thirty times as long as a scatter's, whose gradient is slow.
    Rows that tie share the gradient."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, sequences: Ragged) -> Tensor:
        peaks = rows.new_zeros(len(sequences), rows.shape[1])
        owners = sequences.owner[:, None].expand_as(rows)
        peaks.scatter_reduce_(0, owners, rows, "amax", include_self=False)
        ctx.save_for_backward(rows, peaks)
        ctx.sequences = sequences
        return peaks

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        (rows, peaks), owner = ctx.saved_tensors, ctx.sequences.owner
        is_peak = peaks.index_select(0, owner).eq_(rows)
        shares = grads[0] / pool(is_peak, ctx.sequences, "sum")
        return is_peak.mul_(shares.index_select(0, owner)), None


def pool(rows: Tensor, sequences: Ragged, mode: str) -> Tensor:
    """Each sequence's sum, mean or max."""
    if mode == "max" and rows.is_cpu:
        return _Peaks.apply(rows, sequences)
    members = torch.arange(len(rows), device=rows.device)
    return embedding_bag(members, rows, sequences.tensor(sequences.offsets[:-1]), mode=mode)


def landmarks(rows: Tensor, sequences: Ragged) -> list[Tensor]:
    """Each sequence's first row, last row and maximum, normalised.

    Nothing here is learnt, so pretraining cannot turn it towards the topic as it does attention.
    """
    states = [*sequences.ends(rows), pool(rows, sequences, "max")]
    return [layer_norm(state, state.shape[1:]) for state in states]


class AttentionPooling(nn.Module):
    """Each sequence's mean row, weighted by a softmax over a learned query's scores."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.randn(width) * 0.02)

    def forward(self, rows: Tensor, sequences: Ragged) -> Tensor:
        scores = (rows * self.query.to(rows.dtype)).sum(1).to(self.query.dtype)
        weights = sequences.unpad(sequences.pad(scores, -torch.inf).softmax(1))
        return pool(rows * weights.to(rows.dtype)[:, None], sequences, "sum")


class DialoguePooling(nn.Module):
    """A dialogue's state: attention over its utterances, the maximum over its tokens' states, and
    the mean of its word embeddings.

    A topic often hangs on a few rare words, which are slow to be learnt through the layers above.
    """

    def __init__(self, width: int, words: nn.Embedding) -> None:
        super().__init__()
        self.utterances, self.words = AttentionPooling(width), words
        self.peak_norm = nn.LayerNorm(width)
        self.bag_norm = nn.LayerNorm(words.embedding_dim)
        self.mix = Linear(2 * width + words.embedding_dim, width)

    def forward(self, tokens: Tensor, in_context: Tensor, inputs: Inputs) -> Tensor:
        """(examples, width)."""
        peaks = self.peak_norm(pool(tokens, inputs.example_tokens, "max"))
        bag = self.bag_norm(pool(self.words(inputs.tokens), inputs.example_tokens, "mean"))
        return self.mix(torch.cat([self.utterances(in_context, inputs.examples), peaks, bag], 1))
