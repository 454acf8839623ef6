"""Summaries of whole dialogues."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.schema import ABSENT, SUMMARY, Field, Schema
from maskestra.data.task import Request, Task
from maskestra.dialogue import Dialogue
from maskestra.encoders import Encoded, Encoder
from maskestra.heads.writing import WritingHead
from maskestra.layers.decoders.base import Prompts
from maskestra.layers.decoders.search import beam_search
from maskestra.layers.dropout import Dropout
from maskestra.layers.pooling import DialoguePooling
from maskestra.scoring import Tally, texts


@dataclass(frozen=True)
class Summarise(Task):
    """The target is the tokens of the dialogue's summary."""

    most_tokens: int

    scope = "dialogue"
    supervised = True

    @property
    def fields(self) -> tuple[Field, ...]:
        return (SUMMARY,)

    def choose(self, example: Example, rng: Generator) -> Request:
        (summary,) = example.labels[SUMMARY]
        if summary is None or not example.stands_for_dialogue:
            return Request()
        (encoding,) = example.tokenizer.encode([str(summary[0])])
        value = np.array([[*encoding.ids[: self.most_tokens], ABSENT]])
        return Request(index=np.array([0]), value=value)

    def overlong(self, tokens: int) -> bool:
        return tokens > self.most_tokens


class SummaryHead(WritingHead):
    """Write the dialogue's `summary`.

    Args:
        most_tokens: The longest summary that is learnt or written.
        beams: The width of the beam search.
        no_repeat: No run of this many tokens is written twice. 0 allows any.
        length_power: From 0 to 1: how far the search makes up for a summary's length.
        dropout: The share of the dialogue's state that is dropped in training.
        shortcut: Whether that state is added to each utterance's that the decoder attends to.
    """

    most_tokens: int = 256
    beams: int = 4
    no_repeat: int = 4
    length_power: float = 0.5
    dropout: float = 0.3
    shortcut: bool = False

    predicts = True

    @property
    def task(self) -> Task:
        self.require_positive("most_tokens", "beams")
        self.require_share("dropout")
        return Summarise(self.most_tokens)

    @property
    def scored_as(self) -> tuple[str, str]:
        return "summary", "summary"

    def build(self, encoder: Encoder, schema: Schema) -> None:
        super().build(encoder, schema)
        self.pooling = DialoguePooling(encoder.width, encoder.word_embedding())
        self.drop = Dropout(self.dropout)

    def seed(self, encoded: Encoded, utterances: Tensor, targets: Targets) -> Tensor:
        dialogues = self.pooling(encoded.tokens, utterances, encoded.inputs)
        return self.drop(dialogues[targets.index])

    def prompts(self, encoded: Encoded, targets: Targets) -> Prompts:
        """With the shortcut, each utterance's state gets its dialogue's added to it.

        Otherwise the dialogue's state reaches the words only through the decoder's LSTM, which
        learns the commonest summary long before it learns to use its input.
        """
        prompts = super().prompts(encoded, targets)
        if not self.shortcut:
            return prompts
        examples = encoded.inputs.examples
        seeds = prompts.seed.new_zeros(len(examples), prompts.seed.shape[1])
        seeds = seeds.index_copy(0, targets.index, prompts.seed)
        return replace(prompts, utterances=prompts.utterances + seeds[examples.owner])

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        prompts = self.prompts(encoded, targets)
        return beam_search(
            self.decoder, prompts, self.beams, self.most_tokens, self.no_repeat, self.length_power
        )

    def join_parts(self, scores: Tensor) -> Tensor:
        """Each part keeps its own summary, and `annotate` writes them one after the other."""
        return scores[None]

    def metrics(self, tally: Tally) -> dict[str, float]:
        return texts.summary_metrics(tally)

    def annotate(
        self, dialogue: Dialogue, places: list[int], scores: Tensor, probabilities: bool
    ) -> None:
        parts = self.texts(scores.reshape(-1, self.most_tokens))
        distinct_parts = dict.fromkeys(parts)
        dialogue.add_prediction("summary", " ".join(distinct_parts))
