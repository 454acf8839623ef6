"""Read JSON and JSON Lines, and write dialogue files. An object's keys tell what it stands for."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, listed
from maskestra.formats.chats import convokit, messages
from maskestra.formats.linked import discourse
from maskestra.formats.settings import Reading
from maskestra.formats.tables import rows
from maskestra.formats.tables.header import find_column
from maskestra.formats.text import plain, suffix
from maskestra.formats.transcripts import captions
from maskestra.formats.values import records, value_in
from maskestra.plain import plain_value

# Gives a file's values, each with where it stands, as often as they are wanted.
Records = Callable[[], Iterable[tuple[Any, str]]]

# The objects that are a whole dialogue, by the key under which they list what is said.
SHAPES: dict[str, Callable[[Any, str], Dialogue]] = {
    "utterances": Dialogue.parse,
    "edus": discourse.dialogue_of,
    "messages": messages.dialogue_of,
    "segments": captions.dialogue_of_segments,
}


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    """The dialogues of a file whose objects are dialogues, or else utterances."""
    given, is_one_value = _records(path, reading)
    first, first_place = next(iter(given()), (None, ""))
    if isinstance(first, dict) and not any(isinstance(first.get(key), list) for key in SHAPES):
        if convokit.is_corpus(path):
            yield from convokit.read(given, path, reading)
            return
        if reading.columns.text or find_column(list(first), "text", None) is not None:
            yield from _read_table(given, first_place, path, reading)
            return
        if first.keys().isdisjoint(SHAPES):
            raise InputError(
                f'{first_place}: no "utterances" among the keys {listed(first)}. '
                "If each object is an utterance, name its text with "
                "--columns.text (data.columns.text in fit)."
            )
    for record, where in given():
        shape = _shape_of(record)
        dialogue = SHAPES[shape](record, where)
        if is_one_value and shape != "utterances":
            dialogue.setdefault("id", plain(path).stem)
        yield dialogue


def unread_part(path: Path, reading: Reading) -> str | None:
    """What a JSON Lines file holds that `read` passes over, in words."""
    if convokit.is_corpus(path):
        return "the form of a ConvoKit corpus"
    if any(_shape_of(record) == "segments" for record, _ in records(path, reading.encoding)):
        return "the details of its segments"
    return None


def _shape_of(record: Any) -> str:
    keys = record if isinstance(record, dict) else ()
    return next((key for key in SHAPES if key in keys), "utterances")


def _records(path: Path, reading: Reading) -> tuple[Records, bool]:
    """The file's values, and whether it is a single one."""
    if suffix(path) != ".json":
        return lambda: records(path, reading.encoding), False
    value = value_in(path, reading.encoding)
    if not isinstance(value, list):
        return lambda: [(value, str(path))], True
    return lambda: ((item, f"{path}, item {n}") for n, item in enumerate(value, 1)), False


def _read_table(
    given: Records, first_place: str, path: Path, reading: Reading
) -> Iterator[Dialogue]:
    """Each object is a row, and each key that any of them has is a column."""
    keys: dict[str, Any] = {}
    for number, (record, where) in enumerate(given()):
        if number == limits.UTTERANCES + 1 and not _has_dialogue_column(keys, reading):
            break  # it is about to be refused
        if not isinstance(record, dict):
            raise InputError(f"{where}: expected an object like the others, not {record!r:.60}.")
        keys |= record
    names = list(keys)
    header = rows.header_of(names, reading, first_place)
    text_key = names[header.places["text"]]

    def as_rows() -> Iterator[rows.Row]:
        for record, where in given():
            if text_key not in record:
                raise InputError(f'{where}: no "{text_key}" among the keys {listed(record)}.')
            yield where, [record.get(name) for name in names]

    return rows.gather(header, as_rows, plain(path).stem, reading)


def _has_dialogue_column(keys: Iterable[str], reading: Reading) -> bool:
    return find_column(list(keys), "dialogue", reading.columns.dialogue) is not None


def write(dialogues: Iterable[Dialogue], file: BinaryIO) -> None:
    """Write one dialogue a line."""
    for dialogue in dialogues:
        file.write(encoded(dialogue, dialogue.origin) + b"\n")


def encoded(value: Any, origin: str) -> bytes:
    """The value as JSON. A caller may have put values of numpy's into a dialogue that was read."""
    try:
        return msgspec.json.encode(value)
    except (TypeError, ValueError, RecursionError):
        value = plain_value(value, origin)
    try:
        return msgspec.json.encode(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{origin}: cannot be written as JSON: {error}.") from None
