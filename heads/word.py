"""Wang et al.'s word prediction."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.schema import Schema
from maskestra.data.task import Request, Task, sample
from maskestra.data.words import Mark
from maskestra.encoders import Encoded, Encoder
from maskestra.heads.base import Head, Loss
from maskestra.layers.losses import token_losses
from maskestra.scoring import Tally, share


@dataclass(frozen=True)
class HideWords(Task):
    """Hides a share of the words, each with all its tokens."""

    rate: float

    scope = "token"

    def choose(self, example: Example, rng: Generator) -> Request:
        """A target's value is its token, and whether that token starts a word."""
        start = example.offsets[example.borders[0]]
        stop = example.offsets[example.borders[-1]]
        marks = example.marks[start:stop]
        in_word = (marks & Mark.WORD.value) != 0
        starts_word = (marks & Mark.WORD_START.value) != 0
        word_of_token = np.cumsum(starts_word)  # words count from 1
        words = word_of_token[-1]

        is_hidden = np.zeros(words + 1, bool)
        is_hidden[sample(np.arange(1, words + 1), self.rate, rng)] = True
        chosen = np.flatnonzero(is_hidden[word_of_token] & in_word)
        index = start + chosen
        value = np.stack([example.tokens[index], starts_word[chosen]], axis=1, dtype=np.int64)
        return Request(hide_tokens=index, index=index, value=value)


class WordHead(Head):
    """Hide a share of the words, each with all its subwords, and recover them.

    Args:
        rate: The share of words to hide.
    """

    rate: float = 0.15
    use_references: bool | None = None

    @property
    def task(self) -> Task:
        self.require("rate", 0 < self.rate <= 1, "above 0 and at most 1")
        return HideWords(self.rate)

    def build(self, encoder: Encoder, schema: Schema) -> None:
        self.output = encoder.word_output(encoder.width + self.context_width(encoder))

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        """(hidden tokens, vocabulary): no logits are made for the tokens in view."""
        utterances = encoded.inputs.utterances.owner[targets.index]
        context = self.context(encoded, utterances)
        token_states = encoded.tokens.index_select(0, targets.index)
        return self.output(torch.cat([token_states, context], 1))

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        tokens = targets.value[:, 0]
        return Loss.summed(token_losses(self.scores(encoded, targets), tokens))

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        tokens, starts_word = targets.value.unbind(1)
        is_wrong = self.scores(encoded, targets).argmax(1) != tokens
        word_of_token = starts_word.cumsum(0)
        wrong_words = word_of_token[is_wrong].unique()
        return Counter(words=int(starts_word.sum()), wrong=len(wrong_words))

    def metrics(self, tally: Tally) -> dict[str, float]:
        """A word is right if all its subwords are."""
        return {"accuracy": share(tally["words"] - tally["wrong"], tally["words"])}
