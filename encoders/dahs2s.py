"""Cohan et al. (2018), A Discourse-Aware Attention Model for Abstractive Summarization."""

from torch import Tensor

from maskestra.data.batch import Inputs
from maskestra.data.schema import Schema
from maskestra.data.tokenizer import Tokenizer
from maskestra.encoders.hierarchical import Hierarchical
from maskestra.layers.decoders.base import Decoder
from maskestra.layers.decoders.pointer import PointerDecoder
from maskestra.layers.linear import Linear


class DAHS2S(Hierarchical):
    """Word and utterance BiLSTMs, and a decoder that attends to both levels and can copy."""

    def build(self, schema: Schema, tokenizer: Tokenizer) -> None:
        super().build(schema, tokenizer)
        self.combine = Linear(self.width, self.width)

    def summarise(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        last_states = super().summarise(tokens, inputs)
        return self.combine(last_states).relu()

    def decoder(self) -> Decoder:
        return PointerDecoder(self.tokenizer, self.words, self.width, self.hidden, self.dropout)
