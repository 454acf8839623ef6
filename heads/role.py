from collections import Counter
from dataclasses import dataclass

from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.outline import Outline
from maskestra.data.ragged import Array
from maskestra.data.schema import ABSENT, Schema
from maskestra.data.task import Request, Task, sample
from maskestra.encoders import Encoded, Encoder
from maskestra.heads.base import Head, Loss
from maskestra.layers.linear import Classifier
from maskestra.scoring import Tally, share


@dataclass(frozen=True)
class HideRoles(Task):
    rate: float

    @property
    def needs(self) -> str:
        return "roles"

    def candidates(self, outline: Outline) -> Array:
        return outline.roles.codes != ABSENT

    def choose(self, example: Example, rng: Generator) -> Request:
        chosen = sample(example.owned[example.roles[example.owned] != ABSENT], self.rate, rng)
        return Request(hide_roles=chosen, index=chosen, value=example.roles[chosen])


class RoleHead(Head):
    """Hide the role and the speaker of a share of the utterances, and recover the role.

    Args:
        rate: The share of utterances whose role is hidden.
    """

    rate: float = 0.15
    use_references: bool = True

    @property
    def task(self) -> Task:
        self.require("rate", 0 < self.rate <= 1, "above 0 and at most 1")
        return HideRoles(self.rate)

    def build(self, encoder: Encoder, schema: Schema) -> None:
        self.classifier = Classifier(self.context_width(encoder), schema.roles.names)

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        return self.classifier(self.context(encoded, targets.index))  # (chosen, roles)

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        logits = self.scores(encoded, targets)
        return Loss.summed(cross_entropy(logits, targets.value, reduction="none"))

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        right = self.scores(encoded, targets).argmax(1) == targets.value
        return Counter(right=int(right.sum()), roles=len(right))

    def metrics(self, tally: Tally) -> dict[str, float]:
        return {"accuracy": share(tally["right"], tally["roles"])}
