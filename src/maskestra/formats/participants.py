"""Tell a list of participants, as meeting programs export it, from a transcript beside it."""

import re

from maskestra.errors import InputError
from maskestra.formats.format import File
from maskestra.formats.tables.header import TITLE_ROWS, find_column

_FILE_NAME = re.compile(r"participants|attendees|attendance", re.I)
_SEPARATOR = re.compile(r'"?[,;\t|] ?"?')
_WHO = re.compile(r"(\w+ )?name\b.*|speaker|participant", re.I)
_ABOUT_THEM = re.compile(r"(user )?e-?mail|(join|leave) time|first join|role", re.I)
_SPEECH = re.compile(r"[:：?!\t]|\w{5}\.( |$)|( \w+){8}")


def lists_participants(file: File) -> bool:
    """Whether it is a table of names without a text column, or a list that is called so."""
    if file.ending not in (".csv", ".tsv", ".txt"):
        return False
    is_called_so = _FILE_NAME.search(file.stem) is not None
    try:
        if file.ending == ".txt":
            return is_called_so and not any(map(_SPEECH.search, file.head[1:]))
        rows = [_SEPARATOR.split(line.strip('"')) for line in file.head[:TITLE_ROWS]]
    except InputError:  # Teams writes its attendance report in UTF-16
        return "attendance" in file.stem.lower()
    if any(find_column(row, "text", file.reading.columns.text) is not None for row in rows):
        return False
    return any(_heads_a_list(row) for row in rows)


def _heads_a_list(row: list[str]) -> bool:
    """A speaker and a role beside a third column may be a transcript whose text has an odd name."""
    about_them = [cell for cell in row if _ABOUT_THEM.fullmatch(cell)]
    has_only_roles = [cell.lower() for cell in about_them] == ["role"]
    has_names = any(map(_WHO.fullmatch, row))
    return has_names and bool(about_them) and (len(row) == 2 or not has_only_roles)
