"""Users' files to dialogues, and back."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, listed
from maskestra.files import replacing
from maskestra.formats import document, glozz, jsonl, table
from maskestra.formats.settings import Reading

READERS = {
    ".jsonl": jsonl.read,
    ".ndjson": jsonl.read,
    ".json": document.read,
    ".csv": table.read,
    ".tsv": table.read,
    ".aa": glozz.read,
}


def files_in(path: Path) -> list[Path]:
    """The file itself, or the readable files below a folder, in order of name."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    if not path.is_dir():
        if path.suffix.lower() not in READERS:
            raise InputError(f"{path}: unknown file type. The readable ones are {listed(READERS)}.")
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in READERS
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if not files:
        raise InputError(f"{path}: this folder has no file ending in {listed(READERS)}.")
    staged = {file for file in files if READERS[file.suffix.lower()] is glozz.read}
    return sorted({*files} - staged | {*glozz.one_each(staged)})


def read_files(files: Iterable[Path], reading: Reading) -> Iterator[Dialogue]:
    for file in files:
        empty = True
        for dialogue in READERS[file.suffix.lower()](file, reading):
            empty = False
            if not reading.drop_event_only or not all(u.event for u in dialogue.utterances):
                yield dialogue
        if empty:
            raise InputError(f"{file}: the file holds no dialogues.")


def write(dialogues: Iterable[Mapping[str, Any]], path: str | PathLike[str]) -> None:
    """Store dialogues as JSON Lines, whole or not at all."""
    path = Path(path)
    if READERS.get(path.suffix.lower()) is not jsonl.read:
        raise InputError(f"{path}: dialogues are written as JSON Lines. End the name in .jsonl.")
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file.")
    with replacing(path) as draft, draft.open("wb") as file:
        jsonl.write(dialogues, file)
