"""Choose the files of a folder that are to be read."""

import logging
from pathlib import Path

from maskestra.errors import InputError, listed
from maskestra.files import check_exists
from maskestra.formats.chats import irc
from maskestra.formats.copies import copies_among
from maskestra.formats.format import WITH_FORMAT, File
from maskestra.formats.own_outputs import is_run, own_outputs
from maskestra.formats.participants import lists_participants
from maskestra.formats.registry import ENDINGS, FORMATS, format_named
from maskestra.formats.settings import Reading
from maskestra.formats.text import suffix

log = logging.getLogger(__name__)

HIDDEN = (".", "~$", "__MACOSX")  # also Office's lock files, and what a Mac adds to an archive


def files_in(path: Path, reading: Reading) -> list[Path]:
    """The file itself, or the readable files below a folder, in order of name.

    With `--format`, a file may have any ending, and a folder gives its files with the format's.
    """
    check_exists(path)
    endings = ENDINGS if reading.format is None else format_named(reading.format).endings
    if not path.is_dir():
        if reading.format is None and suffix(path) not in endings:
            raise InputError(
                f"{path}: unknown file type. The readable ones are {listed(endings)}. "
                f"If it has a known format, name it {WITH_FORMAT}."
            )
        return [path]
    found = visible_files(path)
    found -= _companions(found)
    readable = {file for file in found if suffix(file) in endings and file.is_file()}
    readable -= {file for file in readable if irc.is_another_log(File(file, reading))}
    if not readable:
        raise InputError(f"{path}: this folder has no file ending in {listed(endings)}.")
    lists = {file for file in readable if lists_participants(File(file, reading))}
    lists = set() if lists == readable else lists  # reading one then says what it lacks
    copies = copies_among(readable - lists, reading)
    passed_over = {
        "files of other types": found - readable,
        "lists of participants": lists,
        "the same recordings in other formats": copies,
    }
    for what, files in passed_over.items():
        if files:
            names = sorted(file.name for file in files)
            log.warning(f"{path}: {what} are not read: {listed(names, 5)}.")
    return sorted(readable - lists - copies)


def companions_in(path: Path) -> list[Path]:
    """The files of a folder that are not in `files_in`, but that a reader also opens."""
    return sorted(filter(Path.is_file, _companions(visible_files(path)))) if path.is_dir() else []


def visible_files(folder: Path) -> set[Path]:
    """The files below a folder, without hidden ones and without what Maskestra made of them."""
    return _files_below(folder, visited={folder.resolve(), *folder.resolve().parents})


def _files_below(folder: Path, visited: set[Path]) -> set[Path]:
    """Links to folders are followed, but each folder is entered only once."""
    try:
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(HIDDEN)]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror or error}.") from None
    files = set()
    for entry in sorted(entries, key=lambda entry: (entry.is_symlink(), entry)):
        if not entry.is_dir():
            files.add(entry)
        elif entry.resolve() not in visited and not is_run(entry):
            visited.add(entry.resolve())
            files |= _files_below(entry, visited)
    # Outputs are all that there is to read if their sources have been deleted.
    return files - own_outputs(folder, files) or files


def _companions(files: set[Path]) -> set[Path]:
    """The files that a reader reaches through another one."""
    pickers = (format.companions for format in FORMATS if format.companions is not None)
    return {file for pick in pickers for file in pick(files)}
