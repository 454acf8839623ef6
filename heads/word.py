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
        first, last = example.offsets[example.borders[[0, -1]]]
        marks = example.marks[first:last]
        starts = marks & Mark.WORD_START.value != 0
        word = np.cumsum(starts)  # (tokens,), from 1
        hidden = np.zeros(word[-1] + 1, bool)
        hidden[sample(np.arange(1, len(hidden)), self.rate, rng)] = True
        chosen = np.flatnonzero(hidden[word] & (marks & Mark.WORD.value != 0))
        index = first + chosen
        value = np.stack([example.tokens[index], starts[chosen]], axis=1, dtype=np.int64)
        return Request(hide_tokens=index, index=index, value=value)  # value: token, opens a word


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
        context = self.context(encoded, encoded.inputs.utterances.owner[targets.index])
        return self.output(torch.cat([encoded.tokens.index_select(0, targets.index), context], 1))

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        return Loss.summed(token_losses(self.scores(encoded, targets), targets.value[:, 0]))

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        tokens, starts = targets.value.unbind(1)
        wrong = self.scores(encoded, targets).argmax(1) != tokens
        return Counter(words=int(starts.sum()), wrong=len(starts.cumsum(0)[wrong].unique()))

    def metrics(self, tally: Tally) -> dict[str, float]:
        """A word is right if all its subwords are."""
        return {"accuracy": share(tally["words"] - tally["wrong"], tally["words"])}
