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
from maskestra.plain import is_frame, is_plain, plain_value

Label = str | int | float | bool
# What a chat's export records beside speakers and texts. None of it is a label.
CHAT_KEYS = frozenset(
    {"reply_to", "thread", "time", "channel", "details"}
    | {"message_id", "user_id", "reply_to_id", "thread_id", "topic_id"}
)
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
    several = isinstance(value, list | tuple)
    labels = value if several else [value]
    if not all(label is None or isinstance(label, Label) for label in labels):
        raise InputError(f"{value!r:.80} is not a label or a list of labels")
    # NaN, which is not equal to itself, is how data frames say "missing".
    kept = [x for x in labels if x is not None and x == x and str(x).strip()]
    return kept if kept or several else None


class _Annotated(dict[str, Any]):
    __slots__ = ()

    @property
    def predicted(self) -> dict[str, Any]:
        """A model's predictions, by field."""
        return self.get("predicted") or {}

    def add_prediction(self, field: str, prediction: Any) -> None:
        """Store a prediction, without touching the field's gold value."""
        self["predicted"] = {**self.predicted, field: prediction}


class Utterance(_Annotated):
    """One thing said: `text`, and optionally `speaker`, `role` and any other field."""

    __slots__ = ()

    @property
    def text(self) -> str:
        """What is said."""
        return self["text"] or ""

    @property
    def speaker(self) -> Label | None:
        """Who says it."""
        return self.get("speaker")

    @property
    def role(self) -> Label | None:
        """In what capacity it is said."""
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
        """The index of the parent."""
        return self["source"]

    @property
    def target(self) -> int:
        """The index of the utterance that attaches to the parent."""
        return self["target"]

    @property
    def relation(self) -> Label | None:
        """The kind of link, such as question-answer."""
        return self.get("relation")

    @property
    def probability(self) -> float:
        """How likely a predicted link is. A link without a probability is certain."""
        return self.get("probability", 1.0)


class Source(NamedTuple):
    """What a dialogue's table had beyond its fields, so that a sheet can give it back."""

    columns: dict[str, str]  # each field's column name, in their order
    markers: dict[tuple[int, str], str]  # the cells that meant "unlabelled", by utterance and field


class Dialogue(_Annotated):
    """`utterances` in order, and optionally `id`, `references`, `summary` and `links`."""

    origin = "a dialogue"  # where it was read, for messages
    source = Source({}, {})

    @property
    def id(self) -> Label | None:
        """The dialogue's name, which need not be unique."""
        return self.get("id")

    @property
    def utterances(self) -> list[Utterance]:
        """What is said, in order."""
        return self["utterances"]

    @property
    def references(self) -> list[Label] | None:
        """The ids of the texts that it cites, or None if they are not known."""
        return self.get("references")

    @property
    def summary(self) -> str | None:
        """The gold summary."""
        return self.get("summary")

    @property
    def links(self) -> list[Link] | None:
        """The gold links, or None if no utterance is annotated."""
        return self.get("links")

    @property
    def links_annotated(self) -> Sequence[int]:
        """The utterances whose gold links are known. One of them without a link starts a thread."""
        if self.links is None:
            return ()
        listed_ones = self.get("links_annotated")
        return range(len(self.utterances)) if listed_ones is None else listed_ones

    def recorded_replies(self) -> dict[int, int]:
        """Each reply's parent, by their indices, as far as an export gives them in `reply_to`.

        A value that is not the index of an earlier utterance is the user's own, and is left out.
        """
        parents = enumerate(utterance.get("reply_to") for utterance in self.utterances)
        return {n: parent for n, parent in parents if type(parent) is int and 0 <= parent < n}

    def recorded_threads(self) -> dict[int, int]:
        """For each utterance that has a `thread`, the index of that thread's first utterance.

        It is empty if the values are no such indices, but names of the user's own.
        """
        values = enumerate(utterance.get("thread") for utterance in self.utterances)
        threads = {n: first for n, first in values if first is not None}
        for index, first in threads.items():
            if type(first) is not int or first > index or threads.get(first) != first:
                return {}
        return threads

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
        given = self.predicted.get(key)
        if given is None:
            return None
        where = f"{self.origin}, predicted {key}"
        if not isinstance(given, list | tuple):
            raise InputError(f"{where}: expected a list, found {given!r:.60}.")
        links = [_parse_link(link, len(self.utterances), where) for link in given]
        for link in links:
            if not (isinstance(link.probability, int | float) and 0 <= link.probability <= 1):
                raise InputError(f"{where}: {link.probability!r:.60} is not a probability.")
        return links

    def value(self, field: str) -> Any:
        """A label or summary of the whole dialogue. A table gives it on one of its rows or more."""
        if self.get(field) is not None or field == "references":
            return self.get(field)
        values = [u[field] for u in self.utterances if labels_in(u.get(field)) is not None]
        distinct = {frozenset(map(label_key, labels_in(value) or [])) for value in values}
        if len(distinct) > 1:
            found = listed(dict.fromkeys(map(str, values)), 3)
            raise InputError(f"it is one for the whole dialogue, but its utterances have {found}")
        return values[0] if values else None

    def with_plain_values(self) -> Dialogue:
        """Itself, or a copy if a caller has since put values of numpy's into it."""
        return self if is_plain(self) else Dialogue.parse(self, self.origin)

    @classmethod
    def parse(cls, raw: object, origin: str, places: Sequence[str] = ()) -> Dialogue:
        """Check a plain object, and return it as a dialogue with utterances of its own.

        Scalars and arrays of numpy's become plain values. `places` says where each utterance
        stands, if that is known more exactly than `origin` has it.
        """
        values = raw if is_plain(raw) else _plain_dialogue(raw, origin, places)
        dialogue = cls(_check_object(values, "utterances", _DIALOGUE_KEYS, origin))
        dialogue.origin = origin
        if isinstance(raw, Dialogue):
            dialogue.source = raw.source
        size = len(dialogue.utterances)
        most = limits.most_utterances(is_channel=dialogue.get("channel") is not None)
        if size > most:
            raise InputError(f"{origin}: {size:,} utterances, but the limit is {most:,}. Split it.")
        for number, given in enumerate(dialogue.utterances):
            if not _is_simple_utterance(given):
                _check_utterance(given, _place_of(number, origin, places))
        dialogue["utterances"] = list(map(Utterance, dialogue.utterances))
        if dialogue.links is not None:
            dialogue["links"] = [_parse_link(link, size, origin) for link in dialogue.links]
        if dialogue.get("links_annotated") is not None:
            _parse_links_annotated(dialogue)
        return dialogue


def checked(dialogues: Iterable[Mapping[str, Any]], again: bool = False) -> Iterator[Dialogue]:
    """A caller's dialogues or plain dicts. Those that are dialogues may be checked `again`."""
    if is_frame(dialogues):
        raise InputError(
            "Expected dialogues, but this is a DataFrame. Pass maskestra.read(frame) instead."
        )
    if isinstance(dialogues, Mapping | str | PathLike) or not isinstance(dialogues, Iterable):
        raise InputError("Expected several dialogues: a list, or maskestra.read(path).")
    for number, raw in enumerate(dialogues, 1):
        if is_frame(raw):
            raise InputError(
                "Expected dialogues, but these are DataFrames. Pass maskestra.read(frames) instead."
            )
        if not isinstance(raw, Dialogue) or "origin" not in vars(raw):
            yield Dialogue.parse(raw, f"dialogue {number}")
        elif again or _may_have_changed(raw):
            yield Dialogue.parse(raw, raw.origin)
        else:
            yield raw


def _may_have_changed(dialogue: Dialogue) -> bool:
    """Whether a caller may have given a parsed dialogue new utterances or links."""
    utterances = dialogue.get("utterances")
    if not isinstance(utterances, list) or dialogue.links or "links_annotated" in dialogue:
        return True
    return not {Utterance}.issuperset(map(type, utterances))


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


_KeyTypes = dict[str, tuple[Any, str]]  # each key's type, and that type in words
_NAME = (Label | None, "a string or a number")
_DIALOGUE_KEYS: _KeyTypes = {
    "utterances": (list | tuple, "a list"),
    "id": _NAME,
    "references": (list | tuple | None, "a list of ids"),
    "summary": (str | None, "a string"),
    "links": (list | tuple | None, "a list"),
    "links_annotated": (list | tuple | None, "a list of utterances' numbers"),
    "predicted": (dict | None, "an object"),
}
_UTTERANCE_KEYS: _KeyTypes = {
    "text": (str | None, "a string"),
    "speaker": _NAME,
    "role": _NAME,
    "predicted": (dict | None, "an object"),
}
_LINK_KEYS: _KeyTypes = {"relation": _NAME}


def _place_of(number: int, origin: str, places: Sequence[str]) -> str:
    return places[number] if places else f"{origin}, utterance {number + 1}"


def _plain_dialogue(raw: object, origin: str, places: Sequence[str]) -> object:
    """The utterances are converted first, so that an error can name the one that it is in."""
    if isinstance(raw, Mapping) and isinstance(raw.get("utterances"), list | tuple):
        utterances = [
            plain_value(utterance, _place_of(number, origin, places))
            for number, utterance in enumerate(raw["utterances"])
        ]
        return plain_value({**raw, "utterances": None}, origin) | {"utterances": utterances}
    return plain_value(raw, origin)


def _is_simple_utterance(raw: object) -> bool:
    """A quick yes for most utterances: a text of the allowed length, and nothing nested."""
    if not isinstance(raw, dict) or "predicted" in raw:
        return False
    text = raw.get("text")
    if type(text) is not str or len(text) > limits.CHARACTERS:
        return False
    return _SCALARS.issuperset(map(type, raw.values()))


def _check_utterance(raw: object, where: str) -> None:
    utterance = _check_object(raw, "text", _UTTERANCE_KEYS, where)
    if len(utterance["text"] or "") > limits.CHARACTERS:
        raise InputError(f"{where}: the limit is {limits.CHARACTERS:,} characters.")


def _check_object(raw: object, required: str, types: _KeyTypes, where: str) -> Mapping[str, Any]:
    if not isinstance(raw, dict):
        raise InputError(f'{where}: expected an object with "{required}", found {raw!r:.60}.')
    if required not in raw:
        raise InputError(f'{where}: no "{required}" among the keys {listed(raw)}.')
    for key, (kind, description) in types.items():
        if not isinstance(raw.get(key), kind):
            raise InputError(f'{where}: "{key}" must be {description}, not {raw[key]!r:.60}.')
    nested = [x for key, x in raw.items() if type(x) not in _SCALARS and key != "utterances"]
    if nested:
        _check_nesting(nested, where)
    return raw


def _check_nesting(level: list[Any], where: str) -> None:
    for _ in range(limits.NESTING - 1):
        deeper = []
        for value in level:
            if isinstance(value, dict):
                deeper += [x for x in value.values() if type(x) not in _SCALARS]
            elif isinstance(value, list | tuple):
                deeper += [x for x in value if type(x) not in _SCALARS]
        if not deeper:
            return
        level = deeper
    raise InputError(f"{where}: values are nested deeper than the limit of {limits.NESTING}.")


def _parse_link(raw: object, utterances: int, origin: str) -> Link:
    link = Link(_check_object(raw, "source", _LINK_KEYS, f"{origin}, links"))
    link["source"] = _parse_index(link.get("source"), utterances, origin, "a link's source")
    link["target"] = _parse_index(link.get("target"), utterances, origin, "a link's target")
    return link


def _parse_links_annotated(dialogue: Dialogue) -> None:
    annotated = {
        _parse_index(index, len(dialogue.utterances), dialogue.origin, "one of links_annotated")
        for index in dialogue["links_annotated"]
    }
    dialogue["links_annotated"] = sorted(annotated)
    if annotated and dialogue.links is None:  # each of them starts a thread
        dialogue["links"] = []
    for link in dialogue.links or ():
        if link.target not in annotated:
            raise InputError(
                f"{dialogue.origin}: a link's target is {link.target}, which is not in "
                '"links_annotated". Add it there, or remove the link.'
            )


def _parse_index(index: object, utterances: int, origin: str, what: str) -> int:
    if isinstance(index, float) and index.is_integer():
        index = int(index)
    if type(index) is not int or not 0 <= index < utterances:
        raise InputError(
            f"{origin}: {what} is {index!r:.60}, but must be the number of "
            f"one of the dialogue's {utterances} utterances, counted from zero."
        )
    return index
