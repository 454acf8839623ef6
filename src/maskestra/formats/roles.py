"""`--roles`: which role each speaker has."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path

from maskestra.dialogue import Dialogue, Label, label_key
from maskestra.errors import InputError, foreign, listed
from maskestra.files import path_of
from maskestra.formats.tables.cells import Row
from maskestra.formats.tables.delimited import SEPARATORS, cells_in
from maskestra.formats.tables.header import TITLE_ROWS, find_column
from maskestra.formats.text import lines, suffix
from maskestra.plain import plain_value

log = logging.getLogger(__name__)

ANYONE = "*"
Roles = str | PathLike[str] | Mapping[str, str] | None


def roles_in(given: Roles, encoding: str) -> tuple[tuple[str, Label], ...]:
    """Pairs of a speaker's key and a role, from a mapping or from a file."""
    if given is None:
        return ()
    if isinstance(given, Mapping):
        rows = [("roles", list(pair)) for pair in plain_value(given, "roles").items()]
    else:
        rows = _read_rows(path_of(given, "roles"), encoding)
    roles: dict[str, Label] = {}
    for where, row in rows:
        if len(row) < 2 or not all(isinstance(name, Label) and label_key(name) for name in row[:2]):
            raise InputError(f"{where}: expected a speaker and a role, found {row!r:.60}.")
        speaker, role = row[:2]
        first_role = roles.setdefault(label_key(speaker), str(role).strip())
        if label_key(first_role) != label_key(role):
            raise InputError(f"{where}: {speaker!s:.60} has two roles.")
    if not roles:
        raise InputError(f"--roles: {given} names no speaker.")
    return tuple(roles.items())


def _read_rows(path: Path, encoding: str) -> list[Row]:
    text = list(lines(path, encoding))
    if suffix(path) in (".csv", ".tsv"):
        first_line = next(filter(str.strip, text), "")
        separator = max(SEPARATORS, key=first_line.count)
        return _speaker_and_role_columns(list(cells_in(text, separator, path)))
    import yaml

    with foreign(f"{path}: expected JSON, or lines such as `Dana Ruiz: agent`"):
        if suffix(path) == ".json":
            pairs = json.loads("".join(text), object_pairs_hook=tuple)
            return [(str(path), [speaker, role]) for speaker, role in pairs]
        document = yaml.compose("".join(text), yaml.BaseLoader)  # so that "No" stays text
        return [
            (f"{path}, line {speaker.start_mark.line + 1}", [speaker.value, role.value])
            for speaker, role in getattr(document, "value", ())
        ]


def _speaker_and_role_columns(rows: list[Row]) -> list[Row]:
    """They are the first two, unless a header says otherwise."""
    for number, (_, header) in enumerate(rows[:TITLE_ROWS]):
        role = find_column(header, "role", None)
        if role is None:
            continue
        speaker = find_column(header, "speaker", None)
        if speaker is None:
            speaker = 1 if role == 0 else 0
        return [
            (where, [row[place] for place in (speaker, role) if place < len(row)])
            for where, row in rows[number + 1 :]
        ]
    return rows


def with_roles(dialogues: Iterable[Dialogue], roles: Mapping[str, Label]) -> Iterator[Dialogue]:
    """Give each speaker their role. One who is not named keeps theirs, or gets that of `*`."""
    without_role: dict[Label, None] = {}  # the first few such speakers, in order
    for dialogue in dialogues:
        for utterance in dialogue.utterances:
            speaker = utterance.speaker
            if speaker is None:
                continue
            role = roles.get(label_key(speaker)) or utterance.role or roles.get(ANYONE)
            if role:
                utterance["role"] = role
            elif len(without_role) <= 20:
                without_role[speaker] = None
        yield dialogue
    if without_role:
        log.warning(f"--roles has no role for {listed(without_role)}.")
