"""A pretrained Hugging Face encoder, over passages of the dialogue."""

import sys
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
from maskestra.layers.backbone import model as models
from maskestra.layers.backbone.config import read_settings
from maskestra.layers.backbone.states import PassageReader, adapt_and_check
from maskestra.layers.backbone.tokenizer import read_tokenizer
from maskestra.layers.decoders.base import Decoder
from maskestra.layers.decoders.lstm import LSTMDecoder
from maskestra.layers.decoders.pretrained import PretrainedDecoder
from maskestra.layers.dropout import Dropout
from maskestra.layers.embedding import BorrowedEmbedding, SpeakerEmbedding
from maskestra.layers.pooling import pool
from maskestra.layers.rnn import LSTM

VOICES = 8  # speakers are told apart by the order in which they first speak, up to this many
VOICE_SCALE = 3  # their embeddings are scaled up on the way in, so that they move faster
WIDEST_LSTM_DECODER = 256


class Transformer(Encoder):
    """A checkpoint reads passages of utterances, and a BiLSTM joins the utterances of a window.

    Args:
        checkpoint: A Hugging Face text encoder or encoder-decoder, by name or folder.
        learning_rate: The rate of the checkpoint's own weights.
        passage_tokens: The most tokens that the checkpoint reads at once.
        dropout: The dropout of the layers that are added to it.
        apart: Whether each utterance is read alone, with no speaker and no BiLSTM. The heads then
            train the mean states that `Frozen` reads, which is how an adapter is made.
        tune_words: Whether its word embeddings are trained too.
    """

    checkpoint: str = "sentence-transformers/all-MiniLM-L6-v2"
    learning_rate: float = 1e-4
    passage_tokens: int = 256
    dropout: float = 0.1
    apart: bool = False
    tune_words: bool = True

    learns_tokenizer = False
    tokenizer_settings = ("checkpoint",)

    # So that a saved model opens without its checkpoint, `fitted` holds:
    #   config: the checkpoint's config.
    #   tied: whether its output layer shares the word embeddings.
    #   decoder: true if the saved weights include its decoder.
    #   embedding_scale: the factor for its word embeddings, if that is not 1.

    def _settings(self) -> dict[str, Any]:
        if "config" not in self.fitted:
            self.fitted["config"] = read_settings(self.checkpoint)
        return self.fitted["config"]

    @property
    def _model(self) -> Any:
        return self._unregistered[0]

    @property
    def reads_apart(self) -> bool:  # type: ignore[override]
        return self.apart

    @property
    def width(self) -> int:
        return self._model.config.hidden_size

    def make_tokenizer(self, texts: Iterable[str]) -> Tokenizer:
        return read_tokenizer(self.checkpoint, self._settings())

    def build(self, schema: Schema, tokenizer: Tokenizer) -> None:
        super().build(schema, tokenizer)
        self.require_share("dropout")
        self.require("passage_tokens", self.passage_tokens > 1, "at least 2")
        was_saved = "tied" in self.fitted
        model = self._reopen() if was_saved else self._open(tokenizer)
        # A tuple keeps the whole model from being a submodule. Its decoder becomes part of the
        # network only if a head asks for it.
        self._unregistered = (model,)
        self.has_decoder = model.config.is_encoder_decoder
        self.backbone = models.encoder_of(model)
        self._read_passages = PassageReader(self.backbone)
        self._longest_passage = min(self.passage_tokens, models.most_tokens(model) or sys.maxsize)

        model.get_input_embeddings().requires_grad_(self.tune_words)
        if self.apart:
            self.own_norm = nn.LayerNorm(self.width)
        else:
            self._add_dialogue_layers(schema, model.get_input_embeddings().embedding_dim)

    def _add_dialogue_layers(self, schema: Schema, word_width: int) -> None:
        self.word_speakers = SpeakerEmbedding(schema.roles, word_width)
        self.voices = nn.Embedding(VOICES + 1, word_width, padding_idx=0)
        for weight in (*self.word_speakers.parameters(), self.voices.weight):
            weight.data.zero_()  # at first the checkpoint reads what it was trained on
        self.own_norm = nn.LayerNorm(self.width)
        self.context_norm = nn.LayerNorm(self.width)
        self.speakers = SpeakerEmbedding(schema.roles, self.width)
        self.dialogue_lstm = LSTM(self.width, self.width // 2)
        self.drop = Dropout(self.dropout)

    def _open(self, tokenizer: Tokenizer) -> Any:
        """The pretrained model, checked against its own forward pass."""
        model = models.load_pretrained(self.checkpoint, self._settings())
        scale = adapt_and_check(self.checkpoint, model, tokenizer)
        if scale != 1:
            self.fitted["embedding_scale"] = scale
        self.fitted["tied"] = models.is_tied(model)
        self._lacks_decoder_weights = False
        return model

    def _reopen(self) -> Any:
        """The model that a saved network's weights will be copied into."""
        model = models.make_untrained(self.checkpoint, self._settings(), self.fitted["tied"])
        models.adapt(model)
        self._lacks_decoder_weights = not self.fitted.pop("decoder", False)
        return model

    def rates(self) -> dict[Tensor, float]:
        weights = list(self._model.parameters())
        if not self.apart:
            weights += self.word_speakers.parameters()
        return dict.fromkeys(weights, self.learning_rate)

    def read(self, inputs: Inputs) -> Encoded:
        tokens = self._token_states(inputs)
        own = self.own_norm(pool(tokens, inputs.utterances, "mean"))
        if self.apart:
            return Encoded(inputs, tokens, own, own)
        utterances = self.drop(own) + self.speakers(inputs.roles, inputs.turns)
        slots = self.dialogue_lstm(utterances, inputs.windows, inputs.slots)
        in_context = self.context_norm(slots.index_select(0, inputs.own_slot))
        return Encoded(inputs, tokens, own, in_context)

    def _embed(self, inputs: Inputs) -> Tensor:
        """(tokens + 2, width): each token with its speaker, then the opener and the separator."""
        marks = inputs.utterances.tensor(np.array([self.tokenizer.start, self.tokenizer.end]))
        words = self.backbone.get_input_embeddings()(torch.cat([inputs.tokens, marks]))
        if "embedding_scale" in self.fitted:
            words = words * self.fitted["embedding_scale"]
        if self.apart:
            return words

        voices = torch.where(inputs.speakers == ABSENT, 0, inputs.speakers % VOICES + 1)
        speakers = self.word_speakers(inputs.roles, inputs.turns)
        speakers = speakers + self.voices(voices) * VOICE_SCALE
        token_speakers = speakers[inputs.utterances.owner]
        return words + nn.functional.pad(token_speakers, (0, 0, 0, len(marks)))

    def _token_states(self, inputs: Inputs) -> Tensor:
        """(tokens, width): the checkpoint's state of each token, within its passage."""
        opener = not self.has_decoder
        passages = Passages.of(inputs, self._longest_passage, opener, self.apart)
        embeddings = self._embed(inputs)
        states = []
        for sources, group in passages.groups:
            padded = group.pad(embeddings.index_select(0, group.tensor(sources)))
            states.append(group.unpad(self._read_passages(padded, group.mask)))
        return torch.cat(states).index_select(0, inputs.utterances.tensor(passages.place))

    def word_embedding(self) -> nn.Embedding:
        return BorrowedEmbedding(self.backbone.get_input_embeddings().weight)

    def decoder(self) -> Decoder:
        if not self.has_decoder:
            hidden = min(self.width, WIDEST_LSTM_DECODER)
            words = self.word_embedding()
            return LSTMDecoder(self.tokenizer, words, self.width, hidden, self.dropout)
        if self._lacks_decoder_weights:  # as when a summariser starts from a saved tagger
            pretrained = models.load_pretrained(self.checkpoint, self._settings())
            self._model.load_state_dict(pretrained.state_dict())
            self._lacks_decoder_weights = False
        self.fitted["decoder"] = True
        return PretrainedDecoder(self.tokenizer, self._model, self.width)
