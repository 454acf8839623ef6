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
        return cls(losses.float().sum(), len(losses))


class Head(Component):
    """Turns the encoder's states into a loss, metrics and, if it `predicts`, annotations.

    A head is only called on a batch that has targets for it.

    Args:
        weight: The weight of this head's mean loss in the total.
        use_references: Whether it reads the texts of the references that a dialogue cites.
    """

    weight: float = 1.0
    use_references: bool = False

    predicts: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("weight", self.weight >= 0, "at least 0")

    @property
    def task(self) -> Task:
        raise NotImplementedError

    def unsuited(self, encoder: Encoder) -> str | None:
        """Why it has nothing to teach this encoder, if so. It is then left out."""
        return None

    def build(self, encoder: Encoder, schema: Schema) -> None:
        """Make the layers. By now `use_references` is off if there are no reference texts."""
        raise NotImplementedError

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        raise NotImplementedError

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        """Statistics of one batch, which are summed over batches and ranks."""
        return Counter()

    def metrics(self, tally: Tally) -> dict[str, float]:
        """Fractions, higher for better. It is also called on an empty tally, for their names."""
        return {}

    def calibrate(self, tally: Tally) -> None:
        """Called with the validation data's tally, which may hold a `calibration.tally`."""
        if (temperature := best_temperature(tally)) != self.temperature:
            self.fitted["temperature"] = temperature

    @property
    def temperature(self) -> float:
        """What logits are divided by before they are reported as probabilities."""
        return self.fitted.get("temperature", 1.0)

    def per_label(self, tally: Tally) -> dict[str, dict[str, Any]]:
        return {}

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        """(targets, ...): what `annotate` needs."""
        raise NotImplementedError

    def annotate(
        self, dialogue: Dialogue, places: list[int], scores: Tensor, probabilities: bool
    ) -> None:
        """Add predictions, given the scores from all its windows. `places` numbers the utterance
        that each row is for; for a head of whole dialogues it is [0]."""
        raise NotImplementedError

    def borrows(self, saved: Mapping[str, Head]) -> tuple[str, str] | None:
        """The name of a saved head, and the layer of it that this one can start from."""
        return None

    def context_width(self, encoder: Encoder) -> int:
        return encoder.width * (1 + self.use_references)

    def context(self, encoded: Encoded, utterances: Tensor) -> Tensor:
        """Some utterances' states in context, beside their knowledge states if it reads those."""
        return torch.cat([state.index_select(0, utterances) for state in encoded.contexts], 1)
