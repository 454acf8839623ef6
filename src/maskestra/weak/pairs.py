"""What a rule sees: two units and the dialogue around them, without any gold link."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from maskestra.dialogue import Dialogue, Utterance, label_key, labels_in
from maskestra.errors import InputError

T = TypeVar("T")
_WORD = re.compile(r"\w+")
_APOSTROPHE = re.compile(r" ?(?:(n)['’](t)|['’](s|m|d|ll|re|ve))\b")


class Made(NamedTuple):
    """A link that some rule has voted for."""

    source: Unit
    target: Unit
    relation: str | None
    rule: str


class Unit(Mapping[str, Any]):
    """An utterance. It reads like a dict of its fields: `unit["start"]`, `unit.get("channel")`."""

    __hash__, __eq__ = object.__hash__, object.__eq__

    def __init__(
        self, utterance: Utterance, index: int, dialogue: Sequence[Unit], act_field: str
    ) -> None:
        self._fields = utterance
        self.index = index
        self.dialogue = dialogue  # all the units, in order
        self.text = unicodedata.normalize("NFC", utterance.text).strip()
        self.event = utterance.event
        names = labels_in(utterance.speaker) or labels_in(utterance.role)
        self.speaker = label_key(names[0]) if names else None  # in lower case
        # In lower case, and "don't" or "do n't" as "dont", since chat seldom has apostrophes.
        self.words: list[str] = _WORD.findall(_APOSTROPHE.sub(r"\1\2\3", self.text.lower()))
        acts = labels_in(utterance.get(act_field))
        if acts is None and isinstance(guess := utterance.predicted.get(act_field), dict):
            acts = labels_in(guess.get("value"))
        self.acts = frozenset(map(label_key, acts or ()))  # gold, else predicted; in lower case
        self.parents: list[Made] = []  # so far
        self.children: list[Made] = []

    def __getitem__(self, field: str) -> Any:
        return self._fields[field]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return f"Unit({self.index}, {self.speaker!r}, {self.text!r})"


class Pair:
    """A candidate: could `target` attach to the earlier `source`?"""

    __slots__ = ("distance", "fields", "same_speaker", "source", "target")

    def __init__(self, source: Unit, target: Unit, fields: Mapping[str, Any]) -> None:
        self.source, self.target = source, target
        self.fields = fields  # the dialogue's own, such as its id
        self.distance = target.index - source.index
        self.same_speaker = source.speaker == target.speaker and source.speaker is not None

    @property
    def dialogue(self) -> Sequence[Unit]:
        return self.target.dialogue

    @property
    def between(self) -> Sequence[Unit]:
        return self.dialogue[self.source.index + 1 : self.target.index]


class _Trait:
    """Leaves its answer on the unit, where it is found from then on without any call in Python."""

    def __init__(self, function: Callable[[Unit], Any], name: str) -> None:
        self.function, self.name = function, name

    def __get__(self, unit: Unit | None, _: object = None) -> Any:
        if unit is None:
            return self
        answer = vars(unit)[self.name] = self.function(unit)
        return answer


def trait(function: Callable[[Unit], T]) -> Callable[[Unit], T]:
    """Work a function of a unit out once, however many rules and pairs ask for it."""
    name = f"_trait{id(function)}"  # which stays its own, since the class keeps it alive
    setattr(Unit, name, _Trait(function, name))
    return attrgetter(name)


def units_of(dialogue: Dialogue, act_field: str) -> tuple[list[Unit], Mapping[str, Any]]:
    """The dialogue's units, and those of its fields that a rule may read."""
    units: list[Unit] = []
    try:
        units.extend(
            Unit(u, index, units, act_field) for index, u in enumerate(dialogue.utterances)
        )
    except InputError as error:
        raise InputError(f'{dialogue.origin}, field "{act_field}": {error}.') from None
    hidden = ("utterances", "links", "relations", "predicted")
    return units, MappingProxyType({key: x for key, x in dialogue.items() if key not in hidden})
