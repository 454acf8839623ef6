"""Read users' files as dialogues. `registry.py` lists the formats, and chooses one for a file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import File, note_left_out
from maskestra.formats.multi_hot import with_class_numbers
from maskestra.formats.registry import format_of, whole_of
from maskestra.formats.roles import with_roles
from maskestra.formats.settings import Reading
from maskestra.formats.units import recut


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

    def files(run: Iterable[Path]) -> Iterator[File]:
        for path in run:
            file = File(path, reading)
            yield file
            if file.left_out:
                left_out.update(file.left_out)
                shortened_files.append(path)

    for whole, run in groupby(paths, whole_of):
        own_files = files(run)
        for file in own_files:
            yield from _read_file(file, own_files if whole else ())
    if shortened_files:
        note_left_out(left_out, shortened_files)


def _read_file(file: File, later_parts: Iterable[File]) -> Iterator[Dialogue]:
    """The file's dialogues. If its format has parts, the later ones are used up too."""
    format = format_of(file)
    if format.parts is None:
        dialogues = format.read(file)
    else:
        dialogues = format.parts.read(chain([file], later_parts))
    empty = True
    for dialogue in with_class_numbers(dialogues):
        empty = False
        yield dialogue
    if empty:
        raise InputError(f"{file.path}: the file holds no dialogues.")
