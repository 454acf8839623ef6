"""Dialogues, utterances and links.

Each is the JSON object of a dialogue file, as a `dict`, so users' own keys stay as they came.
The attributes read the keys that Maskestra knows.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from typing import Any

from maskestra.errors import InputError, listed

Label = str | int | float | bool


def label_key(label: Label) -> str:
    """What makes two labels or roles one: case, surrounding space and JSON type do not count."""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return unicodedata.normalize("NFKC", str(label)).strip().casefold()


def labels_in(value: Any) -> list[Label] | None:
    """The labels in a field's value, or None if it is unlabelled."""
    labels = value if isinstance(value, list | tuple) else [value]
    if not all(label is None or isinstance(label, Label) for label in labels):
        raise InputError(f"{value!r:.80} is not a label or a list of labels")
    # NaN, which is not equal to itself, is how data frames say "missing".
    kept = [x for x in labels if x is not None and x == x and str(x).strip()]
    return kept if kept or labels is value else None


class _Annotated(dict[str, Any]):
    __slots__ = ()

    @property
    def predicted(self) -> dict[str, Any]:
        return self.get("predicted") or {}

    def add_prediction(self, field: str, prediction: Any) -> None:
        self["predicted"] = {**self.predicted, field: prediction}


class Utterance(_Annotated):
    """One thing said: `text`, and optionally `speaker`, `role` and any other field."""

    __slots__ = ()

    @property
    def text(self) -> str:
        return self["text"] or ""

    @property
    def speaker(self) -> Label | None:
        return self.get("speaker")

    @property
    def role(self) -> Label | None:
        return self.get("role")


class Link(dict[str, Any]):
    """Utterance `target` attaches to its parent, `source`. Both count from zero."""

    __slots__ = ()

    @property
    def source(self) -> int:
        return self["source"]

    @property
    def target(self) -> int:
        return self["target"]

    @property
    def relation(self) -> str | None:
        return self.get("relation")


class Dialogue(_Annotated):
    """`utterances` in order, and optionally `id`, `references`, `summary` and `links`."""

    origin = "a dialogue"  # where it was read, for messages

    @property
    def id(self) -> Label | None:
        return self.get("id")

    @property
    def utterances(self) -> list[Utterance]:
        return self["utterances"]

    @property
    def references(self) -> list[Label] | None:
        return self.get("references")

    @property
    def summary(self) -> str | None:
        return self.get("summary")

    @property
    def links(self) -> list[Link] | None:
        return self.get("links")

    def value(self, field: str) -> Any:
        """A label or summary of the whole dialogue. A table gives it on one of its rows or more."""
        if self.get(field) is not None or field == "references":
            return self.get(field)
        values = [u[field] for u in self.utterances if labels_in(u.get(field)) is not None]
        if len({frozenset(map(label_key, labels_in(value) or [])) for value in values}) > 1:
            found = listed(dict.fromkeys(map(str, values)), 3)
            raise InputError(f"it is one for the whole dialogue, but its utterances have {found}")
        return values[0] if values else None

    @classmethod
    def parse(cls, raw: object, origin: str) -> Dialogue:
        """Check a plain object, and return it as a dialogue with utterances of its own."""
        dialogue = cls(_checked(raw, "utterances", _DIALOGUE, origin))
        dialogue.origin = origin
        dialogue["utterances"] = [
            Utterance(_checked(utterance, "text", _UTTERANCE, f"{origin}, utterance {number}"))
            for number, utterance in enumerate(dialogue.utterances, 1)
        ]
        if dialogue.links is not None:
            size = len(dialogue.utterances)
            dialogue["links"] = [_link(link, size, origin) for link in dialogue.links]
        return dialogue


_Kinds = dict[str, tuple[Any, str]]
_NAME = (Label | None, "a string or a number")
_DIALOGUE: _Kinds = {
    "utterances": (list | tuple, "a list"),
    "id": _NAME,
    "references": (list | tuple | None, "a list of ids"),
    "summary": (str | None, "a string"),
    "links": (list | tuple | None, "a list"),
    "predicted": (dict | None, "an object"),
}
_UTTERANCE: _Kinds = {
    "text": (str | None, "a string"),
    "speaker": _NAME,
    "role": _NAME,
    "predicted": (dict | None, "an object"),
}


def _checked(raw: object, required: str, kinds: _Kinds, where: str) -> Mapping[str, Any]:
    if not isinstance(raw, dict | Mapping):
        raise InputError(f'{where}: expected an object with "{required}", found {raw!r:.60}.')
    if required not in raw:
        raise InputError(f'{where}: no "{required}" among the keys {listed(raw)}.')
    for key, (kind, description) in kinds.items():
        if not isinstance(raw.get(key), kind):
            raise InputError(f'{where}: "{key}" must be {description}, not {raw[key]!r:.60}.')
    return raw


def _link(raw: object, utterances: int, origin: str) -> Link:
    link = Link(_checked(raw, "source", {}, f"{origin}, links"))
    for end in ("source", "target"):
        if type(link.get(end)) is not int or not 0 <= link[end] < utterances:
            raise InputError(
                f"{origin}: a link's {end} is {link.get(end)!r:.60}, but the dialogue has "
                f"{utterances} utterances, counted from zero."
            )
    return link
