"""A pretrained Hugging Face encoder, over passages of the dialogue."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from maskestra.data.batch import Inputs
from maskestra.data.passages import Passages
from maskestra.data.schema import ABSENT, Schema
from maskestra.data.tokenizer import Tokenizer
from maskestra.encoders.base import Encoded, Encoder
from maskestra.layers import backbone
from maskestra.layers.decoders.base import Decoder
from maskestra.layers.decoders.lstm import LSTMDecoder
from maskestra.layers.decoders.pretrained import PretrainedDecoder
from maskestra.layers.dropout import Dropout
from maskestra.layers.embedding import BorrowedEmbedding, SpeakerEmbedding
from maskestra.layers.pooling import pool
from maskestra.layers.rnn import LSTM

VOICES = 8  # speakers are told apart by the order in which they first speak, up to this many


class Transformer(Encoder):
    """A checkpoint reads runs of utterances, and a BiLSTM joins the runs of a window.

    Args:
        checkpoint: A Hugging Face text encoder or encoder-decoder, by name or folder.
        learning_rate: The rate of the checkpoint's own weights.
        passage_tokens: The most tokens that the checkpoint reads at once.
        dropout: The dropout of the layers that are added to it.
    """

    checkpoint: str = "sentence-transformers/all-MiniLM-L6-v2"
    learning_rate: float = 1e-4
    passage_tokens: int = 256
    dropout: float = 0.1

    reads_apart = False
    learns_tokenizer = False
    tokenizer_settings = ("checkpoint",)

    def _settings(self) -> dict[str, Any]:
        if "config" not in self.fitted:
            self.fitted["config"] = backbone.read_settings(self.checkpoint)
        return self.fitted["config"]

    @property
    def width(self) -> int:
        return self._model[0].config.hidden_size

    def make_tokenizer(self, texts: Iterable[str]) -> Tokenizer:
        return backbone.read_tokenizer(self.checkpoint, self._settings())

    def build(self, schema: Schema, tokenizer: Tokenizer) -> None:
        super().build(schema, tokenizer)
        self.require_share("dropout")
        model = backbone.make_model(self.checkpoint, self._settings(), self.fitted.get("tied"))
        # A saved model holds the checkpoint's decoder only if one of its heads wrote with it.
        self._lacks_decoder = not self.fitted.pop("decoder", "tied" not in self.fitted)
        self.fitted["tied"] = backbone.is_tied(model)
        self._model = (model,)  # in a tuple: its decoder is kept only if a head asks for it
        self.writes = model.config.is_encoder_decoder
        self.backbone = model.get_encoder() if self.writes else model
        positions = getattr(model.config, "max_position_embeddings", None) or torch.inf
        self.require("passage_tokens", self.passage_tokens > 1, "at least 2")
        self.room = int(min(self.passage_tokens, positions - 2))  # RoBERTa counts from 2

        words = model.get_input_embeddings()
        self.word_speakers = SpeakerEmbedding(schema.roles, words.embedding_dim)
        self.voices = nn.Embedding(VOICES + 1, words.embedding_dim, padding_idx=0)
        for weight in (*self.word_speakers.parameters(), self.voices.weight):
            weight.data.zero_()  # at first the checkpoint reads what it was trained on
        self.own_norm, self.context_norm = nn.LayerNorm(self.width), nn.LayerNorm(self.width)
        self.speakers = SpeakerEmbedding(schema.roles, self.width)
        self.dialogue_lstm = LSTM(self.width, self.width // 2)
        self.drop = Dropout(self.dropout)

    def rates(self) -> dict[Tensor, float]:
        own = [*self._model[0].parameters(), *self.word_speakers.parameters()]
        return dict.fromkeys(own, self.learning_rate)

    def read(self, inputs: Inputs) -> Encoded:
        passages = Passages.of(inputs, self.room, opener=not self.writes)
        marks = inputs.utterances.tensor(np.array([self.tokenizer.start, self.tokenizer.end]))
        words = self.backbone.get_input_embeddings()(torch.cat([inputs.tokens, marks]))
        voices = self.voices((inputs.speakers % VOICES + 1) * (inputs.speakers != ABSENT)) * 3
        speakers = (self.word_speakers(inputs.roles, inputs.turns) + voices)[
            inputs.utterances.owner
        ]
        embedded = words + nn.functional.pad(speakers, (0, 0, 0, len(marks)))
        read = []
        for sources, group in passages.groups:
            padded = group.pad(embedded.index_select(0, group.tensor(sources)))
            output = self.backbone(inputs_embeds=padded, attention_mask=group.mask)
            read.append(group.unpad(output.last_hidden_state))
        tokens = torch.cat(read).index_select(0, inputs.utterances.tensor(passages.place))

        own = self.own_norm(pool(tokens, inputs.utterances, "mean"))
        heard = self.drop(own) + self.speakers(inputs.roles, inputs.turns)
        context = self.dialogue_lstm(heard, inputs.windows, inputs.slots)
        return Encoded(
            inputs, tokens, own, self.context_norm(context.index_select(0, inputs.own_slot))
        )

    def word_embedding(self) -> nn.Embedding:
        return BorrowedEmbedding(self.backbone.get_input_embeddings().weight)

    def decoder(self) -> Decoder:
        if self.writes:
            if self._lacks_decoder:
                pretrained = backbone.make_model(self.checkpoint, self._settings(), None)
                self._model[0].load_state_dict(pretrained.state_dict())
            self.fitted["decoder"], self._lacks_decoder = True, False
            return PretrainedDecoder(self.tokenizer, self._model[0], self.width)
        hidden = min(self.width, 256)
        return LSTMDecoder(self.tokenizer, self.word_embedding(), self.width, hidden, self.dropout)
