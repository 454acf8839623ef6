"""Read users' files as dialogues. `registry.py` lists the formats, and chooses one for a file."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, counted
from maskestra.formats.format import File
from maskestra.formats.registry import format_of
from maskestra.formats.roles import with_roles
from maskestra.formats.settings import Reading
from maskestra.formats.units import recut

log = logging.getLogger(__name__)


def read_files(paths: Iterable[Path], reading: Reading) -> Iterator[Dialogue]:
    """The dialogues of the files, one file after another."""
    return adjusted(_dialogues_in(paths, reading), reading)


def adjusted(dialogues: Iterator[Dialogue], reading: Reading) -> Iterator[Dialogue]:
    """Apply the settings that hold for every format: events, the unit and roles."""
    if reading.drop_event_only:
        dialogues = filter(_has_speech, dialogues)
    if reading.unit is not None:
        dialogues = (recut(dialogue, reading.unit) for dialogue in dialogues)
    if reading.roles:
        dialogues = with_roles(dialogues, dict(reading.roles))
    return dialogues


def _has_speech(dialogue: Dialogue) -> bool:
    return not all(utterance.event for utterance in dialogue.utterances)


def _dialogues_in(paths: Iterable[Path], reading: Reading) -> Iterator[Dialogue]:
    """Read each file in its format, and end with one note on all that was left out."""
    left_out: Counter[str] = Counter()
    shortened_files = []
    for path in paths:
        file = File(path, reading)
        yield from _read_file(file)
        if file.left_out:
            left_out += file.left_out
            shortened_files.append(path)
    if shortened_files:
        _note_left_out(left_out, shortened_files)


def _read_file(file: File) -> Iterator[Dialogue]:
    empty = True
    for dialogue in format_of(file).read(file):
        empty = False
        yield dialogue
    if empty:
        raise InputError(f"{file.path}: the file holds no dialogues.")


def _note_left_out(left_out: Counter[str], paths: list[Path]) -> None:
    first, *others = paths
    where = f"{first} and {counted(len(others), 'other file')}" if others else first
    counts = ", ".join(counted(count, what) for what, count in left_out.items())
    log.warning(f"{where}: left out {counts}.")
