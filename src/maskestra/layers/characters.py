import torch
from torch import Tensor, nn

from maskestra.data.tokenizer import Tokenizer
from maskestra.layers.embedding import Embedding
from maskestra.layers.linear import Linear

LONGEST, SPAN, SYMBOLS = 14, 3, 512  # a byte-level token is spelt in symbols below 512


class CharacterCNN(nn.Module):
    """A vector from a token's spelling. A masked token is spelt as the mask."""

    spellings: Tensor

    def __init__(self, tokenizer: Tokenizer, embedding: int, filters: int) -> None:
        super().__init__()
        spelt = [f"\0{token[:LONGEST]}".ljust(LONGEST + 2, "\0") for token in tokenizer.tokens()]
        codes = torch.tensor([[ord(symbol) % SYMBOLS for symbol in token] for token in spelt])
        self.register_buffer("spellings", codes, persistent=False)
        self.symbols = Embedding(SYMBOLS, embedding)
        self.convolution = Linear(SPAN * embedding, filters)

    def forward(self, tokens: Tensor) -> Tensor:
        spans = self.symbols(self.spellings[tokens]).unfold(1, SPAN, 1).flatten(2)
        features = self.convolution(spans.flatten(0, 1)).unflatten(0, spans.shape[:2])
        return features.max(1).values.tanh()
