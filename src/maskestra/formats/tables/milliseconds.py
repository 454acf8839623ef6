"""Whisper's table with columns added, whose `start` and `end` are still in milliseconds."""

import re
from collections.abc import Iterator
from itertools import islice

from maskestra.formats.tables.cells import Row, Rows, number, text_of
from maskestra.formats.tables.header import Header

COLUMNS = ["start", "end", "text"]
ROWS_TRIED = 200
# Speech takes about 70 ms a character. In seconds, frames or samples it is outside this range.
FASTEST, SLOWEST = 5, 500

WHOLE_MILLISECONDS = re.compile(r"\d{1,11}(?:\.0)?")


def with_seconds(header: Header, rows: Rows) -> Rows:
    """The rows with their times in seconds if they are Whisper's, and otherwise as they are."""
    if not _has_milliseconds(header, rows):
        return rows
    places = [header.names.index(name) for name in ("start", "end")]

    def converted_rows() -> Iterator[Row]:
        for where, row in rows():
            converted = list(row)
            for place in places:
                milliseconds = number(row[place])
                if milliseconds is not None:
                    converted[place] = milliseconds / 1000
            yield where, converted

    return converted_rows


def _has_milliseconds(header: Header, rows: Rows) -> bool:
    """Whether it has Whisper's columns in their order, and whole times that fit the texts."""
    if [name for name in header.names if name in COLUMNS] != COLUMNS:
        return False
    places = [header.names.index(name) for name in COLUMNS]
    duration = 0.0
    characters = 0
    for _, row in islice(rows(), ROWS_TRIED):
        start, end, text = (text_of(row[place]) for place in places)
        if WHOLE_MILLISECONDS.fullmatch(start) and WHOLE_MILLISECONDS.fullmatch(end):
            duration += float(end) - float(start)
            characters += len(text)
        elif number(start) is not None and number(end) is not None:
            return False
    return FASTEST * characters < duration < SLOWEST * characters
