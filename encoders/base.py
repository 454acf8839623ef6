"""The contract of an encoder."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import ClassVar

from torch import Tensor, nn

from maskestra.data.batch import Inputs
from maskestra.data.schema import Schema
from maskestra.data.tokenizer import Tokenizer
from maskestra.layers.component import Component
from maskestra.layers.decoders.base import Decoder
from maskestra.layers.embedding import WordOutput
from maskestra.layers.features.blocks import Features
from maskestra.layers.knowledge import KnowledgeLayer
from maskestra.layers.pooling import first_last_and_max


@dataclass(frozen=True)
class Encoded:
    """The states that an encoder gives for a batch. Every state is `Encoder.width` wide."""

    inputs: Inputs
    tokens: Tensor  # (tokens, width)
    own: Tensor  # (utterances, width): each utterance's own state
    in_context: Tensor  # (utterances, width): its state within the dialogue
    knowledge: Tensor | None = None  # (utterances, width): what it finds in the cited texts
    features: Features = field(default_factory=dict)  # fixed ones, with a row for each utterance

    @property
    def contexts(self) -> list[Tensor]:
        """The state in context and, if there is one, the knowledge state."""
        return [state for state in (self.in_context, self.knowledge) if state is not None]

    @property
    def own_views(self) -> list[Tensor]:
        """Each utterance's own state, and its first, last and maximum token state if any."""
        if not len(self.tokens):
            return [self.own]
        return [self.own, *first_last_and_max(self.tokens, self.inputs.utterances)]


class Encoder(Component):
    """Turns a batch into states, and makes the layers that depend on its vocabulary."""

    crf: ClassVar[bool] = False  # whether a tag head chains its labels by default
    reads_apart: ClassVar[bool] = True  # whether an own state is of its utterance alone
    learns_tokenizer: ClassVar[bool] = True  # whether it trains a tokenizer on the user's texts
    tokenizer_settings: ClassVar[tuple[str, ...]] = ()  # the settings that decide its tokenizer
    has_tokens: ClassVar[bool] = True  # whether it gives token states, word embeddings and decoders
    reads_text: ClassVar[bool] = False  # whether it needs `Inputs.texts`
    adopts: ClassVar[bool] = False  # whether `init_from` of another class goes to `adopt`
    optional_layers: ClassVar[tuple[str, ...]] = ("knowledge",)  # `init_from` may lack these

    @property
    def width(self) -> int:
        """The width of every state that it gives."""
        raise NotImplementedError

    @property
    def own_width(self) -> int:
        """The width of `Encoded.own_views`, side by side."""
        return self.width * (4 if self.has_tokens else 1)

    @property
    def feature_widths(self) -> dict[str, int]:
        """The width of each block of `Encoded.features`, once it is built."""
        return {}

    def give_only_features(self, wanted: bool) -> bool:
        """Before `build`, ask it for fixed features alone, and states of no width.

        Returns whether it will give just those. There is then nothing in it to train.
        """
        return False

    def adopt(self, other: "Encoder", schema: Schema) -> None:
        """Before `build`, take a trained encoder as a source of features. `schema` is its own."""
        raise NotImplementedError

    def begin_training(self, sample: Iterable[Inputs]) -> None:
        """Called before training, with some training text to take statistics from."""

    def make_tokenizer(self, texts: Iterable[str]) -> Tokenizer:
        """The tokenizer for a new model, given its training texts."""
        raise NotImplementedError

    def build(self, schema: Schema, tokenizer: Tokenizer) -> None:
        """Make the layers. A subclass calls this first, and then makes its own."""
        self.tokenizer = tokenizer

    def read(self, inputs: Inputs) -> Encoded:
        """Compute all the states except `knowledge`."""
        raise NotImplementedError

    def word_embedding(self) -> nn.Embedding:
        """The embedding that reference texts share with the dialogues."""
        raise NotImplementedError

    def word_output(self, width: int) -> nn.Module:
        """A new layer from states of this width to logits over the vocabulary."""
        return WordOutput(width, self.word_embedding())

    def decoder(self) -> Decoder:
        """A decoder that writes from this encoder's states."""
        raise NotImplementedError

    def rates(self) -> dict[Tensor, float]:
        """The weights that have a learning rate of their own."""
        return {}

    def add_knowledge(self) -> None:
        """Make the layer that reads references. It is called after `build`, if a head needs it."""
        self.knowledge = KnowledgeLayer(self.word_embedding().embedding_dim, self.width)

    def forward(self, inputs: Inputs) -> Encoded:
        """Compute all the states, with `knowledge` if the batch cites references."""
        encoded = self.read(inputs)
        if inputs.cited is None:
            return encoded
        words = self.word_embedding()(inputs.cited.tokens)
        knowledge = self.knowledge(encoded.in_context, inputs.examples, words, inputs.cited)
        return replace(encoded, knowledge=knowledge)
