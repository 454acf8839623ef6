"""What a model knows of its data: roles, labels, references, and how dialogues are cut."""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from maskestra.dialogue import Label, label_key, labels_in

ABSENT = -1  # the index of no label, or of one that the model does not know

# How often each spelling of a label occurs, beside its `repr`, which keeps 1 and 1.0 apart.
_Spellings = Counter[tuple[str, Label]]


@dataclass(frozen=True)
class Field:
    """A key of each utterance, or of the dialogue, that holds targets.

    Links belong to their child utterances, and their labels are their relations.
    """

    name: str
    level: Literal["utterance", "dialogue", "link"] = "utterance"
    roles: tuple[str, ...] = ()  # if any, it is read from their utterances alone
    closed: bool = True  # whether its values are labels from a set, and not free text

    @property
    def key(self) -> str:
        """Its level and name, whichever roles it is read from."""
        return f"{self.level}.{self.name}"

    def __str__(self) -> str:
        return f"{self.key} of {', '.join(self.roles)}" if self.roles else self.key


@dataclass(frozen=True)
class Labels:
    """A fixed numbering of labels."""

    names: tuple[Label, ...] = ()
    several: bool = False  # whether one item can have several

    @classmethod
    def of(cls, counted: Iterable[tuple[Any, int]]) -> Labels:
        """The labels in a field's values, each in its commonest spelling, in sorted order."""
        spellings: defaultdict[str, _Spellings] = defaultdict(Counter)  # by `label_key`
        several = False
        for value, count in counted:
            several |= isinstance(value, list)
            for label in labels_in(value) or []:
                spelling = label.strip() if isinstance(label, str) else label
                spellings[label_key(label)][repr(spelling), spelling] += count
        names = tuple(_commonest(spellings[key]) for key in sorted(spellings))
        return cls(names, several)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {label_key(name): index for index, name in enumerate(self.names)}

    def index(self, label: Label) -> int:
        """The label's number, however it is spelt, or ABSENT if it is not among these."""
        return self._indices.get(label_key(label), ABSENT)

    def including(self, other: Labels) -> Labels:
        """These labels under the same numbers, followed by those that only `other` has."""
        new = tuple(name for name in other.names if self.index(name) == ABSENT)
        return Labels(self.names + new, self.several)


def _commonest(spellings: _Spellings) -> Label:
    """A tie is settled by the spellings themselves, so that the order of the data cannot count."""
    _, spelling = max(spellings, key=lambda entry: (spellings[entry], entry))
    return spelling


@dataclass(frozen=True)
class Schema:
    """All that a model has learnt of the shape of its data. It is saved with the model."""

    roles: Labels
    labels: dict[str, Labels]  # by `str(field)`
    role_field: str = "role"
    window: int = 64  # utterances
    utterance_tokens: int = 256
    most_windows: int | None = None  # that a head of whole dialogues reads; by default, all
    # By `str(field)`: the roles that spoke in the training data and never had a label.
    uncoded_roles: dict[str, tuple[Label, ...]] = dataclasses.field(default_factory=dict)
    reads_gaps: bool = False  # whether it is told where turn numbers show that rows are missing

    def __getitem__(self, field: Field) -> Labels:
        return self.labels[str(field)]


REFERENCES = Field("references", "dialogue")
SUMMARY = Field("summary", "dialogue", closed=False)
GOLD_LINKS = Field("links", "link")
WEAK_LINKS = Field("predicted.links", "link")
CANDIDATES = Field("predicted.candidates", "link")
