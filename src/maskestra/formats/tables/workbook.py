"""Excel workbooks. Every visible sheet with a text column is read."""

import logging
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

from maskestra.dialogue import Dialogue
from maskestra.errors import foreign
from maskestra.formats.format import File, Format, Specificity, any_file
from maskestra.formats.settings import Reading
from maskestra.formats.tables.body import Body
from maskestra.formats.tables.cells import Row, Rows
from maskestra.formats.tables.header import (
    TITLE_ROWS,
    Header,
    NoTextColumn,
    find_header,
    find_speech,
    parse_header,
)
from maskestra.formats.tables.merged import unmerged
from maskestra.formats.tables.table import read_table
from maskestra.formats.tables.whole import column_of_dialogues
from maskestra.formats.tables.worksheets import Worksheet, worksheets

log = logging.getLogger(__name__)

# What no reading keeps: in which parts of the archive it stands, and how it is known there.
_UNREAD = {
    "its comments on cells": ("comment", rb""),
    "its charts, pictures or shapes": ("xl/drawings/drawing", rb"Anchor"),  # some are saved empty
    "its hidden sheet": ("xl/workbook.xml", rb'sheet [^<>]*state="(?:hidden|veryHidden)"'),
    "its formulas": ("xl/worksheets/", rb"<(?:\w+:)?f[ >/]"),
}


def read(file: File) -> Iterator[Dialogue]:
    """The dialogues of a workbook, sheet by sheet."""
    tables = {}
    refusals = {}
    for sheet in worksheets(file.path):
        try:
            tables[sheet.title] = _table(sheet, file)
        except NoTextColumn as error:
            refusals[sheet.title] = error
    if refusals and not tables:
        raise next(iter(refusals.values()))
    for title in refusals:
        log.warning(f'{file.path}: the sheet "{title}" has no text column, and is not read.')
    for title, (header, rows) in tables.items():
        stem = f"{file.stem}-{title}" if len(tables) > 1 else file.stem
        yield from read_table(header, rows, stem, file)


def _table(sheet: Worksheet, file: File) -> tuple[Header, Rows]:
    """The sheet's header and the rows below it. It raises `NoTextColumn` if it holds no speech."""
    columns = file.reading.columns
    top = _header_row(sheet, file)
    text = find_speech(sheet.rows[top], columns.text) or 0
    rows = unmerged(sheet, top, text, _place_of(sheet, file.path))
    (where, names), *body = _with_places(rows, sheet, file.path)
    header = parse_header(names, columns, where)
    column_of_dialogues(header, body.copy, file)  # a column such as `dialogue` may only hold ids
    return header, body.copy


def _header_row(sheet: Worksheet, file: File) -> int:
    first_rows = dict(islice(sheet.rows.items(), TITLE_ROWS))
    found = find_header(_with_places(first_rows, sheet, file.path), file.reading.columns)
    return list(first_rows)[found]


def _with_places(rows: dict[int, list[str]], sheet: Worksheet, path: Path) -> list[Row]:
    where = _place_of(sheet, path)
    return [(f"{where}, row {number + 1}", cells) for number, cells in rows.items()]


def _place_of(sheet: Worksheet, path: Path) -> str:
    return f'{path}, sheet "{sheet.title}"'


def unread_part(path: Path, reading: Reading) -> str | None:
    """What the workbook holds that `read` passes over, in words."""
    with foreign(f"{path}: not an Excel workbook"), ZipFile(path) as archive:
        for what, (part, mark) in _UNREAD.items():
            members = [member for member in archive.namelist() if part in member.lower()]
            if any(re.search(mark, archive.read(member)) for member in members):
                return what
    file = File(path, reading)
    for sheet in worksheets(path):
        try:
            header, rows = _table(sheet, file)
        except NoTextColumn:
            return f'its sheet "{sheet.title}"'
        if _header_row(sheet, file) > min(sheet.rows):
            return f'the rows above the header of its sheet "{sheet.title}"'
        if Body(header, rows).has_totals():
            return f'the totals in its sheet "{sheet.title}"'
    return None


FORMAT = Format("xlsx", (".xlsx",), any_file, read, Specificity.GENERIC)
