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

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767


def write_csv(dialogues: Iterable[Dialogue], file: BinaryIO, separator: str = ",") -> None:
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")  # Excel needs the mark to see UTF-8
    # All text is quoted, since a spreadsheet may also split at a semicolon within a cell.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    for row in table_of(dialogues):
        writer.writerow([guarded(cell) if isinstance(cell, str) else cell for cell in row])
    text.detach()


def write_xlsx(dialogues: Iterable[Dialogue], file: BinaryIO) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    try:
        with Workbook(packed := io.BytesIO(), {"constant_memory": True}) as book:
            _fill(book, dialogues)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps
    file.write(packed.getbuffer())


def _fill(book: Any, dialogues: Iterable[Dialogue]) -> None:
    sheet, rows = book.add_worksheet("utterances"), table_of(dialogues)
    as_text = {"num_format": "@", "valign": "top"}  # what is typed there stays text too
    text, bold = (book.add_format(as_text | more) for more in ({"text_wrap": True}, {"bold": True}))
    numeric = book.add_format({"valign": "top"})
    names = [str(name) for name in next(rows)]
    said = find_column(names, "text", None)
    for place, name in enumerate(names):
        wide = place == said or "summary" in name
        sheet.set_column(place, place, 70 if wide else max(len(name) + 4, 14), text)
        sheet.write_string(0, place, name, bold)
    number = 0
    for number, row in enumerate(rows, 1):
        longest = max(len(str(cell)) for cell in row)
        if number >= EXCEL_ROWS or len(row) > EXCEL_COLUMNS or longest > EXCEL_CHARACTERS:
            raise InputError(
                f"Row {number + 1:,} is beyond what Excel holds: {EXCEL_ROWS:,} rows, and "
                f"{EXCEL_CHARACTERS:,} characters a cell. End the name in .csv or .jsonl."
            )
        for place, cell in enumerate(row):
            if not isinstance(cell, str):
                sheet.write_number(number, place, cell, numeric)
            elif cell.startswith("<r>") and cell.endswith("</r>"):  # else it is written as XML
                sheet.write_rich_string(number, place, cell[:1], text, cell[1:], text)
            elif cell:
                sheet.write_string(number, place, cell, text)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, number, len(names) - 1)
