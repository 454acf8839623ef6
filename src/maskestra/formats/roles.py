"""`--roles`: which role each speaker has."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from maskestra.dialogue import Dialogue, Label, label_key
from maskestra.errors import InputError, foreign, listed
from maskestra.files import path_of
from maskestra.formats.tables.delimited import SEPARATORS, cells_in
from maskestra.formats.tables.header import TITLE_ROWS, find_column
from maskestra.formats.text import lines, suffix
from maskestra.plain import plain_value

log = logging.getLogger(__name__)

ANYONE = "*"
Roles = str | PathLike[str] | Mapping[str, str] | None


def roles_in(given: Roles, encoding: str) -> tuple[tuple[str, Label], ...]:
    """Pairs of a speaker's key and a role."""
    if given is None:
        return ()
    if isinstance(given, Mapping):
        rows: Iterable[tuple[str, list[Any]]] = [
            ("roles", [*pair]) for pair in plain_value(given, "roles").items()
        ]
    else:
        rows = _rows(path_of(given, "roles"), encoding)
    roles: dict[str, Label] = {}
    for where, row in rows:
        speaker, role, *_ = [*row, None]
        if not all(isinstance(name, Label) and label_key(name) for name in (speaker, role)):
            raise InputError(f"{where}: expected a speaker and a role, found {row!r:.60}.")
        if label_key(roles.setdefault(label_key(speaker), str(role).strip())) != label_key(role):
            raise InputError(f"{where}: {speaker!s:.60} has two roles.")
    if not roles:
        raise InputError(f"--roles: {given} names no speaker.")
    return tuple(roles.items())


def _rows(path: Path, encoding: str) -> Iterable[tuple[str, list[Any]]]:
    text = list(lines(path, encoding))
    if suffix(path) in (".csv", ".tsv"):
        separator = max(SEPARATORS, key=next(filter(str.strip, text), "").count)
        return _two_columns(list(cells_in(text, separator, path)))
    import yaml

    with foreign(f"{path}: expected JSON, or lines such as `Dana Ruiz: agent`"):
        if suffix(path) == ".json":
            pairs = json.loads("".join(text), object_pairs_hook=tuple)
            return [(str(path), [speaker, role]) for speaker, role in pairs]
        document = yaml.compose("".join(text), yaml.BaseLoader)  # so that "No" stays text
        nodes = getattr(document, "value", ())
        return [(f"{path}, line {k.start_mark.line + 1}", [k.value, x.value]) for k, x in nodes]


def _two_columns(rows: list[tuple[str, list[str]]]) -> list[tuple[str, list[str]]]:
    """The speaker and the role: the first two, unless a header says otherwise."""
    headers = (
        n
        for n, (_, row) in enumerate(rows[:TITLE_ROWS])
        if find_column(row, "role", None) is not None
    )
    if (top := next(headers, None)) is None:
        return rows
    speaker, role = (find_column(rows[top][1], name, None) for name in ("speaker", "role"))
    places = [int(role == 0) if speaker is None else speaker, role or 0]
    return [(where, [row[n] for n in places if n < len(row)]) for where, row in rows[top + 1 :]]


def with_roles(dialogues: Iterable[Dialogue], roles: Mapping[str, Label]) -> Iterator[Dialogue]:
    """A speaker who is not named keeps their role, or else gets that of `*`."""
    unnamed: dict[Label, None] = {}
    for dialogue in dialogues:
        for utterance in dialogue.utterances:
            if (speaker := utterance.speaker) is None:
                continue
            if role := roles.get(label_key(speaker)) or utterance.role or roles.get(ANYONE):
                utterance["role"] = role
            elif len(unnamed) <= 20:
                unnamed[speaker] = None
        yield dialogue
    if unnamed:
        log.warning(f"--roles has no role for {listed(unnamed)}.")
