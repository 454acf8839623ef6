"""Excel workbooks. Every visible sheet with a text column is read."""

import logging
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import date, time
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, foreign
from maskestra.formats.settings import Reading
from maskestra.formats.tables.header import TITLE_ROWS, find_header
from maskestra.formats.tables.rows import Row, gather, header_of
from maskestra.formats.text import check_unpacked, plain, seekable

log = logging.getLogger(__name__)


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    with foreign(f"{path}: not an Excel workbook, or one with a password"):
        sheets = _sheets(path)
    tables, refusals = {}, {}
    for title, rows in sheets.items():
        try:
            tables[title] = rows[find_header(rows[:TITLE_ROWS], reading.columns) :]
        except InputError as error:
            refusals[title] = error
    if refusals and not tables:
        raise next(iter(refusals.values()))
    for title in refusals:
        log.warning(f'{path}: the sheet "{title}" has no text column, and is not read.')
    for title, ((where, names), *rows) in tables.items():
        width = max(len(cells) for _, cells in tables[title])
        header = header_of(names + [""] * (width - len(names)), reading, where)
        body = [(where, row + [""] * (width - len(row))) for where, row in rows if row != names]
        stem = plain(path).stem + f"-{title}" * (len(tables) > 1)
        yield from gather(header, body.copy, stem, reading)


def _sheets(path: Path) -> dict[str, list[Row]]:
    """The rows that are not empty, of the sheets that have any."""
    from openpyxl import load_workbook

    source = seekable(path)
    with ZipFile(source) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))

    @cache
    def results(title: str) -> dict[str, Any]:
        """What formulas came to, if the program that saved the file worked them out."""
        with closing(load_workbook(source, read_only=True, data_only=True)) as book:
            book[title].reset_dimensions()
            cells = (cell for row in book[title] for cell in row)
            return {c.coordinate: c for c in cells if c.value is not None or c.data_type != "n"}

    found: dict[str, list[Row]] = {}
    with warnings.catch_warnings(action="ignore"), closing(load_workbook(source, True)) as book:
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                log.warning(f'{path}: the sheet "{sheet.title}" is hidden, and is not read.')
                continue
            sheet.reset_dimensions()  # some programs state them wrongly
            for number, row in enumerate(sheet, 1):
                cells = [_text(cell, sheet.title, results) for cell in row]
                while cells and not cells[-1].strip():
                    cells.pop()
                if cells:
                    where = f'{path}, sheet "{sheet.title}", row {number}'
                    found.setdefault(sheet.title, []).append((where, cells))
    return found


def _text(cell: Any, title: str, results: Callable[[str], dict[str, Any]]) -> str:
    """A cell as the spreadsheet shows it, as far as that matters."""
    if cell.data_type == "f":
        cell = results(title).get(cell.coordinate, cell)
    value = cell.value
    if isinstance(value, str):
        return re.sub(r"_x(00[0-9A-F]{2}|FFF[EF])_", lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value == int(value):
        zeros = cell.number_format or ""
        return str(int(value)).zfill(len(zeros) if set(zeros) == {"0"} else 0)
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value)
