"""Pooling, which gives one row for each sequence of rows."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from maskestra.data.batch import Inputs
from maskestra.data.ragged import Ragged
from maskestra.kernels import segments
from maskestra.layers.linear import Linear


def pool(rows: Tensor, sequences: Ragged, mode: str) -> Tensor:
    """Each sequence's "sum", "mean" or "max": (rows, width) -> (sequences, width)."""
    return segments.reduce(rows, sequences, mode)


def first_last_and_max(rows: Tensor, sequences: Ragged) -> list[Tensor]:
    """Each sequence's first row, last row and maximum, normalised.

    These have no weights, so pretraining cannot turn them towards the topic as it does attention.
    """
    first, last = sequences.ends(rows)
    maximum = pool(rows, sequences, "max")
    return [layer_norm(state, state.shape[1:]) for state in (first, last, maximum)]


class AttentionPooling(nn.Module):
    """Each sequence's mean row, weighted by a softmax over a learned query's scores."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.randn(width) * 0.02)

    def forward(self, rows: Tensor, sequences: Ragged) -> Tensor:
        """(rows, width) -> (sequences, width)."""
        scores = (rows * self.query.type_as(rows)).sum(1)
        padded_scores = sequences.pad(scores.type_as(self.query), -torch.inf)
        weights = sequences.unpad(padded_scores.softmax(1))
        return pool(rows * weights.type_as(rows)[:, None], sequences, "sum")


class DialoguePooling(nn.Module):
    """One state for a whole dialogue.

    It joins attention over the utterances, the maximum of the token states, and the mean of the
    word embeddings. A topic often hangs on a few rare words, which the last two carry directly.
    """

    def __init__(self, width: int, words: nn.Embedding) -> None:
        super().__init__()
        self.utterances = AttentionPooling(width)
        self.words = words
        self.peak_norm = nn.LayerNorm(width)
        self.bag_norm = nn.LayerNorm(words.embedding_dim)
        self.mix = Linear(2 * width + words.embedding_dim, width)

    def forward(self, tokens: Tensor, in_context: Tensor, inputs: Inputs) -> Tensor:
        """(examples, width), from the states of the tokens and of the utterances."""
        maximum = self.peak_norm(pool(tokens, inputs.example_tokens, "max"))
        words = self.words(inputs.tokens)
        bag_of_words = self.bag_norm(pool(words, inputs.example_tokens, "mean"))
        attended = self.utterances(in_context, inputs.examples)
        return self.mix(torch.cat([attended, maximum, bag_of_words], 1))
