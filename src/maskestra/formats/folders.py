"""Choose the files of a folder that are to be read."""

import logging
from pathlib import Path

from maskestra.errors import InputError, listed
from maskestra.files import check_exists
from maskestra.formats.registry import ENDINGS, FORMATS, NAME_IT, format_named
from maskestra.formats.settings import Reading
from maskestra.formats.text import suffix

log = logging.getLogger(__name__)

HIDDEN = (".", "~$", "__MACOSX")  # also Office's lock files, and what a Mac adds to an archive


def files_in(path: Path, reading: Reading, report: bool = True) -> list[Path]:
    """The file itself, or the readable files below a folder, in order of name.

    With `--format`, a file may have any ending, and a folder gives its files with the format's.
    """
    check_exists(path)
    endings = ENDINGS if reading.format is None else format_named(reading.format).endings
    if not path.is_dir():
        if reading.format is None and suffix(path) not in endings:
            raise InputError(
                f"{path}: unknown file type. The readable ones are {listed(endings)}. "
                f"If it has a known format, name it {NAME_IT}."
            )
        return [path]
    found = _visible_files(path)
    found -= _companions(found)
    readable = {file for file in found if suffix(file) in endings}
    if not readable:
        raise InputError(f"{path}: this folder has no file ending in {listed(endings)}.")
    unread = sorted(file.name for file in found - readable)
    if report and unread:
        log.warning(f"{path}: files of other types are not read: {listed(unread, 5)}.")
    return sorted(readable)


def _visible_files(folder: Path) -> set[Path]:
    def is_hidden(file: Path) -> bool:
        return any(part.startswith(HIDDEN) for part in file.relative_to(folder).parts)

    return {file for file in folder.rglob("*") if file.is_file() and not is_hidden(file)}


def _companions(files: set[Path]) -> set[Path]:
    """The files that a reader reaches through another one."""
    pickers = (format.companions for format in FORMATS if format.companions is not None)
    return {file for pick in pickers for file in pick(files)}
