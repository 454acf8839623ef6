"""The contract of a head."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.schema import Schema
from maskestra.data.task import Task
from maskestra.dialogue import Dialogue
from maskestra.encoders import Encoded, Encoder
from maskestra.layers.calibration import best_temperature
from maskestra.layers.component import Component
from maskestra.scoring import Tally


@dataclass(frozen=True)
class Loss:
    """A sum and a count, so that means are right over batches and ranks."""

    total: Tensor
    count: int

    @classmethod
    def summed(cls, losses: Tensor) -> Loss:
        """From the loss of each target."""
        return cls(losses.float().sum(), len(losses))


class Head(Component):
    """Turns the encoder's states into a loss, metrics and, if it `predicts`, annotations.

    A head is only called on a batch that has targets for it.

    Args:
        weight: The weight of this head's mean loss in the total.
        use_references: Whether it reads the texts of the references that a dialogue cites.
            With null, it does if there are any.
    """

    weight: float = 1.0
    use_references: bool | None = False

    predicts: ClassVar[bool] = False
    reads_tokens: ClassVar[bool] = True  # whether it may need token states or word embeddings

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("weight", self.weight >= 0, "at least 0")

    @property
    def task(self) -> Task:
        """What picks its targets and asks for its masks, on the CPU."""
        raise NotImplementedError

    @property
    def scored_as(self) -> tuple[str, str] | None:
        """The kind and the name under which `score` measures its predictions, if it does.

        Validation then predicts and scores whole dialogues, exactly as the two commands do.
        """
        return None

    def unsuited(self, encoder: Encoder) -> str | None:
        """Why it has nothing to teach this encoder, if so. It is then left out."""
        return None

    @property
    def solves(self) -> bool:
        """Whether it is a `SolvingHead` whose settings let it be solved on fixed features."""
        return False

    def build(self, encoder: Encoder, schema: Schema) -> None:
        """Make the layers. By now `use_references` is true or false."""
        raise NotImplementedError

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        """The loss of one batch."""
        raise NotImplementedError

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        """Statistics of one batch, which are summed over batches and ranks."""
        return Counter()

    def assess(self, encoded: Encoded, targets: Targets, scores: Tensor) -> tuple[Loss, Tally]:
        """The loss and the tally of a batch. A head may reuse its `scores` for them."""
        return self.loss(encoded, targets), self.tally(encoded, targets)

    def metrics(self, tally: Tally) -> dict[str, float]:
        """Its metrics from the summed tally, as fractions that are higher for better.

        It is also called on an empty tally, to learn their names.
        """
        return {}

    def calibrate(self, tally: Tally) -> None:
        """Fit the temperature to the validation data's tally, if it holds a `calibration.tally`."""
        temperature = best_temperature(tally)
        if temperature != self.temperature:
            self.fitted["temperature"] = temperature

    @property
    def temperature(self) -> float:
        """What logits are divided by before they are reported as probabilities."""
        return self.fitted.get("temperature", 1.0)

    def per_label(self, tally: Tally) -> dict[str, dict[str, Any]]:
        """A row of figures for each label, from the summed tally."""
        return {}

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        """(targets, ...): what `annotate` needs."""
        raise NotImplementedError

    def join_parts(self, scores: Tensor) -> Tensor:
        """(parts, ...) -> (1, ...): a whole dialogue's scores, if it was read in several parts."""
        return scores.mean(0, keepdim=True)

    def annotate(
        self, dialogue: Dialogue, places: list[int], scores: Tensor, probabilities: bool
    ) -> None:
        """Add predictions to a dialogue, given the scores from all its windows.

        `places` numbers the utterance that each row is for. A head of whole dialogues gets [0].
        """
        raise NotImplementedError

    def borrows(self, saved: Mapping[str, Head]) -> tuple[str, str] | None:
        """The name of a saved head, and the layer of it that this one can start from."""
        return None

    def context_width(self, encoder: Encoder) -> int:
        """The width of the states that `context` gives."""
        return encoder.width * (2 if self.use_references else 1)

    def context(self, encoded: Encoded, utterances: Tensor) -> Tensor:
        """Some utterances' states in context, beside their knowledge states if it reads those."""
        states = [state.index_select(0, utterances) for state in encoded.contexts]
        return torch.cat(states, 1)
