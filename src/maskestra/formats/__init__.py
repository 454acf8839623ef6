"""Read users' files as dialogues. A file's ending tells which reader it needs."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, listed
from maskestra.files import check_exists
from maskestra.formats import jsonl
from maskestra.formats.chats import convokit
from maskestra.formats.linked import glozz
from maskestra.formats.roles import with_roles
from maskestra.formats.settings import Reading
from maskestra.formats.tables import delimited, parquet, workbook
from maskestra.formats.text import suffix
from maskestra.formats.transcripts import captions, typed
from maskestra.formats.units import recut

log = logging.getLogger(__name__)

READERS = {
    ".jsonl": jsonl.read,
    ".ndjson": jsonl.read,
    ".json": jsonl.read,
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".xlsx": workbook.read,
    ".parquet": parquet.read,
    ".vtt": captions.read,
    ".srt": captions.read,
    ".txt": typed.read,
    ".aa": glozz.read,
}
HIDDEN = (".", "~$", "__MACOSX")  # also Excel's lock files, and what a Mac adds to an archive


def files_in(path: Path, report: bool = True) -> list[Path]:
    """The file itself, or the readable files below a folder, in order of name."""
    check_exists(path)
    if not path.is_dir():
        if suffix(path) not in READERS:
            raise InputError(f"{path}: unknown file type. The readable ones are {listed(READERS)}.")
        return [path]
    found = _visible_files(path)
    # A ConvoKit corpus is read through its file of utterances, which leads to the others.
    corpora = {file.parent for file in found if convokit.is_corpus(file)}
    found = {file for file in found if file.parent not in corpora or convokit.is_corpus(file)}
    readable = {file for file in found if suffix(file) in READERS}
    if not readable:
        raise InputError(f"{path}: this folder has no file ending in {listed(READERS)}.")
    unread = sorted(file.name for file in found - readable if suffix(file) != ".ac")
    if report and unread:
        log.warning(f"{path}: files of other types are not read: {listed(unread, 5)}.")
    glozz_files = {file for file in readable if suffix(file) == ".aa"}
    return sorted([*(readable - glozz_files), *glozz.one_each(glozz_files)])


def _visible_files(folder: Path) -> set[Path]:
    def is_hidden(file: Path) -> bool:
        return any(part.startswith(HIDDEN) for part in file.relative_to(folder).parts)

    return {file for file in folder.rglob("*") if file.is_file() and not is_hidden(file)}


def read_files(files: Iterable[Path], reading: Reading) -> Iterator[Dialogue]:
    """The dialogues of the files, one file after another."""
    dialogues = (dialogue for file in files for dialogue in _read_file(file, reading))
    return adjusted(dialogues, reading)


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


def _read_file(file: Path, reading: Reading) -> Iterator[Dialogue]:
    empty = True
    for dialogue in READERS[suffix(file)](file, reading):
        empty = False
        yield dialogue
    if empty:
        raise InputError(f"{file}: the file holds no dialogues.")
