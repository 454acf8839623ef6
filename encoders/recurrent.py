"""What the recurrent encoders share: a vocabulary of their own, and an LSTM decoder."""

from collections.abc import Iterable

from torch import nn

from maskestra.data.schema import Schema
from maskestra.data.tokenizer import Tokenizer
from maskestra.encoders.base import Encoder
from maskestra.layers.decoders.base import Decoder
from maskestra.layers.decoders.lstm import LSTMDecoder
from maskestra.layers.dropout import Dropout
from maskestra.layers.embedding import Embedding


class Recurrent(Encoder, abstract=True):
    """An encoder trained from nothing, on the user's words.

    Args:
        vocabulary: The most subwords that the tokenizer learns.
        lowercase: Whether the tokenizer folds letter case.
        embedding: The width of a word embedding.
        hidden: The width of one direction of each LSTM. States are twice as wide.
        dropout: The share of each state that is dropped in training.
    """

    vocabulary: int = 8000
    lowercase: bool = True
    embedding: int = 300
    hidden: int = 256
    dropout: float = 0.1

    tokenizer_settings = ("vocabulary", "lowercase")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in self.settings().items():
            is_size = type(value) is int and name != "dropout"
            if is_size:
                self.require_positive(name)
        self.require_share("dropout")

    @property
    def width(self) -> int:
        return 2 * self.hidden

    def make_tokenizer(self, texts: Iterable[str]) -> Tokenizer:
        return Tokenizer.train(texts, self.vocabulary, self.lowercase)

    def build(self, schema: Schema, tokenizer: Tokenizer) -> None:
        super().build(schema, tokenizer)
        self.words = Embedding(tokenizer.size, self.embedding)
        self.drop = Dropout(self.dropout)

    def word_embedding(self) -> nn.Embedding:
        return self.words

    def decoder(self) -> Decoder:
        return LSTMDecoder(self.tokenizer, self.words, self.width, self.hidden, self.dropout)
