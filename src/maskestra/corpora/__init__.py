"""Public corpora as dialogues, and names such as `swda:train` wherever a file may stand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from maskestra.corpora.catalogue import CATALOGUE
from maskestra.corpora.download import fetch
from maskestra.corpora.splits import SPLITS
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, listed
from maskestra.formats import files_in, read_files
from maskestra.formats.roles import Roles, roles_in
from maskestra.formats.settings import Columns, Reading, Unit


def corpus_of(source: str | PathLike[str]) -> str | None:
    """The catalogue's corpus that `source` names, unless it is a file of the user's."""
    name = str(source).partition(":")[0]
    return name if name in CATALOGUE and not Path(source).exists() else None


def locate(source: str | PathLike[str]) -> Path:
    """The path that a source stands for. A catalogue corpus is fetched on first use."""
    if (name := corpus_of(source)) is None:
        return Path(source).expanduser()
    part = str(source).partition(":")[2]
    parts = SPLITS * bool(CATALOGUE[name].dialogues) + ["references"] * bool(
        CATALOGUE[name].references
    )
    if part not in parts:
        raise InputError(f"{source}: name one of {listed(f'{name}:{part}' for part in parts)}.")
    return fetch(name) / f"{part}.jsonl"


def reading_of(source: str | PathLike[str], reading: Reading) -> Reading:
    """The settings that describe the user's files do not apply to the catalogue's."""
    if corpus_of(source):
        return replace(reading, columns=Columns(), missing=(), encoding=Reading.encoding)
    return reading


def read(
    path: str | PathLike[str],
    *,
    columns: Mapping[str, str | None] | None = None,
    missing: Sequence[str] = Reading.missing,
    encoding: str = Reading.encoding,
    roles: Roles = None,
    unit: Unit | None = None,
    drop_event_only: bool = False,
) -> Iterator[Dialogue]:
    """Yield the dialogues of a file, a folder, or a catalogue split such as `swda:val`.

    Args:
        path: What to read.
        columns: A table's `dialogue`, `turn`, `speaker`, `role` or `text` column, if its name is
            not a usual one.
        missing: Cells that mean "unlabelled", besides the empty one.
        encoding: The files' text encoding.
        roles: Each speaker's role, or a file of them.
        unit: Cut the dialogues anew, into sentences or turns.
        drop_event_only: Whether to leave out dialogues in which nobody speaks.
    """
    markers = (missing,) if isinstance(missing, str) else tuple(missing)
    reading = Reading(
        Columns.of(columns or {}),
        markers,
        encoding,
        drop_event_only,
        unit,
        roles_in(roles, encoding),
    )
    return read_files(files_in(locate(path)), reading_of(path, reading))
