"""Token vectors from spellings."""

import torch
from torch import Tensor, nn

from maskestra.data.tokenizer import Tokenizer
from maskestra.layers.embedding import Embedding
from maskestra.layers.linear import Linear

LONGEST = 14  # the characters of a token that are read
SPAN = 3  # the characters that a filter sees at once
SYMBOLS = 512  # a byte-level token is spelt in code points below this
BOUNDARY = "\0"  # stands before and after each spelling


class CharacterCNN(nn.Module):
    """A convolution over a token's characters, max-pooled. A masked token is spelt as the mask."""

    spellings: Tensor  # (vocabulary, LONGEST + 2)

    def __init__(self, tokenizer: Tokenizer, embedding: int, filters: int) -> None:
        super().__init__()
        spellings = torch.tensor([_spelling(token) for token in tokenizer.tokens()])
        self.register_buffer("spellings", spellings, persistent=False)
        self.symbols = Embedding(SYMBOLS, embedding)
        self.convolution = Linear(SPAN * embedding, filters)

    def forward(self, tokens: Tensor) -> Tensor:
        """(tokens,) -> (tokens, filters)."""
        characters = self.symbols(self.spellings[tokens])  # (tokens, characters, embedding)
        spans = characters.unfold(1, SPAN, 1).flatten(2)  # (tokens, spans, embedding * SPAN)
        features = self.convolution(spans)  # (tokens, spans, filters)
        return features.max(1).values.tanh()


def _spelling(token: str) -> list[int]:
    padded = (BOUNDARY + token[:LONGEST]).ljust(LONGEST + 2, BOUNDARY)
    return [ord(character) % SYMBOLS for character in padded]
