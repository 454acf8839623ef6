"""Public corpora as dialogues, and names such as `swda:train` wherever a file may stand."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

from maskestra.corpora.catalogue import CATALOGUE
from maskestra.corpora.download import fetch
from maskestra.corpora.splits import SPLITS
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, listed
from maskestra.formats import files_in, read_files
from maskestra.formats.settings import Columns, Reading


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
    """Reader settings describe the user's files, not the catalogue's."""
    return Reading() if corpus_of(source) else reading


def read(
    path: str | PathLike[str],
    *,
    columns: Mapping[str, str | None] | None = None,
    missing: Sequence[str] = Reading.missing,
    encoding: str = Reading.encoding,
    drop_event_only: bool = False,
) -> Iterator[Dialogue]:
    """Yield the dialogues of a file, a folder, or a catalogue split such as `swda:val`.

    Args:
        path: What to read.
        columns: A table's `dialogue`, `turn`, `speaker`, `role` or `text` column, if its name is
            not a usual one.
        missing: Cells that mean "unlabelled", besides the empty one.
        encoding: The files' text encoding.
        drop_event_only: Whether to leave out dialogues in which nobody speaks.
    """
    markers = (missing,) if isinstance(missing, str) else tuple(missing)
    reading = Reading(Columns.of(columns or {}), markers, encoding, drop_event_only)
    return read_files(files_in(locate(path)), reading_of(path, reading))
