"""Write dialogues as CSV or as a workbook, so that no text is taken for a formula."""

import csv
import io
from collections.abc import Iterable
from typing import Any, BinaryIO

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.tables.cells import guarded
from maskestra.formats.tables.header import find_column
from maskestra.formats.tables.layout import table_of

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CHARACTERS = 32_767  # in a cell


def write_csv(dialogues: Iterable[Dialogue], file: BinaryIO, separator: str = ",") -> None:
    """Write the sheet as delimited text."""
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")  # Excel needs the mark to see UTF-8
    # All text is quoted, since a spreadsheet may also split at a semicolon within a cell.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    for row in table_of(dialogues):
        writer.writerow([guarded(cell) if isinstance(cell, str) else cell for cell in row])
    text.detach()


def write_xlsx(dialogues: Iterable[Dialogue], file: BinaryIO) -> None:
    """Write the sheet as an Excel workbook."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()
    try:
        with Workbook(packed, {"constant_memory": True}) as book:
            _fill(book, dialogues)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps
    file.write(packed.getbuffer())


def _fill(book: Any, dialogues: Iterable[Dialogue]) -> None:
    sheet = book.add_worksheet("utterances")
    as_text = {"num_format": "@", "valign": "top"}  # what is typed there stays text too
    text_format = book.add_format(as_text | {"text_wrap": True})
    header_format = book.add_format(as_text | {"bold": True})
    number_format = book.add_format({"valign": "top"})

    rows = table_of(dialogues)
    names = next(rows)
    text_place = find_column(names, "text", None)
    for place, name in enumerate(names):
        is_prose = place == text_place or "summary" in name
        width = 70 if is_prose else max(len(name) + 4, 14)
        sheet.set_column(place, place, width, text_format)
        sheet.write_string(0, place, name, header_format)

    number = 0
    for number, row in enumerate(rows, 1):
        _check_fits_excel(number, row)
        for place, cell in enumerate(row):
            if not isinstance(cell, str):
                sheet.write_number(number, place, cell, number_format)
            elif cell.startswith("<r>") and cell.endswith("</r>"):  # else it is written as XML
                sheet.write_rich_string(number, place, cell[:1], text_format, cell[1:], text_format)
            elif cell:
                sheet.write_string(number, place, cell, text_format)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, number, len(names) - 1)


def _check_fits_excel(number: int, row: list[Any]) -> None:
    longest = max(len(str(cell)) for cell in row)
    if number >= EXCEL_ROWS or len(row) > EXCEL_COLUMNS or longest > EXCEL_CHARACTERS:
        raise InputError(
            f"Row {number + 1:,} is beyond what Excel holds: {EXCEL_ROWS:,} rows, and "
            f"{EXCEL_CHARACTERS:,} characters a cell. End the name in .csv or .jsonl."
        )
