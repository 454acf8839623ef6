"""CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.settings import Reading
from maskestra.formats.tables.cells import unguarded
from maskestra.formats.tables.header import TITLE_ROWS, Header, find_header
from maskestra.formats.tables.rows import Row, gather, header_of
from maskestra.formats.text import lines, plain

SEPARATORS = ",;\t|"
csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.CHARACTERS))


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    splits = []
    for number, line in enumerate(islice(lines(path, reading.encoding), TITLE_ROWS)):
        for separator in SEPARATORS if line.strip() else ():
            with suppress(csv.Error):  # then this is not the separator
                cells = next(
                    csv.reader([line[: 2**20]], delimiter=separator, skipinitialspace=True), []
                )
                splits.append((f"{path}, line {number + 1}", cells, number, separator))
    if not splits:
        return
    _, _, skipped, separator = splits[find_header([s[:2] for s in splits], reading.columns)]

    def parsed() -> Iterator[Row]:
        text = islice(lines(path, reading.encoding), skipped, None)
        return cells_in(text, separator, path, skipped)

    where, names = next(parsed())
    header = header_of(names, reading, where)
    yield from gather(
        header,
        # Tables that were pasted together repeat the header.
        lambda: _fitted((row for row in parsed() if row[1] != names), header),
        plain(path).stem,
        reading,
    )


def cells_in(text: Iterable[str], separator: str, path: Path, skipped: int = 0) -> Iterator[Row]:
    """The rows that are not empty."""

    def checked() -> Iterator[str]:
        for line in text:
            if len(line) > 2**22 and line.count(separator) > 2**22:
                raise InputError(f"{path}, line {number}: the limit is {limits.COLUMNS:,} columns.")
            yield line

    reader = csv.reader(checked(), delimiter=separator, strict=True, skipinitialspace=True)
    number, name = skipped + 1, str(path)
    try:
        for cells in reader:
            if (whole := "".join(cells)) and not whole.isspace():
                yield f"{name}, line {number}", [*map(unguarded, cells)] if "'" in whole else cells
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
    width, text, first = len(header.names), header.places["text"], None
    for where, cells in rows:
        first = first or (where, cells)
        if len(cells) < len(first[1]) > width:
            where, cells = first
        elif len(cells) == width:
            yield where, cells
            continue
        elif text < len(cells) <= max(width, len(first[1])) and not "".join(cells[width:]).strip():
            yield where, cells + [""] * (width - len(cells))
            continue
        raise InputError(
            f"{where}: the row has {len(cells)} cells and the header {width}. "
            "A cell that holds a separator or a line break must be in double quotes."
        )
