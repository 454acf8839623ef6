"""Dialogues, utterances and links.

Each is the JSON object of a dialogue file, as a `dict`, so users' own keys stay as they came.
The attributes read the keys that Maskestra knows.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from os import PathLike
from typing import Any, NamedTuple

from maskestra import limits
from maskestra.errors import InputError, listed

Label = str | int | float | bool
_SCALARS = {str, int, float, bool, type(None)}


_WHOLE_NUMBER = re.compile(r"\+?(-?)0*([0-9]+)(?:\.0+)?")


def name_key(name: Label) -> str:
    """What makes two names or ids one: case, surrounding space and JSON type do not count."""
    if isinstance(name, float) and name.is_integer():
        name = int(name)
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def label_key(label: Label) -> str:
    """What makes two labels or roles one.

    It is their `name_key`, except that a whole number may be spelt in any way. A spreadsheet or
    pandas turns the code 01 into 1, or into 1.0 if its column has an empty cell.
    """
    key = name_key(label)
    if not key[-1:].isdigit():
        return key
    number = _WHOLE_NUMBER.fullmatch(key)
    return number[1] + number[2] if number else key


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

    @property
    def event(self) -> bool:
        """Whether it is no speech, but something that happened. A table gives it as text."""
        value = self.get("event")
        return label_key(value) in ("true", "1", "yes") if isinstance(value, Label) else False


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
    def relation(self) -> Label | None:
        return self.get("relation")

    @property
    def probability(self) -> float:
        return self.get("probability", 1.0)


class Source(NamedTuple):
    """What a dialogue's table had beyond its fields, so that a sheet can give it back."""

    columns: dict[str, str]  # each field's column name, in their order
    markers: dict[tuple[int, str], str]  # the cells that meant "unlabelled"


class Dialogue(_Annotated):
    """`utterances` in order, and optionally `id`, `references`, `summary` and `links`."""

    origin = "a dialogue"  # where it was read, for messages
    source = Source({}, {})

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

    @property
    def links_annotated(self) -> Sequence[int]:
        """The utterances whose gold links are known. One of them without a link starts a thread."""
        if self.links is None:
            return ()
        listed_ones = self.get("links_annotated")
        return range(len(self.utterances)) if listed_ones is None else listed_ones

    def move_links(self, places: Sequence[int]) -> None:
        """Renumber the gold links, after utterance `n` has moved to `places[n]`.

        A link whose two ends now fall in one utterance is dropped.
        """
        if self.links is None:
            return
        moved = (Link(x, source=places[x.source], target=places[x.target]) for x in self.links)
        distinct = {repr(link): link for link in moved if link.source != link.target}
        self["links"] = list(distinct.values())
        if self.get("links_annotated") is not None:
            self["links_annotated"] = sorted({places[n] for n in self["links_annotated"]})

    def predicted_links(self, key: str = "links") -> list[Link] | None:
        """The predicted `links` or `candidates`, checked."""
        if (given := self.predicted.get(key)) is None:
            return None
        where = f"{self.origin}, predicted {key}"
        if not isinstance(given, list | tuple):
            raise InputError(f"{where}: expected a list, found {given!r:.60}.")
        links = [_link(link, len(self.utterances), where) for link in given]
        for link in links:
            if not (isinstance(link.probability, int | float) and 0 <= link.probability <= 1):
                raise InputError(f"{where}: {link.probability!r:.60} is not a probability.")
        return links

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
    def parse(cls, raw: object, origin: str, places: Sequence[str] = ()) -> Dialogue:
        """Check a plain object, and return it as a dialogue with utterances of its own.

        `places` says where each utterance stands, if that is known more exactly.
        """
        dialogue = cls(_checked(raw, "utterances", _DIALOGUE, origin))
        dialogue.origin = origin
        if isinstance(raw, Dialogue):
            dialogue.source = raw.source
        if (size := len(dialogue.utterances)) > limits.UTTERANCES:
            raise InputError(
                f"{origin}: {size:,} utterances, but the limit is {limits.UTTERANCES:,}. Split it."
            )
        utterances = []
        for number, given in enumerate(dialogue.utterances):
            if not _is_plain(given):
                where = places[number] if places else f"{origin}, utterance {number + 1}"
                text = _checked(given, "text", _UTTERANCE, where)["text"] or ""
                if len(text) > limits.CHARACTERS:
                    raise InputError(f"{where}: the limit is {limits.CHARACTERS:,} characters.")
            utterances.append(Utterance(given))
        dialogue["utterances"] = utterances
        if dialogue.links is not None:
            dialogue["links"] = [_link(link, size, origin) for link in dialogue.links]
        return dialogue


def _is_plain(raw: object) -> bool:
    """A quick yes for most utterances."""
    return (
        isinstance(raw, dict)
        and type(text := raw.get("text")) is str
        and len(text) <= limits.CHARACTERS
        and "predicted" not in raw
        and _SCALARS.issuperset(map(type, raw.values()))
    )


def checked(dialogues: Iterable[Mapping[str, Any]], again: bool = False) -> Iterator[Dialogue]:
    """A caller's dialogues or plain dicts. Those that are dialogues may be checked `again`."""
    if isinstance(dialogues, Mapping | str | PathLike) or not isinstance(dialogues, Iterable):
        raise InputError("Expected several dialogues: a list, or maskestra.read(path).")
    for number, raw in enumerate(dialogues, 1):
        if not isinstance(raw, Dialogue) or "origin" not in vars(raw):
            yield Dialogue.parse(raw, f"dialogue {number}")
        else:
            whole = not again and all(type(u) is Utterance for u in raw.utterances)
            yield raw if whole and not raw.links else Dialogue.parse(raw, raw.origin)


def copies(dialogues: Iterable[Mapping[str, Any]]) -> Iterator[Dialogue]:
    """Checked copies, which share nothing with the caller's."""
    for dialogue in checked(dialogues, again=True):
        for item in (dialogue, *dialogue.utterances):
            for key, value in item.items():
                if type(value) not in _SCALARS and value is not dialogue.utterances:
                    item[key] = _copy(value)
        yield dialogue


def _copy(value: Any) -> Any:
    """`deepcopy`, but several times quicker for what JSON holds."""
    if type(value) in (dict, Link):
        return type(value)({k: x if type(x) in _SCALARS else _copy(x) for k, x in value.items()})
    if type(value) is list:
        return [x if type(x) in _SCALARS else _copy(x) for x in value]
    return deepcopy(value)


def runs(dialogues: Iterable[Dialogue], utterances: int) -> Iterator[list[Dialogue]]:
    """Lists of about so many utterances, so that memory does not grow with the input."""
    run: list[Dialogue] = []
    size = 0
    for dialogue in dialogues:
        if size >= utterances:
            yield run
            run, size = [], 0
        run.append(dialogue)
        characters = sum(len(u["text"] or "") for u in dialogue.utterances)
        size += len(dialogue.utterances) + 1 + characters // 1000  # long ones weigh more
    if run:
        yield run


_NESTED = (dict, list, tuple)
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
    level = [x for key, x in raw.items() if type(x) not in _SCALARS and key != "utterances"]
    for _ in range(limits.NESTING):
        if not level:
            break
        inner = (x.values() if isinstance(x, dict) else x for x in level if isinstance(x, _NESTED))
        level = [x for values in inner for x in values if type(x) not in _SCALARS]
    else:
        raise InputError(f"{where}: values are nested deeper than the limit of {limits.NESTING}.")
    return raw


def _link(raw: object, utterances: int, origin: str) -> Link:
    link = Link(_checked(raw, "source", {"relation": _NAME}, f"{origin}, links"))
    for end in ("source", "target"):
        if isinstance(link.get(end), float) and link[end].is_integer():
            link[end] = int(link[end])
        if type(link.get(end)) is not int or not 0 <= link[end] < utterances:
            raise InputError(
                f"{origin}: a link's {end} is {link.get(end)!r:.60}, but must be the number of "
                f"one of the dialogue's {utterances} utterances, counted from zero."
            )
    return link
