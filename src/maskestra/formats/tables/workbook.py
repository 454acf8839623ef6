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
from maskestra.formats.format import File, Format, Specificity, any_file
from maskestra.formats.settings import Reading
from maskestra.formats.tables.header import TITLE_ROWS, find_header
from maskestra.formats.tables.rows import Row, gather, header_of
from maskestra.formats.text import check_unpacked, plain, seekable

log = logging.getLogger(__name__)

_ESCAPED_CHARACTER = re.compile(r"_x(00[0-9A-F]{2}|FFF[EF])_")


def read(file: File) -> Iterator[Dialogue]:
    """The dialogues of a workbook, sheet by sheet."""
    path, reading = file.path, file.reading
    with foreign(f"{path}: not an Excel workbook, or one with a password"):
        sheets = _sheets(path)
    tables = {}
    refusals = {}
    for title, rows in sheets.items():
        try:
            top = find_header(rows[:TITLE_ROWS], reading.columns)
            tables[title] = rows[top:]
        except InputError as error:
            refusals[title] = error
    if refusals and not tables:
        raise next(iter(refusals.values()))
    for title in refusals:
        log.warning(f'{path}: the sheet "{title}" has no text column, and is not read.')
    for title, rows in tables.items():
        stem = f"{plain(path).stem}-{title}" if len(tables) > 1 else plain(path).stem
        yield from _read_table(rows, stem, reading)


def _read_table(rows: list[Row], stem: str, reading: Reading) -> Iterator[Dialogue]:
    width = max(len(cells) for _, cells in rows)
    padded = [(where, cells + [""] * (width - len(cells))) for where, cells in rows]
    where, names = padded[0]
    body = [row for row in padded if row[1] != names]  # pasted tables repeat the header
    return gather(header_of(names, reading, where), body.copy, stem, reading)


def unread_part(path: Path, reading: Reading) -> str | None:
    """What the workbook holds that `read` passes over, in words."""
    from openpyxl import load_workbook

    with foreign(f"{path}: not an Excel workbook"), warnings.catch_warnings(action="ignore"):
        with ZipFile(path) as archive:
            for member in archive.namelist():
                if "comment" in member.lower():
                    return "its comments on cells"
                # Some programs save an empty drawing with each sheet.
                if member.startswith("xl/drawings/drawing") and b"Anchor" in archive.read(member):
                    return "its charts, pictures or shapes"
        with closing(load_workbook(path, read_only=True)) as book:
            parts = (_unread_part_of_sheet(sheet, reading) for sheet in book.worksheets)
            return next(filter(None, parts), None)


def _unread_part_of_sheet(sheet: Any, reading: Reading) -> str | None:
    if sheet.sheet_state != "visible":
        return f'its hidden sheet "{sheet.title}"'
    sheet.reset_dimensions()
    top_rows: list[Row] = []
    for row in sheet:
        if any(cell.data_type == "f" for cell in row):
            return f'the formulas in its sheet "{sheet.title}"'
        if len(top_rows) < TITLE_ROWS:
            cells = ["" if cell.value is None else str(cell.value) for cell in row]
            if "".join(cells).strip():
                top_rows.append((sheet.title, cells))
    try:
        has_title = bool(top_rows) and find_header(top_rows, reading.columns) > 0
    except InputError:
        return f'its sheet "{sheet.title}"'
    return f'the rows above the header of its sheet "{sheet.title}"' if has_title else None


def _sheets(path: Path) -> dict[str, list[Row]]:
    """The rows that are not empty, of the sheets that have any."""
    from openpyxl import load_workbook

    source = seekable(path)
    with ZipFile(source) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))

    @cache
    def formula_results(title: str) -> dict[str, Any]:
        """What formulas came to, if the program that saved the file worked them out."""
        with closing(load_workbook(source, read_only=True, data_only=True)) as book:
            book[title].reset_dimensions()
            cells = (cell for row in book[title] for cell in row)
            return {c.coordinate: c for c in cells if c.value is not None or c.data_type != "n"}

    found: dict[str, list[Row]] = {}
    with (
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(source, read_only=True)) as book,
    ):
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                log.warning(f'{path}: the sheet "{sheet.title}" is hidden, and is not read.')
                continue
            sheet.reset_dimensions()  # some programs state them wrongly
            for number, row in enumerate(sheet, 1):
                cells = [_text(cell, sheet.title, formula_results) for cell in row]
                while cells and not cells[-1].strip():
                    cells.pop()
                if cells:
                    where = f'{path}, sheet "{sheet.title}", row {number}'
                    found.setdefault(sheet.title, []).append((where, cells))
    return found


def _text(cell: Any, title: str, formula_results: Callable[[str], dict[str, Any]]) -> str:
    """A cell as the spreadsheet shows it, as far as that matters."""
    if cell.data_type == "f":
        cell = formula_results(title).get(cell.coordinate, cell)
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED_CHARACTER.sub(lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value == int(value):
        number_format = cell.number_format or ""
        digits = len(number_format) if set(number_format) == {"0"} else 0  # 00000 shows 00417
        return str(int(value)).zfill(digits)
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value)


FORMAT = Format("xlsx", (".xlsx",), any_file, read, Specificity.GENERIC)
