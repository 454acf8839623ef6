"""Read a pandas DataFrame as a table, and lay dialogues out as one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, foreign
from maskestra.formats.format import File, note_left_out
from maskestra.formats.multi_hot import with_class_numbers
from maskestra.formats.settings import Reading
from maskestra.formats.tables import cells
from maskestra.formats.tables.cells import Row
from maskestra.formats.tables.header import parse_header
from maskestra.formats.tables.layout import table_of
from maskestra.formats.tables.table import read_table
from maskestra.plain import is_plain, plain_value

if TYPE_CHECKING:
    from pandas import DataFrame

_READY = {str, int, bool, type(None)}  # the types of cells that need no conversion


def read(frame: DataFrame, name: str, reading: Reading) -> Iterator[Dialogue]:
    """The dialogues in a DataFrame, which messages call `name`. The frame is left as it is."""
    names = [_column_name(column) for column in frame.columns]
    columns = [frame.iloc[:, place].tolist() for place in range(len(names))]
    for level, level_name in reversed(list(enumerate(frame.index.names))):
        if level_name is not None and _column_name(level_name) not in names:
            names.insert(0, _column_name(level_name))
            columns.insert(0, frame.index.get_level_values(level).tolist())
    header = parse_header(names, reading.columns, name)

    places = [_place(name, position, label) for position, label in enumerate(frame.index)]
    columns = [_plain_column(column, places, reading.encoding) for column in columns]
    turn = header.places.get("turn")
    if turn is not None:  # as in a sheet, so that both give the same dialogues
        columns[turn] = [cells.text_of(cell) for cell in columns[turn]]
    rows: list[Row] = [
        (where, row)
        for where, *row in zip(places, *columns, strict=True)
        if not cells.is_empty_row(row)
    ]
    if not rows:
        raise InputError(f"{name}: it has no rows, so it holds no dialogues.")
    file = File(Path(name), reading)
    yield from with_class_numbers(read_table(header, rows.copy, "dialogue", file))
    if file.left_out:
        note_left_out(file.left_out, [file.path])


def _column_name(column: object) -> str:
    """The levels of a MultiIndex are joined."""
    levels = column if isinstance(column, tuple) else [column]
    return " ".join(filter(None, map(cells.text_of, levels)))


def _place(name: str, position: int, label: object) -> str:
    """The row's position, as `iloc` counts it, and its label in the index if that differs."""
    if isinstance(label, int) and label == position:
        return f"{name}, row {position}"
    return f"{name}, row {position} (index {label!s:.60})"


def _plain_column(column: list[Any], places: list[str], encoding: str) -> list[Any]:
    if _READY.issuperset(map(type, column)) and is_plain(column):
        return column
    with foreign(f"encoding: {encoding} cannot decode a DataFrame's bytes"):
        return [
            cells.cell_of(plain_value(cell, where), encoding)
            for cell, where in zip(column, places, strict=True)
        ]


def frame_of(dialogues: Iterable[Dialogue]) -> DataFrame:
    """The sheet of the dialogues, as a DataFrame."""
    import pandas

    names, *rows = table_of(dialogues, typed=True)
    columns = {}
    for place, name in enumerate(names):
        values = [row[place] for row in rows]
        columns[name] = pandas.Series(values, dtype=_dtype(values))
    return pandas.DataFrame(columns)


def _dtype(values: list[Any]) -> str | None:
    """Whole numbers stay whole beside a gap, and an empty column takes whatever is put in it."""
    types = set(map(type, values))
    if types <= {type(None)}:
        return "object"
    if types == {int, type(None)}:
        fit = all(value is None or abs(value) < 2**63 for value in values)
        return "Int64" if fit else "object"
    return None
