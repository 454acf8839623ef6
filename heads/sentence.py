"""Wang et al.'s sentence generation."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.task import AmongUtterances, Request, Task
from maskestra.encoders import Encoded
from maskestra.heads.writing import WritingHead
from maskestra.layers.decoders.search import beam_search
from maskestra.scoring import Tally, texts


@dataclass(frozen=True)
class HideUtterance(AmongUtterances):
    """Hides one utterance that has words, and makes its tokens the target."""

    def choose(self, example: Example, rng: Generator) -> Request:
        first_tokens = example.offsets[example.owned]
        has_words = example.marks[first_tokens] != 0
        candidates = example.owned[has_words]
        if example.size < 2 or not len(candidates):
            return Request()
        chosen = candidates[rng.integers(len(candidates), size=1)]
        (utterance,) = chosen
        tokens = example.tokens[example.offsets[utterance] : example.offsets[utterance + 1]]
        return Request(hide_utterances=chosen, index=chosen, value=tokens[None].astype(np.int64))


class SentenceHead(WritingHead):
    """Hide one utterance of each dialogue, and write it again.

    Args:
        most_tokens: The length at which generation stops, in validation.
    """

    most_tokens: int = 48
    use_references: bool | None = None

    @property
    def task(self) -> Task:
        self.require_positive("most_tokens")
        return HideUtterance()

    def seed(self, encoded: Encoded, utterances: Tensor, targets: Targets) -> Tensor:
        return utterances.index_select(0, targets.index)

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        prompts = self.prompts(encoded, targets)
        written = beam_search(self.decoder, prompts, 1, self.most_tokens)  # one beam is greedy
        return texts.bleu_tally(self.texts(targets.value), self.texts(written))

    def metrics(self, tally: Tally) -> dict[str, float]:
        return {"bleu4": texts.bleu(tally)}
