"""The encoder that Wang et al. (2020) propose."""

import torch
from torch import nn

from maskestra.data.batch import TURNS, UNKNOWN_TURN, Inputs
from maskestra.data.schema import Schema
from maskestra.data.tokenizer import Tokenizer
from maskestra.encoders.base import Encoded
from maskestra.encoders.recurrent import Recurrent
from maskestra.layers.embedding import RoleEmbedding
from maskestra.layers.pooling import AttentionPooling
from maskestra.layers.rnn import LSTM
from maskestra.layers.transformer import TransformerBlock


class RoleAware(Recurrent):
    """A BiLSTM over words and roles, attention pooling, a BiLSTM over utterances, a Transformer.

    Args:
        role_embedding: The width of a role embedding.
        layers: The number of Transformer blocks.
        attention_heads: The number of attention heads in each.
        feedforward: The width of their feed-forward layers.
    """

    role_embedding: int = 100
    layers: int = 2
    attention_heads: int = 4
    feedforward: int = 1024

    def __post_init__(self) -> None:
        super().__post_init__()
        divides = self.width % self.attention_heads == 0
        self.require("attention_heads", divides, f"a divisor of twice hidden ({self.width})")

    def build(self, schema: Schema, tokenizer: Tokenizer) -> None:
        super().build(schema, tokenizer)
        self.roles = RoleEmbedding(schema.roles, self.role_embedding)
        self.utterance_lstm = LSTM(self.embedding + self.role_embedding, self.hidden)
        self.pooling = AttentionPooling(self.width)
        self.own_norm = nn.LayerNorm(self.width)
        self.turns = nn.Embedding(len(TURNS), self.width, padding_idx=UNKNOWN_TURN)
        self.turns.weight.data *= 0.3
        self.dialogue_lstm = LSTM(self.width, self.hidden)
        self.blocks = nn.ModuleList(
            TransformerBlock(self.width, self.attention_heads, self.feedforward, self.dropout)
            for _ in range(self.layers)
        )
        self.context_norm = nn.LayerNorm(self.width)

    def read(self, inputs: Inputs) -> Encoded:
        """The comments give each state's symbol in the paper."""
        words, roles = inputs.forms.unbind(1)
        forms = torch.cat([self.words(words), self.roles(roles)], 1)  # e = [w; r]
        tokens = self.utterance_lstm(self.drop(forms), inputs.utterances, inputs.form_of)  # h
        own = self.own_norm(self.pooling(tokens, inputs.utterances))  # U

        utterances = self.drop(own) + self.turns(inputs.turns).type_as(own)
        states = self.dialogue_lstm(utterances, inputs.windows, inputs.slots)  # U-bar
        for block in self.blocks:
            states = block(states, inputs.windows)
        in_context = self.context_norm(states.index_select(0, inputs.own_slot))  # U-tilde
        return Encoded(inputs, tokens, own, in_context)
