"""The cells of a workbook's sheets, as the text that a spreadsheet shows."""

import io
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import date, time
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from maskestra import limits
from maskestra.errors import foreign
from maskestra.formats.text import check_unpacked, seekable

log = logging.getLogger(__name__)

Place = tuple[int, int]  # a row and a column, counted from zero

_PREFIX = rb"(?:\w+:)?"  # some programs give each element a namespace
_ZERO_PADDING = re.compile(rb'formatCode="00+"')
_EMPTY_VALUE = rb"<%bv\s*(?:/>|></%bv>)" % (_PREFIX, _PREFIX)
_FORMULA_WITHOUT_RESULT = re.compile(rb"f>\s*(?:%b\s*)?</%bc>" % (_EMPTY_VALUE, _PREFIX))
_END_OF_STRING = re.compile(rb"</%bsi>" % _PREFIX)
_USE_OF_STRING = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<%bv>(\d{1,9})<""" % _PREFIX)


@dataclass
class Worksheet:
    """A visible sheet of a workbook."""

    title: str
    rows: dict[int, list[str]]  # those that hold anything, by number from zero; all are as wide
    merged: list[tuple[Place, Place]]  # the first and last cell of each merged range


def worksheets(path: Path) -> list[Worksheet]:
    """The visible sheets that hold anything.

    calamine reads the values. It knows neither number formats nor formulas, so the slower openpyxl
    adds the cells that need them, in the few workbooks that have any.
    """
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    source = seekable(path)
    sheets = []
    with foreign(f"{path}: not an Excel workbook, or one with a password"):
        with ZipFile(source) as archive:
            needs_openpyxl = _survey(archive, path)
        special = _padded_numbers_and_formulas(source) if needs_openpyxl else {}
        if isinstance(source, io.BytesIO):
            source.seek(0)
        with CalamineWorkbook.from_object(source) as book:
            for about in book.sheets_metadata:
                if about.visible != SheetVisibleEnum.Visible:
                    log.warning(f'{path}: the sheet "{about.name}" is hidden, and is not read.')
                elif about.typ == SheetTypeEnum.WorkSheet:
                    sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
                    rows = _rows(sheet, special.get(about.name, {}))
                    sheets.append(Worksheet(about.name, rows, sheet.merged_cell_ranges))
    return [sheet for sheet in sheets if sheet.rows]


def _survey(archive: ZipFile, path: Path) -> bool:
    """Refuse a workbook that unpacks to too much, and say whether it needs openpyxl."""
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    check_unpacked(path, unpacked)

    def parts(word: str) -> Iterator[bytes]:
        return (archive.read(member) for member in members if word in member.filename.lower())

    strings = b"".join(parts("sharedstrings"))
    sizes = dict(enumerate(map(len, _END_OF_STRING.split(strings))))
    needs_openpyxl = any(map(_ZERO_PADDING.search, parts("styles")))
    values = 0
    for sheet in parts("sheet"):
        needs_openpyxl = needs_openpyxl or _has_formula_without_result(sheet)
        values += sheet.count(b"v>") // 2
    # A shared string is stored once, and unpacked for each cell that uses it.
    if values * max(sizes.values()) > limits.UNPACKED_BYTES:
        uses = (use for sheet in parts("sheet") for use in _USE_OF_STRING.finditer(sheet))
        check_unpacked(path, unpacked + sum(sizes.get(int(use[1]), 0) for use in uses))
    return needs_openpyxl


def _has_formula_without_result(sheet: bytes) -> bool:
    """pandas and openpyxl save any text that starts with `=` as such a formula."""
    previous_end = 0
    for match in _FORMULA_WITHOUT_RESULT.finditer(sheet):
        cell_start = max(sheet.rfind(b"c ", previous_end, match.start()), previous_end)
        came_to_empty_text = b't="str"' in sheet[cell_start : match.start()]
        if not came_to_empty_text:
            return True
        previous_end = match.end()
    return False


def _padded_numbers_and_formulas(source: Path | io.BytesIO) -> dict[str, dict[Place, str]]:
    """By sheet and cell, each formula, and each number format such as `00000`."""
    from openpyxl import load_workbook

    found: dict[str, dict[Place, str]] = {}
    with (
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(source, read_only=True)) as book,
    ):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            special = found[sheet.title] = {}
            for cell in (cell for row in sheet for cell in row if cell.value is not None):
                if set(cell.number_format) == {"0"}:
                    special[cell.row - 1, cell.column - 1] = cell.number_format
                elif cell.data_type == "f" and isinstance(cell.value, str):
                    special[cell.row - 1, cell.column - 1] = cell.value
    return found


def _rows(sheet: Any, special: dict[Place, str]) -> dict[int, list[str]]:
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    for place, formula_or_format in special.items():
        _complete(values, place, formula_or_format)
    rows = {}
    for number, row in enumerate(values):
        cells = [value if type(value) is str else _text(value) for value in row]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows[number] = cells
    width = max(map(len, rows.values()), default=0)
    for cells in rows.values():
        cells += [""] * (width - len(cells))
    return rows


def _complete(values: list[list[Any]], place: Place, formula_or_format: str) -> None:
    """Put a formula where it has no result, or pad a whole number with zeros."""
    row, column = place
    values += [[] for _ in range(len(values), row + 1)]
    values[row] += [None] * (column + 1 - len(values[row]))
    value = values[row][column]
    if formula_or_format.startswith("="):
        values[row][column] = formula_or_format if value is None else value
    elif isinstance(value, float) and value.is_integer():
        values[row][column] = _text(value).zfill(len(formula_or_format))


def _text(value: Any) -> str:
    if type(value) is float:
        return _number_text(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    return str(getattr(value, "value", value))  # an error cell's value is such as #N/A


@lru_cache(maxsize=4096)  # ids and turns recur
def _number_text(number: float) -> str:
    return str(int(number) if number.is_integer() else number)
