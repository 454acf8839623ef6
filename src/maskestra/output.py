"""Store dialogues as a dialogue file, a sheet or a page, or give them as a DataFrame."""

from __future__ import annotations

import gzip
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maskestra.dialogue import Dialogue, checked
from maskestra.errors import InputError, listed
from maskestra.files import path_of, replacing_output
from maskestra.formats import jsonl
from maskestra.formats.losses import loss_in_replacing
from maskestra.formats.settings import Columns, Reading
from maskestra.formats.tables import frame, sheet
from maskestra.formats.tables.header import DIALOGUE_ID
from maskestra.formats.text import plain, suffix
from maskestra.page import html
from maskestra.plain import plain_value

if TYPE_CHECKING:
    from pandas import DataFrame

WRITERS: dict[str, Callable[[Iterable[Dialogue], Any], None]] = {
    ".jsonl": jsonl.write,
    ".ndjson": jsonl.write,
    ".csv": sheet.write_csv,
    ".tsv": partial(sheet.write_csv, separator="\t"),
    ".xlsx": sheet.write_xlsx,
    ".html": html.write,
}


def write(
    dialogues: Iterable[Mapping[str, Any]], path: str | PathLike[str], overwrite: bool = False
) -> None:
    """Store dialogues, whole or not at all.

    A file that is already there is replaced only if it is an untouched output of Maskestra's, or
    if the new one holds all of its text, labels and other values that are not predictions.

    Args:
        dialogues: Dialogues, or plain dicts of the same shape.
        path: Its ending says whether to write a dialogue file, a sheet or a page.
        overwrite: Replace the file, whatever it holds.
    """
    if not isinstance(plain_value(overwrite, "overwrite"), bool):
        raise InputError(f"overwrite: expected True or False, not {overwrite!r:.60}.")
    store(dialogues, path_of(path, "path"), overwrite, Reading())


def store(
    dialogues: Iterable[Mapping[str, Any]], path: Path, overwrite: bool, reading: Reading
) -> None:
    """Like `write`, for a command. An existing file is read with the command's settings."""
    zipped = path != plain(path)
    if suffix(path) not in WRITERS or (zipped and suffix(path) == ".xlsx"):
        raise InputError(f"{path}: end the name in one of {listed(WRITERS)}.")
    table_columns: dict[str, str] = {}

    def noting_columns() -> Iterator[Dialogue]:
        for dialogue in checked(dialogues):
            if not table_columns:
                table_columns.update(dialogue.source.columns)
            yield dialogue

    def loss(draft: Path) -> str | None:
        # The unit, roles and dropped events are left out: they could hide what a file holds.
        columns = reading.columns if reading.columns != Columns() else _columns_named(table_columns)
        readings = [
            Reading(columns, reading.missing, reading.encoding),
            Reading(columns, reading.missing),
            Reading(missing=reading.missing),
        ]
        return loss_in_replacing(path, draft, readings)

    opener = gzip.open if zipped else open
    with replacing_output(path, overwrite, loss) as draft, opener(draft, "wb") as file:
        WRITERS[suffix(path)](noting_columns(), file)


def _columns_named(names: dict[str, str]) -> Columns:
    """The columns of the table that the dialogues came from, which their sheet has too."""
    return Columns(
        dialogue=names.get(DIALOGUE_ID),
        turn=names.get("turn"),
        speaker=names.get("speaker"),
        role=names.get("role"),
        text=names.get("text"),
    )


def to_frame(dialogues: Iterable[Mapping[str, Any]]) -> DataFrame:
    """The sheet of the dialogues as a pandas DataFrame, which `read` takes again.

    It has a row for each utterance, and each prediction beside a column for the gold label.
    """
    return frame.frame_of(checked(dialogues))
