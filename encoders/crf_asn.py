"""Chen et al. (2018), Dialogue Act Recognition via CRF-Attentive Structured Network."""

import torch
from torch import Tensor

from maskestra.data.batch import Inputs
from maskestra.data.schema import Schema
from maskestra.data.tokenizer import Tokenizer
from maskestra.encoders.hierarchical import Hierarchical
from maskestra.layers.attention import attend
from maskestra.layers.characters import CharacterCNN
from maskestra.layers.crf import CRF
from maskestra.layers.linear import Linear
from maskestra.layers.pooling import pool
from maskestra.layers.rnn import GRU, RNN


class CRFASN(Hierarchical):
    """Words with their spellings, BiGRUs, a memory hop, structured attention, and a CRF for tags.

    Args:
        character_embedding: The width of a character embedding.
        character_filters: The width of the vector that a word's spelling gives.
    """

    character_embedding: int = 16
    character_filters: int = 100

    crf = True

    def build(self, schema: Schema, tokenizer: Tokenizer) -> None:
        super().build(schema, tokenizer)
        self.spelling = CharacterCNN(tokenizer, self.character_embedding, self.character_filters)
        self.selectability = Linear(self.width, 1)
        self.selection = CRF(2)  # each utterance is left out or selected
        self.selected = Linear(self.width, self.width)

    @property
    def word_width(self) -> int:
        return self.embedding + self.character_filters

    def make_rnn(self, inputs: int) -> RNN:
        return GRU(inputs, self.hidden)

    def embed(self, words: Tensor) -> Tensor:
        return torch.cat([self.words(words), self.spelling(words)], 1)

    def relate(self, utterances: Tensor, inputs: Inputs) -> Tensor:
        windows = inputs.windows

        # The memory hop: each utterance attends to the recurrent states of its window.
        memory = super().relate(utterances, inputs)
        queries = utterances.index_select(0, inputs.slots)
        states = queries + memory + attend(queries, windows, memory, memory, windows)

        # Structured attention: each utterance's weight is its marginal under the chain.
        selected_scores = self.selectability(states).float()
        emissions = torch.cat([torch.zeros_like(selected_scores), selected_scores], 1)
        weights = self.selection.marginals(emissions, windows)[:, 1:]
        total_weights = pool(weights, windows, "sum") + 1e-6
        summary = pool(weights * states, windows, "sum") / total_weights
        return states + self.selected(summary).index_select(0, windows.owner)
