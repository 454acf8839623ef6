"""Word and role embeddings, and the way back from a state to words."""

import torch
from torch import Tensor, nn

from maskestra.data.batch import TURNS, UNKNOWN_TURN
from maskestra.data.masking import FIRST_ROLE, NO_ROLE
from maskestra.data.schema import Labels
from maskestra.dialogue import label_key
from maskestra.kernels.products import linear
from maskestra.layers.linear import Linear, NamedRows

# Embeddings are stored small and scaled up on the way in, so that Adam moves them quickly and
# the tied output starts with small logits.
SPREAD = 0.05  # the standard deviation of the stored weights
SCALE = 8.0


class Embedding(nn.Embedding):
    """A table of vectors that are stored small and read `SCALE` times as large."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=SPREAD)
        self._fill_padding_idx_with_zero()

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) * SCALE


class BorrowedEmbedding(nn.Embedding):
    """A pretrained table, whatever its scale, read at the scale of ours."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__(len(weight), weight.shape[1], _weight=weight)
        self.weight = weight  # the same parameter, so that the two stay tied

    def forward(self, input: Tensor) -> Tensor:
        normalised = nn.functional.layer_norm(super().forward(input), [self.embedding_dim])
        return normalised * (SPREAD * SCALE)


class RoleEmbedding(Embedding, NamedRows):
    """A vector for each role. That of an absent or unseen role is zero."""

    def __init__(self, roles: Labels, width: int) -> None:
        super().__init__(FIRST_ROLE + len(roles), width, padding_idx=NO_ROLE)
        # No role's key starts with a space.
        self.rows = [" none", " hidden", *map(label_key, roles.names)]


class SpeakerEmbedding(nn.Module):
    """A vector for an utterance's role and whether the speaker changed, or zero if unknown."""

    def __init__(self, roles: Labels, width: int) -> None:
        super().__init__()
        self.roles = RoleEmbedding(roles, width)
        self.turns = Embedding(len(TURNS), width, padding_idx=UNKNOWN_TURN)

    def forward(self, roles: Tensor, turns: Tensor) -> Tensor:
        """(utterances,) each -> (utterances, width)."""
        return self.roles(roles) + self.turns(turns)


class WordOutput(nn.Module):
    """Logits over the vocabulary, through the word embeddings themselves (tied weights)."""

    def __init__(self, width: int, words: nn.Embedding) -> None:
        super().__init__()
        size = words.embedding_dim
        norm = nn.LayerNorm(size)
        if isinstance(words, BorrowedEmbedding):  # start with logits as small as those of ours
            norm.weight.data *= SPREAD / words.weight.data.std()
        self.transform = nn.Sequential(Linear(width, size), nn.GELU(), norm)
        self.weight = words.weight
        self.bias = nn.Parameter(torch.zeros(words.num_embeddings))

    def forward(self, states: Tensor) -> Tensor:
        """(rows, width) -> (rows, vocabulary)."""
        return linear(self.transform(states), self.weight, self.bias)
