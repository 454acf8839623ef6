"""What a rule sees: two units and the dialogue around them, without any gold link."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from maskestra.dialogue import Dialogue, Utterance, label_key, labels_in
from maskestra.errors import InputError

T = TypeVar("T")
_HIDDEN = ("utterances", "links", "links_annotated", "relations", "predicted")  # from rules
_WORD = re.compile(r"\w+")
_APOSTROPHE = re.compile(r" ?(?:(n)['’](t)|['’](s|m|d|ll|re|ve))\b")


def _keys(value: Any) -> tuple[str, ...] | None:
    """A field's labels in lower case, or None if it is unlabelled."""
    if value is None:
        return None
    if type(value) is str:
        return _cached_label_keys(value)
    return _label_keys(value)


def _label_keys(value: Any) -> tuple[str, ...] | None:
    labels = labels_in(value)
    return None if labels is None else tuple(map(label_key, labels))


_cached_label_keys = lru_cache(1024)(_label_keys)


class VotedLink(NamedTuple):
    """A link that some rule has voted for."""

    source: Unit
    target: Unit
    relation: str | None
    rule: str


class Unit(Mapping[str, Any]):
    """An utterance. It reads like a dict of its fields: `unit["start"]`, `unit.get("channel")`."""

    # Two units with the same fields are still two.
    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __init__(
        self, utterance: Utterance, index: int, dialogue: Sequence[Unit], act_field: str
    ) -> None:
        self._fields = utterance
        self.index = index
        self.dialogue = dialogue  # all the units, in order
        self.text = unicodedata.normalize("NFC", utterance.text).strip()
        self.event = utterance.event
        names = _keys(utterance.speaker) or _keys(utterance.role)
        self.speaker = names[0] if names else None
        # In lower case, and "don't" or "do n't" as "dont", since chat seldom has apostrophes.
        lower = self.text.lower()
        if "'" in lower or "’" in lower:
            lower = _APOSTROPHE.sub(r"\1\2\3", lower)
        self.words: list[str] = _WORD.findall(lower)
        acts = _keys(utterance.get(act_field))
        if acts is None:
            prediction = utterance.predicted.get(act_field)
            if isinstance(prediction, dict):
                acts = _keys(prediction.get("value"))
        self.acts = frozenset(acts or ())  # gold, else predicted
        self.parents: list[VotedLink] = []  # so far
        self.children: list[VotedLink] = []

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
        self.source = source
        self.target = target
        self.fields = fields  # the dialogue's own, such as its id
        self.distance = target.index - source.index
        self.same_speaker = source.speaker == target.speaker and source.speaker is not None

    @property
    def dialogue(self) -> Sequence[Unit]:
        """All units of the dialogue, in order."""
        return self.target.dialogue

    @property
    def between(self) -> Sequence[Unit]:
        """The units after the source and before the target."""
        return self.dialogue[self.source.index + 1 : self.target.index]


class _Trait:
    """Stores its answer as an attribute of the unit, so that later reads call no Python code."""

    def __init__(self, function: Callable[[Unit], Any], name: str) -> None:
        self.function = function
        self.name = name

    def __get__(self, unit: Unit | None, _: object = None) -> Any:
        if unit is None:
            return self
        answer = self.function(unit)
        setattr(unit, self.name, answer)
        return answer


def trait(function: Callable[[Unit], T]) -> Callable[[Unit], T]:
    """Cache a function of a unit, so that it runs once however many rules and pairs ask."""
    name = f"_trait{id(function)}"  # the class keeps the function alive, so no id is reused
    setattr(Unit, name, _Trait(function, name))
    return attrgetter(name)


def units_of(dialogue: Dialogue, act_field: str) -> tuple[list[Unit], Mapping[str, Any]]:
    """The dialogue's units, and those of its fields that a rule may read."""
    units: list[Unit] = []
    try:
        for index, utterance in enumerate(dialogue.utterances):
            units.append(Unit(utterance, index, units, act_field))
    except InputError as error:
        raise InputError(f'{dialogue.origin}, field "{act_field}": {error}.') from None
    fields = {key: value for key, value in dialogue.items() if key not in _HIDDEN}
    return units, MappingProxyType(fields)
