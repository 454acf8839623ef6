"""The Transformer block, over sequences of unequal length."""

import torch
from torch import Tensor, nn

from maskestra.data.ragged import Ragged
from maskestra.kernels.products import linear
from maskestra.layers.attention import attend
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Linear


class TransformerBlock(nn.Module):
    """Self-attention within each sequence, then a feed-forward layer, each normalised first."""

    def __init__(self, width: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.project = Linear(width, 3 * width)
        self.mix = Linear(width, width)
        self.feedforward = nn.Sequential(
            nn.LayerNorm(width), Linear(width, feedforward), nn.ReLU(), Linear(feedforward, width)
        )
        self.dropout = Dropout(dropout)

    def _bias(self) -> Tensor:
        """The projection's bias, in which the keys' part is not trained.

        A bias on the keys changes nothing, so Adam would only magnify its rounding noise.
        """
        queries, keys, values = self.project.bias.chunk(3)
        return torch.cat([queries, keys.detach(), values])

    def forward(self, rows: Tensor, sequences: Ragged) -> Tensor:
        """(rows, width) in and out."""
        projected = linear(self.attention_norm(rows), self.project.weight, self._bias())
        queries, keys, values = projected.chunk(3, 1)
        attended = attend(queries, sequences, keys, values, sequences, self.heads)
        rows = rows + self.dropout(self.mix(attended))
        return rows + self.dropout(self.feedforward(rows))
