"""Store dialogues as a dialogue file, a sheet or a page."""

import gzip
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from maskestra.dialogue import Dialogue, checked
from maskestra.errors import InputError, listed
from maskestra.files import replacing
from maskestra.formats import jsonl
from maskestra.formats.tables import sheet
from maskestra.formats.text import plain, suffix
from maskestra.page import html

WRITERS: dict[str, Callable[[Iterable[Dialogue], Any], None]] = {
    ".jsonl": jsonl.write,
    ".ndjson": jsonl.write,
    ".csv": sheet.write_csv,
    ".tsv": partial(sheet.write_csv, separator="\t"),
    ".xlsx": sheet.write_xlsx,
    ".html": html.write,
}


def write(dialogues: Iterable[Mapping[str, Any]], path: str | PathLike[str]) -> None:
    """Store dialogues, whole or not at all: as a dialogue file, a sheet or a page, by the name."""
    path = Path(path).expanduser()
    if suffix(path) not in WRITERS or (path != plain(path) and suffix(path) == ".xlsx"):
        raise InputError(f"{path}: end the name in one of {listed(WRITERS)}.")
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file.")
    with (
        replacing(path) as draft,
        (open if path == plain(path) else gzip.open)(draft, "wb") as file,
    ):
        WRITERS[suffix(path)](checked(dialogues), file)
