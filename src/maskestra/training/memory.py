"""Data that Python gives in memory. It is stored under its digest, and then read like any file."""

import hashlib
from collections.abc import Iterable, Mapping
from io import BytesIO
from os import PathLike, fspath
from typing import Any

from maskestra.corpora import read
from maskestra.dialogue import copies
from maskestra.errors import InputError
from maskestra.files import cached
from maskestra.formats import jsonl
from maskestra.plain import is_frame
from maskestra.training.config import DataConfig, Source
from maskestra.training.parsing import data_config

NAME = "in-memory.jsonl"


def sources_of(given: Any, side: str, data: DataConfig) -> list[str | Source]:
    """The entries for one side: paths, DataFrames, entries as in YAML, or dialogues."""
    single = isinstance(given, str | PathLike | Mapping | Source) or is_frame(given)
    if not single and not isinstance(given, Iterable):
        raise InputError(f"{side}: expected a path, a DataFrame or dialogues, not {given!r:.60}.")
    entries = [given] if single else list(given)
    if not entries:
        raise InputError(f"{side} is empty.")
    if all(_is_dialogue(entry) for entry in entries):
        return [_stored(entries, data)]
    return [source for entry in entries for source in _entry(entry, side, data)]


def _is_dialogue(entry: Any) -> bool:
    return isinstance(entry, Mapping) and ("utterances" in entry or "path" not in entry)


def _entry(entry: Any, side: str, data: DataConfig) -> list[str | Source]:
    if isinstance(entry, Source):
        return [entry]
    if isinstance(entry, str | PathLike):
        return [str(fspath(entry))]
    if is_frame(entry):
        return [_stored(read(entry, columns=vars(data.columns), missing=data.missing), data)]
    if isinstance(entry, Mapping) and not _is_dialogue(entry):
        plain = {key: fspath(x) if isinstance(x, PathLike) else x for key, x in entry.items()}
        return [*data_config({side: [plain]}).sources(side)]
    return sources_of(entry, side, data)


def _stored(dialogues: Iterable[Mapping[str, Any]], data: DataConfig) -> Source:
    """Cells that meant "unlabelled" are stored as they were, or `data.blank` would fill them."""
    markers: set[str] = set()
    buffer = BytesIO()
    for dialogue in copies(dialogues):
        for (index, field), marker in dialogue.source.markers.items() if data.blank else ():
            dialogue.utterances[index].setdefault(field, marker)
            markers.add(marker)
        jsonl.write([dialogue], buffer)

    content = buffer.getvalue()
    key = hashlib.sha256(content).hexdigest()[:32]
    folder = cached("given", key, lambda new: (new / NAME).write_bytes(content))
    missing = sorted(markers.union(data.missing or ())) if markers else None
    return Source(str(folder / NAME), encoding="utf-8", missing=missing, format="dialogues")
