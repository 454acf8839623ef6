from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.outline import Outline
from maskestra.data.ragged import Array
from maskestra.data.schema import Schema
from maskestra.data.task import Request, Task
from maskestra.encoders import Encoded, Encoder
from maskestra.heads.base import Head, Loss
from maskestra.layers.decoder import Prompts
from maskestra.layers.losses import token_losses
from maskestra.scoring import Tally, bleu


@dataclass(frozen=True)
class HideUtterance(Task):
    @property
    def needs(self) -> str:
        return "dialogue of two utterances"

    def candidates(self, outline: Outline) -> Array:
        return outline.spread(outline.sizes > 1)

    def choose(self, example: Example, rng: Generator) -> Request:
        spoken = example.owned[example.marks[example.offsets[example.owned]] != 0]
        if example.size < 2 or not len(spoken):
            return Request()
        chosen = spoken[rng.integers(len(spoken), size=1)]
        tokens = example.tokens[example.offsets[chosen[0]] : example.offsets[chosen[0] + 1]]
        return Request(hide_utterances=chosen, index=chosen, value=tokens[None].astype(np.int64))


class SentenceHead(Head):
    """Hide one utterance of each dialogue, and write it again.

    Args:
        most_tokens: The length at which generation stops, in validation.
    """

    most_tokens: int = 48
    use_references: bool = True

    @property
    def task(self) -> Task:
        self.require("most_tokens", self.most_tokens > 0, "positive")
        return HideUtterance()

    def build(self, encoder: Encoder, schema: Schema) -> None:
        self.decoder = encoder.decoder(self.context_width(encoder))
        self.tokenizer = encoder.tokenizer

    def prompts(self, encoded: Encoded, targets: Targets) -> Prompts:
        utterances, by_text = encoded.inputs.examples.select(targets.example)
        seed = self.context(encoded, targets.index)
        return Prompts(seed, self.context(encoded, utterances), by_text)

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        prompts = self.prompts(encoded, targets)
        return Loss.summed(
            token_losses(*self.decoder.teach(prompts, targets.value, targets.filled))
        )

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        written = self.decoder.generate(self.prompts(encoded, targets), self.most_tokens)
        true = [row[:n] for row, n in zip(targets.value.tolist(), targets.filled, strict=True)]
        return bleu.tally(self.tokenizer.decode(true), self.tokenizer.decode(written))

    def metrics(self, tally: Tally) -> dict[str, float]:
        return {"bleu4": bleu.bleu(tally)}
