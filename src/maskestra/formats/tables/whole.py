"""Tables in which one cell holds a whole dialogue: a list of messages, or a typed transcript."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from maskestra.dialogue import Dialogue, Label, label_key
from maskestra.errors import InputError
from maskestra.formats.chats import messages
from maskestra.formats.format import File
from maskestra.formats.settings import Reading
from maskestra.formats.tables import cells
from maskestra.formats.tables.body import Body
from maskestra.formats.tables.cells import Row, Rows
from maskestra.formats.tables.columns import without_saved_index
from maskestra.formats.tables.header import Header, column_key, find_column, no_column
from maskestra.formats.tables.lists import ListFinder
from maskestra.formats.tables.rows import gather
from maskestra.formats.transcripts import typed
from maskestra.formats.transcripts.turns import Line, Turn

ROWS_TRIED = 50

_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_ROW_NUMBER = re.compile(r"(?s).*, (?:line|row|item) (\d+)")


def dialogues_or_utterances(
    header: Header, rows: Rows, stem: str, file: File
) -> Iterator[Dialogue]:
    """The dialogues of a table whose rows are whole ones, or else are their utterances."""
    place = column_of_dialogues(header, rows, file)
    if place is None:
        return gather(header, rows, stem, file.reading)
    return _read(header, Body(header, rows), place, file)


def column_of_dialogues(header: Header, rows: Rows, file: File) -> int | None:
    """The column whose cells are whole dialogues, or None if each row is an utterance."""
    first_rows = list(islice(rows(), ROWS_TRIED))
    text = header.places["text"]
    named = file.reading.columns.text
    has_text = find_column(header.names, "text", named) is not None
    if not (has_text and header.places.keys() & {"speaker", "role", "turn", "order"}):
        for place, name in enumerate(header.names):
            is_usual = column_key(name) in messages.LIST_KEYS and not (named and has_text)
            if (is_usual or place == text) and _holds_messages(first_rows, place, is_usual):
                return place
        if _holds_transcripts(first_rows, header, file):
            return text
    if not has_text:
        raise no_column("text", named, header.names, header.where)
    return None


def _holds_messages(rows: list[Row], place: int, may_be_bare: bool) -> bool:
    """Under a name such as `messages`, a list may also have bare texts."""

    def is_list(cell: Any) -> bool:
        if isinstance(cell, str):
            bare_texts = may_be_bare and cells.printed_list(cell)
            return bool(_LIST_OF_OBJECTS.match(cell) or bare_texts)
        return isinstance(cell, list) and (may_be_bare or isinstance(cell[0], dict))

    filled = [row[place] for _, row in rows if row[place] and row[place] != "[]"]
    return bool(filled) and all(map(is_list, filled))


def _holds_transcripts(rows: list[Row], header: Header, file: File) -> bool:
    """Whether most cells have lines such as `Name: text`, and some cell has two speakers."""
    place = header.places["text"]
    filled = [(where, row) for where, row in rows if isinstance(row[place], str) and row[place]]
    ids = [str([row[each] for each in header.id_places]) for _, row in filled]
    shares_ids = header.id_places and len(set(ids)) < len(ids)
    if shares_ids or not any(len(row[place].splitlines()) > 1 for _, row in filled):
        return False
    speakers = []
    for where, row in filled:
        try:
            _, turns = _turns_in(row[place], where, File(file.path, file.reading))
        except InputError:  # it asks which of several names are speakers
            speakers.append(2)
        else:
            speakers.append(len({turn.speaker for turn in turns}))
    return max(speakers) > 1 and 2 * speakers.count(0) < len(speakers)


def _turns_in(cell: str, where: str, file: File) -> tuple[list[str], list[Turn]]:
    row = _ROW_NUMBER.match(where)
    texts = cell.splitlines()
    lines = [
        Line(int(row[1]) if row else 1, text.strip(), text[0].isspace(), not above.strip())
        for above, text in zip(["top", *texts], texts, strict=False)
        if text.strip()
    ]
    return typed.turns_in(lines, file)


def _read(header: Header, rows: Body, place: int, file: File) -> Iterator[Dialogue]:
    """A dialogue for each row. The other columns are its fields."""
    lists = ListFinder(header)
    for _ in lists.watch(rows()):
        pass
    rows.note_totals()
    header = without_saved_index(lists.judged(), rows)
    first_rows = list(islice(rows(), ROWS_TRIED))

    def records() -> Iterator[tuple[dict[str, Any], str]]:
        for where, row in rows():
            fields = _fields(header, row, place, file.reading)
            yield fields | {"messages": _messages(row[place], header.cell(where, place))}, where

    if _holds_messages(first_rows, place, may_be_bare=True):
        yield from messages.dialogues_of(records, "messages", file.reading.columns)
        return
    for where, row in rows():
        raw = _fields(header, row, place, file.reading)
        preamble, turns = _turns_in(cells.text_of(row[place]), where, file)
        if preamble and not turns:
            raise InputError(
                f"{header.cell(where, place)}: the other rows hold whole dialogues, but this "
                'one has no line of the form "Name: text".'
            )
        if preamble:
            raw["preamble"] = "\n".join(preamble)
        yield Dialogue.parse(raw | {"utterances": [turn.utterance() for turn in turns]}, where)


def _messages(cell: Any, where: str) -> Any:
    if not isinstance(cell, str):
        return cell or []
    value = cells.printed_value(cell.strip() or "[]")
    if not isinstance(value, list):
        raise InputError(f"{where}: expected a list of messages in JSON, found {cell!r:.60}.")
    return value


def _fields(header: Header, row: list[Any], place: int, reading: Reading) -> dict[str, Any]:
    """The dialogue's id, and the row's other cells that hold something."""
    markers = {label_key(marker) for marker in cells.markers_with_errors(reading.missing)}
    gold = {column.place: column for column in header.gold}
    kept = {*gold, *header.places.values(), *header.predictions.values()} - {place}
    fields = {}
    for own_place, name in enumerate(header.names):
        value = row[own_place].strip() if isinstance(row[own_place], str) else row[own_place]
        is_marker = isinstance(value, Label) and label_key(value) in markers
        if own_place not in kept or value in (None, "") or is_marker:
            continue
        column = gold.get(own_place)
        key = column.field if column else name
        if own_place in header.id_places or (column_key(name) == "id" and not header.id_places):
            key, value = "id", cells.text_of(value)
        elif key in ("id", "utterances", "messages"):
            key += "_"
        fields[key] = cells.split(value, column.separator) if column and column.several else value
    return fields
