"""Read CSV and TSV files."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import File, Format, Specificity, any_file
from maskestra.formats.settings import Reading
from maskestra.formats.tables.body import Body
from maskestra.formats.tables.cells import Row, Rows, unguarded
from maskestra.formats.tables.header import TITLE_ROWS, Header, find_header, parse_header
from maskestra.formats.tables.table import read_table
from maskestra.formats.text import lines

SEPARATORS = ",;\t|"
LONGEST_HEADER = 2**20  # characters, as far as the search for it is concerned
MOST_SEPARATORS = 2**22  # in a line. Splitting a line with more would fill memory

csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.CHARACTERS))


def read(file: File) -> Iterator[Dialogue]:
    """The dialogues of a table. Its separator is the one that makes a header of some line."""
    start = _find_start(file.path, file.reading)
    if start is not None:
        header, rows = _table(file.path, file.reading, *start)
        yield from read_table(header, rows, file.stem, file)


def _table(path: Path, reading: Reading, skipped: int, separator: str) -> tuple[Header, Rows]:
    def all_rows() -> Iterator[Row]:
        text = islice(lines(path, reading.encoding), skipped, None)
        return cells_in(text, separator, path, skipped)

    where, names = next(all_rows())
    header = parse_header(names, reading.columns, where)
    return header, lambda: _fitted(islice(all_rows(), 1, None), header)


def unread_part(path: Path, reading: Reading) -> str | None:
    """What the file holds that `read` passes over, in words."""
    start = _find_start(path, reading)
    if start is None:
        return None
    above_header = "".join(islice(lines(path, reading.encoding), start[0]))
    if above_header.strip(f'{SEPARATORS}" \r\n'):
        return "the lines above its header"
    return "its totals" if Body(*_table(path, reading, *start)).has_totals() else None


def _find_start(path: Path, reading: Reading) -> tuple[int, str] | None:
    """The number of lines above the header, and the separator. None if the file is blank."""
    starts = []
    headers = []
    for number, line in enumerate(islice(lines(path, reading.encoding), TITLE_ROWS)):
        if not line.strip():
            continue
        for separator in SEPARATORS:
            reader = csv.reader([line[:LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)
            try:
                headers.append((f"{path}, line {number + 1}", next(reader, [])))
            except csv.Error:  # then this is not the separator
                continue
            starts.append((number, separator))
    return starts[find_header(headers, reading.columns)] if starts else None


def cells_in(text: Iterable[str], separator: str, path: Path, skipped: int = 0) -> Iterator[Row]:
    """The rows that are not empty. `skipped` is how many lines of the file precede `text`."""
    name = str(path)
    number = skipped + 1  # of the line on which the next row starts

    def checked_lines() -> Iterator[str]:
        for line in text:
            if len(line) > MOST_SEPARATORS and line.count(separator) > MOST_SEPARATORS:
                raise InputError(f"{path}, line {number}: the limit is {limits.COLUMNS:,} columns.")
            yield line

    reader = csv.reader(checked_lines(), delimiter=separator, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            content = "".join(cells)
            if "'" in content:
                cells = [unguarded(cell) if cell[:1] == "'" else cell for cell in cells]
            if content and not content.isspace():
                yield f"{name}, line {number}", cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        reason = str(error)
        if "field limit" in reason:
            reason = f"a cell has more than the limit of {limits.CHARACTERS:,} characters"
        raise InputError(
            f"{path}, line {number}: {reason}. A cell that opens with a quote must close with "
            "one, and a quote inside it is written twice."
        ) from None


def _fitted(rows: Iterable[Row], header: Header) -> Iterator[Row]:
    """The rows at the header's width.

    Some programs leave out empty cells at the end, and some end every row with a separator. One
    row that is wider than the rest has a separator in its text, even if its last cell is empty.
    """
    width = len(header.names)
    first_row = None
    for where, cells in rows:
        first_row = first_row or (where, cells)
        first_width = len(first_row[1])
        if first_width > width and first_width > len(cells):
            raise _wrong_width(*first_row, width)
        if len(cells) != width:
            reaches_text = len(cells) > header.places["text"]
            too_wide = len(cells) > max(width, first_width) or "".join(cells[width:]).strip()
            if too_wide or not reaches_text:
                raise _wrong_width(where, cells, width)
            cells = cells + [""] * (width - len(cells))
        yield where, cells


def _wrong_width(where: str, cells: list[str], width: int) -> InputError:
    return InputError(
        f"{where}: the row has {len(cells)} cells and the header {width}. "
        "A cell that holds a separator or a line break must be in double quotes."
    )


FORMAT = Format("csv", (".csv", ".tsv"), any_file, read, Specificity.GENERIC)
