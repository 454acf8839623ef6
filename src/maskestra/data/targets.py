"""Targets as probabilities over choices, which serve both tags and links."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from maskestra.data.ragged import Array
from maskestra.data.schema import ABSENT, Labels
from maskestra.dialogue import Label


class Origin(IntEnum):
    """Who says what the right choice is."""

    PERSON = 0
    RULES = 1
    MODEL = 2


@dataclass(frozen=True)
class Choices:
    """What is known of the right choice for each of some items.

    A person's label is a probability of one. Rules and other models give any probability.
    """

    probabilities: Array  # (items, choices)
    known: Array  # (items,) of bool; where it is false, any choice will do
    source: Array  # (items,) of `Origin`

    @classmethod
    def of(cls, probabilities: Array, known: Array, source: Origin) -> Choices:
        """Choices that all come from one source."""
        return cls(probabilities, known, np.full(len(known), source, np.int8))

    @classmethod
    def labelled(cls, items: Sequence[Sequence[Label] | None], labels: Labels) -> Choices:
        """From a person's labels of each item, or None where it has none.

        An item whose only label is not among `labels` says nothing of them, so it is not known.
        """
        probabilities = np.zeros((len(items), len(labels)), np.float32)
        for row, item in enumerate(items):
            for index in map(labels.index, item or ()):
                if index != ABSENT:
                    probabilities[row, index] = 1
        known = np.array([item is not None for item in items], bool)
        if not labels.several:
            totals = probabilities.sum(1, keepdims=True)
            known &= totals[:, 0] > 0
            probabilities /= np.maximum(totals, 1)
        return cls.of(probabilities, known, Origin.PERSON)

    @classmethod
    def joined(cls, parts: Sequence[Choices]) -> Choices:
        """The items of all the parts, end to end."""
        return cls(
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.known for part in parts]),
            np.concatenate([part.source for part in parts]),
        )

    def __getitem__(self, items: Array) -> Choices:
        return Choices(self.probabilities[items], self.known[items], self.source[items])

    @property
    def by_a_person(self) -> Array:
        """(items,): which are known from a person. Only those can calibrate a model."""
        return self.known & (self.source == Origin.PERSON)
