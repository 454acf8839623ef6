"""Wang et al.'s role prediction."""

from dataclasses import dataclass

from numpy.random import Generator
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.metadata import Metadata
from maskestra.data.ragged import Array
from maskestra.data.schema import ABSENT, Schema
from maskestra.data.task import Request, Task, sample
from maskestra.encoders import Encoded, Encoder
from maskestra.heads.choosing import ChoosingHead
from maskestra.layers.linear import Classifier


@dataclass(frozen=True)
class HideRoles(Task):
    """Hides the role of a share of the utterances that have one."""

    rate: float

    @property
    def needs(self) -> str:
        return "roles"

    def candidates(self, metadata: Metadata) -> Array:
        return metadata.roles.codes != ABSENT

    def choose(self, example: Example, rng: Generator) -> Request:
        has_role = example.roles[example.owned] != ABSENT
        chosen = sample(example.owned[has_role], self.rate, rng)
        return Request(hide_roles=chosen, index=chosen, value=example.roles[chosen])


class RoleHead(ChoosingHead):
    """Hide the role and the speaker of a share of the utterances, and recover the role.

    Args:
        rate: The share of utterances whose role is hidden.
    """

    rate: float = 0.15
    use_references: bool | None = None

    @property
    def task(self) -> Task:
        self.require("rate", 0 < self.rate <= 1, "above 0 and at most 1")
        return HideRoles(self.rate)

    def build(self, encoder: Encoder, schema: Schema) -> None:
        self.classifier = Classifier(self.context_width(encoder), schema.roles.names)

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        return self.classifier(self.context(encoded, targets.index))  # (chosen, roles)

    def choices(self, encoded: Encoded, targets: Targets) -> tuple[Tensor, Tensor]:
        return self.scores(encoded, targets), targets.value
