"""Users' files to dialogues, and back."""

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


def files_in(path: Path, report: bool = True) -> list[Path]:
    """The file itself, or the readable files below a folder, in order of name."""
    check_exists(path)
    if not path.is_dir():
        if suffix(path) not in READERS:
            raise InputError(f"{path}: unknown file type. The readable ones are {listed(READERS)}.")
        return [path]
    hidden = (".", "~$", "__MACOSX")  # also Excel's lock files, and what a Mac adds to an archive
    found = {
        file
        for file in path.rglob("*")
        if file.is_file()
        and not any(part.startswith(hidden) for part in file.relative_to(path).parts)
    }
    corpora = {file.parent for file in found if convokit.is_corpus(file)}
    found -= {f for f in found if f.parent in corpora and not convokit.is_corpus(f)}
    staged = {file for file in found if suffix(file) == ".aa"}
    files = {file for file in found - staged if suffix(file) in READERS}
    if not files and not staged:
        raise InputError(f"{path}: this folder has no file ending in {listed(READERS)}.")
    if report and (others := sorted(f.name for f in found - files - staged if suffix(f) != ".ac")):
        log.warning(f"{path}: files of other types are not read: {listed(others, 5)}.")
    return sorted(files | set(glozz.one_each(staged)))


def read_files(files: Iterable[Path], reading: Reading) -> Iterator[Dialogue]:
    dialogues = (dialogue for file in files for dialogue in _read(file, reading))
    if reading.drop_event_only:
        dialogues = (d for d in dialogues if not all(u.event for u in d.utterances))
    if reading.unit:
        dialogues = (recut(dialogue, reading.unit) for dialogue in dialogues)
    return with_roles(dialogues, dict(reading.roles)) if reading.roles else dialogues


def _read(file: Path, reading: Reading) -> Iterator[Dialogue]:
    dialogue = None
    for dialogue in READERS[suffix(file)](file, reading):
        yield dialogue
    if dialogue is None:
        raise InputError(f"{file}: the file holds no dialogues.")
