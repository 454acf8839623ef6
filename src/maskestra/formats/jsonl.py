"""JSON and JSON Lines. What an object stands for is told from its keys."""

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

Records = Callable[[], Iterable[tuple[Any, str]]]

SHAPES: dict[str, Callable[[Any, str], Dialogue]] = {
    "utterances": Dialogue.parse,
    "edus": discourse.dialogue_of,
    "messages": messages.dialogue_of,
    "segments": captions.dialogue_of_segments,
}


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    given, alone = _records(path, reading)
    first = next((record for record, _ in given()), None)
    if isinstance(first, dict) and not any(isinstance(first.get(key), list) for key in SHAPES):
        if convokit.is_corpus(path):
            yield from convokit.read(given, path, reading)
            return
        if reading.columns.text or find_column(list(first), "text", None) is not None:
            yield from _table(given, path, reading)
            return
        if not first.keys() & SHAPES.keys():
            raise InputError(
                f'{next(where for _, where in given())}: no "utterances" among the keys '
                f"{listed(first)}. If each object is an utterance, name its text with "
                "--columns.text (data.columns.text in fit)."
            )
    for record, where in given():
        keys = record if isinstance(record, dict) else ()
        shape = next((key for key in SHAPES if key in keys), "utterances")
        dialogue = SHAPES[shape](record, where)
        if alone and shape != "utterances":
            dialogue.setdefault("id", plain(path).stem)
        yield dialogue


def _records(path: Path, reading: Reading) -> tuple[Records, bool]:
    """The file's values, as often as they are wanted, and whether it is a single one."""
    if suffix(path) != ".json":
        return lambda: records(path, reading.encoding), False
    value = value_in(path, reading.encoding)
    if not isinstance(value, list):
        return lambda: [(value, str(path))], True
    return lambda: ((item, f"{path}, item {n}") for n, item in enumerate(value, 1)), False


def _table(given: Records, path: Path, reading: Reading) -> Iterator[Dialogue]:
    keys: dict[str, Any] = {}
    for number, (record, where) in enumerate(given()):
        if number == limits.UTTERANCES + 1 and not _names_dialogues(keys, reading):
            break  # it is about to be refused
        if not isinstance(record, dict):
            raise InputError(f"{where}: expected an object like the others, not {record!r:.60}.")
        keys |= record
    names = list(keys)
    header = rows.header_of(names, reading, next(where for _, where in given()))
    text = names[header.places["text"]]

    def cells() -> Iterator[rows.Row]:
        for record, where in given():
            if text not in record:
                raise InputError(f'{where}: no "{text}" among the keys {listed(record)}.')
            yield where, [record.get(name) for name in names]

    return rows.gather(header, cells, plain(path).stem, reading)


def _names_dialogues(keys: Iterable[str], reading: Reading) -> bool:
    return find_column(list(keys), "dialogue", reading.columns.dialogue) is not None


def write(dialogues: Iterable[Dialogue], file: BinaryIO) -> None:
    for dialogue in dialogues:
        file.write(encoded(dialogue, dialogue.origin) + b"\n")


def encoded(value: Any, origin: str) -> bytes:
    try:
        return msgspec.json.encode(value)
    except (TypeError, UnicodeError) as error:
        raise InputError(f"{origin}: cannot be written as JSON: {error}.") from None
