"""Read JSON in which each object is a row of a table, and each key is a column."""

from collections.abc import Iterable, Iterator
from typing import Any

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, listed
from maskestra.formats.format import JSON, File, Format, Specificity
from maskestra.formats.settings import Reading
from maskestra.formats.tables.cells import Row
from maskestra.formats.tables.header import find_column, find_speech, parse_header
from maskestra.formats.tables.table import read_table


def fits(file: File) -> bool:
    """Whether the first object has a text column, or the user has named one."""
    keys = list(file.first_object)
    if not keys:
        return False
    return bool(file.reading.columns.text) or find_speech(keys, None) is not None


def read(file: File) -> Iterator[Dialogue]:
    """The dialogues of the table, whose columns are the keys that any object has."""
    keys: dict[str, Any] = {}
    first_place = None
    for number, (record, where) in enumerate(file.records()):
        if number == limits.UTTERANCES + 1 and not _has_dialogue_column(keys, file.reading):
            break  # it is about to be refused
        if not isinstance(record, dict):
            raise InputError(f"{where}: expected an object like the others, not {record!r:.60}.")
        first_place = first_place or where
        keys |= record
    if first_place is None:
        return
    names = list(keys)
    header = parse_header(names, file.reading.columns, first_place)
    text_key = names[header.places["text"]]

    def as_rows() -> Iterator[Row]:
        for record, where in file.records():
            if text_key not in record:
                raise InputError(f'{where}: no "{text_key}" among the keys {listed(record)}.')
            yield where, [record.get(name) for name in names]

    yield from read_table(header, as_rows, file.stem, file)


def _has_dialogue_column(keys: Iterable[str], reading: Reading) -> bool:
    return find_column(list(keys), "dialogue", reading.columns.dialogue) is not None


FORMAT = Format("json-rows", JSON, fits, read, Specificity.GENERIC)
