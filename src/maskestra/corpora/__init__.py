"""Read dialogues from wherever they are: files, DataFrames, or corpora such as `swda:train`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maskestra.corpora.catalogue import CATALOGUE
from maskestra.corpora.download import fetch
from maskestra.corpora.splits import SPLITS
from maskestra.dialogue import Dialogue, Label
from maskestra.errors import InputError, listed
from maskestra.files import path_of
from maskestra.formats import adjusted, read_files
from maskestra.formats.folders import files_in
from maskestra.formats.roles import Roles, roles_in
from maskestra.formats.settings import Columns, Reading, Unit
from maskestra.formats.tables import frame
from maskestra.plain import is_frame, plain_value

if TYPE_CHECKING:
    from pandas import DataFrame


def corpus_of(source: str | PathLike[str]) -> str | None:
    """The catalogue's corpus that `source` names, unless it is a file of the user's."""
    name = str(source).partition(":")[0]
    return name if name in CATALOGUE and not Path(source).exists() else None


def locate(source: str | PathLike[str]) -> Path:
    """The path that a source stands for. A catalogue corpus is fetched on first use."""
    path = path_of(source, "path")
    name = corpus_of(source)
    if name is None:
        return path
    parts = list(SPLITS) if CATALOGUE[name].dialogues else []
    if CATALOGUE[name].references:
        parts.append("references")
    part = str(source).partition(":")[2]
    if part not in parts:
        raise InputError(f"{source}: name one of {listed(f'{name}:{part}' for part in parts)}.")
    return fetch(name) / f"{part}.jsonl"


def reading_of(source: str | PathLike[str], reading: Reading) -> Reading:
    """The settings for one source. Those that describe the user's files do not fit a corpus."""
    if corpus_of(source):
        return replace(
            reading, columns=Columns(), missing=(), encoding=Reading.encoding, format=None
        )
    return reading


def read(
    path: str | PathLike[str] | DataFrame | Iterable[str | PathLike[str] | DataFrame],
    *,
    format: str | None = None,
    speakers: Sequence[str] | None = None,
    columns: Mapping[str, str | None] | None = None,
    missing: Sequence[str] | None = Reading.missing,
    encoding: str = Reading.encoding,
    roles: Roles = None,
    unit: Unit | None = None,
    drop_event_only: bool = False,
) -> Iterator[Dialogue]:
    """Yield the dialogues of a file, a folder, a DataFrame, or a split such as `swda:val`.

    Args:
        path: What to read, or a list of such things.
        format: The files' format, such as "otter". By default, each file's content tells.
        speakers: All the speakers of a typed transcript or captions, if the file leaves doubt.
        columns: A table's `dialogue`, `turn`, `speaker`, `role` or `text` column, if its name is
            not a usual one.
        missing: Cells that mean "unlabelled", besides the empty one.
        encoding: The files' text encoding.
        roles: Each speaker's role, or a file of them.
        unit: Cut the dialogues anew, into sentences or turns.
        drop_event_only: Whether to leave out dialogues in which nobody speaks.
    """
    if not isinstance(encoding, str) or not encoding.isprintable():
        raise InputError(f'encoding: expected a name such as "utf-8", not {encoding!a:.60}.')
    if not isinstance(plain_value(drop_event_only, "drop_event_only"), bool):
        raise InputError(f"drop_event_only: expected True or False, not {drop_event_only!r:.60}.")
    reading = Reading(
        columns=Columns() if columns is None else Columns.of(plain_value(columns, "columns")),
        missing=_markers_in(missing),
        encoding=encoding,
        drop_event_only=bool(drop_event_only),
        unit=unit,
        roles=roles_in(roles, encoding),
        format=format,
        speakers=_names_in(speakers),
    )
    return read_sources(_sources_in(path), reading)


def read_sources(sources: Sequence[Any], reading: Reading) -> Iterator[Dialogue]:
    """The dialogues of paths and DataFrames, in order. A path that is wrong is refused at once."""
    readers = []
    for number, source in enumerate(sources, 1):
        if is_frame(source):
            name = f"DataFrame {number}" if len(sources) > 1 else "DataFrame"
            readers.append(adjusted(frame.read(source, name, reading), reading))
        else:
            own_reading = reading_of(source, reading)
            readers.append(read_files(files_in(locate(source), own_reading), own_reading))
    return chain.from_iterable(readers)


def _sources_in(given: Any) -> list[Any]:
    def is_source(value: object) -> bool:
        return isinstance(value, str | PathLike) or is_frame(value)

    if is_source(given):
        return [given]
    is_collection = isinstance(given, Iterable) and not isinstance(given, Mapping | bytes)
    sources = list(given) if is_collection else [given]
    if not sources:
        raise InputError("read: the list is empty, so there is nothing to read.")
    for source in sources:
        if not is_source(source):
            raise InputError(
                f"read: expected a path, a DataFrame or a list of them, found {source!r:.60}."
            )
    return sources


def _names_in(speakers: Any) -> tuple[str, ...]:
    names = [] if speakers is None else plain_value(speakers, "speakers")
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f'speakers: expected a list such as ["Ana", "Bo"], not {speakers!r:.60}.')
    return tuple(names)


def _markers_in(missing: Any) -> tuple[str, ...]:
    if missing is None:
        return Reading.missing
    markers = plain_value(missing, "missing")
    if isinstance(markers, Label):
        markers = [markers]
    if isinstance(markers, Iterable) and not isinstance(markers, Mapping | bytes):
        markers = list(markers)
        if all(isinstance(marker, Label) for marker in markers):
            return tuple(map(str, markers))
    raise InputError(f'missing: expected a list of cells such as ["-", "NA"], not {missing!r:.60}.')
