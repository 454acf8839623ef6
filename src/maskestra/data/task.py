"""The contract of a task: the parameter-free half of a head, which runs on the CPU."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.random import Generator

from maskestra.data.example import Example
from maskestra.data.metadata import Metadata
from maskestra.data.ragged import Array
from maskestra.data.schema import Field
from maskestra.data.targets import Choices

Scope = Literal["token", "utterance", "dialogue"]


def _nothing() -> Array:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Request:
    """A task's targets in one example, and what must be hidden for them."""

    index: Array = field(default_factory=_nothing)  # tokens, utterances, or [0] for the dialogue
    value: Array = field(default_factory=_nothing)  # (targets,), or (targets, k) ending in ABSENT
    gold: Sequence[Any] = ()  # optional, one a target: the truth as metrics want it
    hide_tokens: Array = field(default_factory=_nothing)
    hide_roles: Array = field(default_factory=_nothing)
    hide_utterances: Array = field(default_factory=_nothing)
    hide_names: bool = False
    choices: Choices | None = None  # optional, for targets that are probabilities


class Task:
    """Picks targets in an example and asks for masks."""

    scope: ClassVar[Scope] = "utterance"  # what `Request.index` counts
    hides_names: ClassVar[bool] = False  # whether spoken reference names must be found
    supervised: ClassVar[bool] = False  # whether data without any target is a mistake

    @property
    def fields(self) -> tuple[Field, ...]:
        """The fields that `Example.labels` and the schema must hold."""
        return ()

    @property
    def needs(self) -> str:
        """What a corpus lacks when `candidates` finds nothing."""
        names = [str(field).removeprefix(f"{field.level}.") for field in self.fields]
        return ", ".join(names) or "text"

    def advice(self, head: str) -> str:
        """What a user can do about data without any target."""
        return ""

    def overlong(self, tokens: int) -> bool:
        """Whether a free text of this many tokens is cut when it becomes a target."""
        return False

    def margin(self, window: int) -> int:
        """How many utterances of context a target needs on either side, in a long dialogue."""
        return 0

    def candidates(self, metadata: Metadata) -> Array:
        """(utterances,): which can give a target. The head is off for a corpus with none."""
        found = np.ones(metadata.offsets[-1], bool)
        for needed in self.fields:
            found &= metadata.labelled(needed)
        return found

    def choose(self, example: Example, rng: Generator) -> Request:
        """The targets to learn from or be scored on."""
        raise NotImplementedError

    def ask(self, example: Example) -> Request:
        """The places to predict, in a dialogue without labels."""
        index = example.owned
        if self.scope == "dialogue":
            index = np.array([0]) if example.stands_for_dialogue else _nothing()
        return Request(index=index, hide_names=self.hides_names)


class AmongUtterances(Task):
    """A task that predicts something of an utterance from the others, and so needs two."""

    @property
    def needs(self) -> str:
        return "dialogue of two utterances"

    def candidates(self, metadata: Metadata) -> Array:
        return metadata.spread(metadata.sizes > 1)


def sample(candidates: Array, rate: float, rng: Generator) -> Array:
    """A random share `rate` of the candidates, in their order.

    Their number is rounded up or down at random, so that the share is right on average.
    """
    count = int(len(candidates) * rate + rng.random())
    chosen = rng.permutation(len(candidates))[:count]
    return candidates[np.sort(chosen)]
