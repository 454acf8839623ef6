"""What would be lost if one file of dialogues were replaced by another."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maskestra.dialogue import CHAT_KEYS, Dialogue, Label, Link, Utterance, label_key
from maskestra.errors import InputError, counted, listed
from maskestra.formats import read_files
from maskestra.formats.format import File
from maskestra.formats.registry import ENDINGS, format_of
from maskestra.formats.settings import Reading
from maskestra.formats.tables import cells, delimited, workbook
from maskestra.formats.tables.header import DIALOGUE_ID
from maskestra.formats.text import suffix

# For a format, what says which part of a file is passed over when it is read.
_UNREAD_PARTS = {"csv": delimited.unread_part, "xlsx": workbook.unread_part}
_READ_WHOLE = {"dialogues", "json-rows", "messages", "edus"}  # the formats that pass over nothing
_COMPARED_APART = {"text", "id", "utterances", "links", "links_annotated", "predicted"}
_NOT_LABELS = {"speaker", "role", "turn", "start", "end", *CHAT_KEYS}


@dataclass
class Loss:
    """What an old file holds and a new one lacks."""

    texts: int = 0  # the utterances that are gone
    values: Counter[str] = field(default_factory=Counter)  # by field

    @property
    def size(self) -> int:
        """How many things are lost in all."""
        return self.texts + self.values.total()

    def __str__(self) -> str:
        labels = {key: count for key, count in self.values.items() if key not in _NOT_LABELS}
        others = [key for key in self.values if key in _NOT_LABELS]
        parts = []
        if labels:
            by_field = listed((f"{key}: {count:,}" for key, count in labels.items()), 5)
            parts.append(f"{counted(sum(labels.values()), 'label')} ({by_field})")
        if self.texts:
            parts.append(f"the text of {counted(self.texts, 'utterance')}")
        elif others:
            parts.append(f"its values of {listed(others)}")
        return " and ".join(parts)


def loss_in_replacing(old: Path, new: Path, readings: Sequence[Reading]) -> str | None:
    """Why `new` must not replace `old`, or None if it holds all but the old one's predictions.

    Each file is read with the first of the `readings` that fits it.
    """
    if suffix(old) not in ENDINGS:
        return "it is not an untouched page of Maskestra's"
    try:
        old_dialogues, reading = _read_whole(old, readings)
        unread = _unread_part(old, reading)
    except InputError as error:
        problem = str(error).removeprefix(str(old)).strip(":,. ")
        return f"it cannot be read, so what it holds is not known ({problem})"
    if unread is not None:
        return f"the new file would lack {unread}"
    written_as = [Reading(reading.columns, reading.missing) for reading in readings]  # in UTF-8
    try:
        new_dialogues, _ = _read_whole(new, written_as)
    except InputError:  # it has no dialogue
        new_dialogues = []
    loss = loss_between(old_dialogues, new_dialogues)
    return f"the new file would lack {loss}" if loss.size else None


def _unread_part(path: Path, reading: Reading) -> str | None:
    """What the file holds that reading passes over, in words."""
    format = format_of(File(path, reading))
    if format.name in _UNREAD_PARTS:
        return _UNREAD_PARTS[format.name](path, reading)
    return None if format.name in _READ_WHOLE else f"the details of its format, {format.name}"


def _read_whole(path: Path, readings: Sequence[Reading]) -> tuple[list[Dialogue], Reading]:
    errors = []
    for reading in dict.fromkeys(readings):
        try:
            return list(read_files([path], reading)), reading
        except InputError as error:
            errors.append(error)
    raise errors[0]


def loss_between(old: Iterable[Dialogue], new: Sequence[Dialogue]) -> Loss:
    """Compare each old dialogue with a new one of its id or, if it has none, of its text."""
    namesakes: dict[Hashable, list[int]] = defaultdict(list)
    for number, dialogue in enumerate(new):
        namesakes[_texts(dialogue)].append(number)
        if dialogue.id is not None:
            namesakes[label_key(dialogue.id)].append(number)

    total = Loss()
    used: set[int] = set()
    for dialogue in old:
        least = _loss_in_dialogue(dialogue, Dialogue(utterances=[]))
        counterpart = None
        for number in namesakes.get(_own_id(dialogue) or _texts(dialogue), ()):
            if not least.size:
                break
            if number not in used:
                loss = _loss_in_dialogue(dialogue, new[number])
                if loss.size < least.size:
                    least, counterpart = loss, number
        if counterpart is not None:
            used.add(counterpart)
        total.texts += least.texts
        total.values.update(least.values)
    return total


def _own_id(dialogue: Dialogue) -> str | None:
    """The key of the id, unless that is only the name of a table without a dialogue column."""
    columns = dialogue.source.columns
    if dialogue.id is None or (columns and DIALOGUE_ID not in columns):
        return None
    return label_key(dialogue.id)


def _texts(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(map(_text, dialogue.utterances))


def _text(utterance: Utterance) -> str:
    """Programs differ in how they save a line break within a cell."""
    return utterance.text.strip().replace("\r\n", "\n")


def _loss_in_dialogue(old: Dialogue, new: Dialogue) -> Loss:
    places = _align(old, new)
    loss = Loss(texts=len(old.utterances) - len(places))
    loss.values.update(_lost_fields(old, new))
    for number, utterance in enumerate(old.utterances):
        counterpart = new.utterances[places[number]] if number in places else {}
        loss.values.update(_lost_fields(utterance, counterpart))
    loss.values.update("links" for _ in _lost_parents(old, new, places))
    return loss


def _align(old: Dialogue, new: Dialogue) -> dict[int, int]:
    """Each old utterance's index among the new ones, if it is there. A filtered sheet has gaps."""
    indices: dict[Hashable, list[int]] = defaultdict(list)
    for index, utterance in enumerate(new.utterances):
        indices[_text(utterance), None].append(index)
        turn = cells.number(utterance.get("turn"))
        if turn is not None:
            indices[_text(utterance), turn].append(index)
            indices["", turn].append(index)  # pandas empties a text such as "None"
    places = {}
    first_free = 0
    for number, utterance in enumerate(old.utterances):
        candidates = indices.get((_text(utterance), cells.number(utterance.get("turn"))), [])
        found = bisect_left(candidates, first_free)
        if found < len(candidates):
            places[number] = candidates[found]
            first_free = candidates[found] + 1
    return places


def _lost_fields(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    apart = _COMPARED_APART if isinstance(old, Dialogue) else ("text", "predicted")
    return [
        key
        for key, value in old.items()
        if key not in apart and value not in (None, "") and not _same(value, new.get(key))
    ]


def _same(old: Any, new: Any) -> bool:
    """Whether two values differ at most in how a program has spelt them."""
    if old == new:
        return True
    if new is None:
        return False
    if isinstance(old, list) or isinstance(new, list):
        return _spellings(cells.split(old)) == _spellings(cells.split(new))
    return _spellings([old]) == _spellings([new])


def _spellings(values: list[Any]) -> set[str]:
    return {label_key(value) if isinstance(value, Label) else repr(value) for value in values}


def _lost_parents(old: Dialogue, new: Dialogue, places: dict[int, int]) -> list[int]:
    """The annotated utterances whose parents the new dialogue lacks, or gives differently."""
    old_links = _by_target(old.links or ())
    new_links = _by_target(new.links or ())
    annotated_in_new = set(new.links_annotated)
    lost = []
    for target in old.links_annotated:
        if target == 0 and not old_links[target] and len(old.utterances) > 1:
            continue  # a first utterance can only start a thread
        place = places.get(target)
        if place is None or place not in annotated_in_new:
            lost.append(target)
            continue
        was = {_link_key(link, places.get(link.source)) for link in old_links[target]}
        if was != {_link_key(link, link.source) for link in new_links[place]}:
            lost.append(target)
    return lost


def _by_target(links: Iterable[Link]) -> dict[int, list[Link]]:
    by_target = defaultdict(list)
    for link in links:
        by_target[link.target].append(link)
    return by_target


def _link_key(link: Link, source: int | None) -> Hashable:
    others = {key: value for key, value in link.items() if key not in ("source", "target")}
    given = {(key, label_key(value)) for key, value in others.items() if value is not None}
    return source, frozenset(given)
