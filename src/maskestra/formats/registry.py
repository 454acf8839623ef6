"""The formats, and the choice of one for a file. `format.py` says how to add one."""

from collections.abc import Hashable
from pathlib import Path

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError, listed
from maskestra.formats import jsonl
from maskestra.formats.chats import (
    convokit,
    discord,
    discord_text,
    irc,
    messages,
    messenger,
    slack,
    telegram,
    whatsapp,
)
from maskestra.formats.format import JSON, WITH_FORMAT, File, Format
from maskestra.formats.linked import discourse, glozz
from maskestra.formats.tables import delimited, label_studio, objects, parquet, workbook
from maskestra.formats.text import plain, suffix
from maskestra.formats.transcripts.listing import TRANSCRIPTS

FORMATS = [
    jsonl.FORMAT,
    # Tables
    delimited.FORMAT,
    label_studio.FORMAT,
    objects.FORMAT,
    parquet.FORMAT,
    workbook.FORMAT,
    # Chats
    convokit.FORMAT,
    discord.FORMAT,
    discord_text.FORMAT,
    irc.FORMAT,
    messages.FORMAT,
    messenger.FORMAT,
    slack.FORMAT,
    telegram.FORMAT,
    whatsapp.FORMAT,
    # Linked corpora
    discourse.FORMAT,
    glozz.FORMAT,
    *TRANSCRIPTS,
]
ENDINGS = sorted({ending for format in FORMATS for ending in format.endings})


def format_named(name: str) -> Format:
    """The format that `--format` calls by this name."""
    for format in FORMATS:
        if format.name == name:
            return format
    names = sorted(format.name for format in FORMATS)
    raise InputError(f"--format: {name!r:.60} is not one of {listed(names, len(names))}.")


def format_of(file: File) -> Format:
    """The format that the user named, or else the most specific one whose signature fits."""
    if file.reading.format is not None:
        return format_named(file.reading.format)
    candidates = [format for format in FORMATS if file.ending in format.endings]
    for specificity in sorted({format.specificity for format in candidates}, reverse=True):
        alike = [format for format in candidates if format.specificity == specificity]
        fitting = [format for format in alike if format.fits(file)]
        if fitting:
            _check_agreement(fitting, file)
            return fitting[0]
    raise _unknown_format(file, candidates)


def whole_of(path: Path) -> Hashable:
    """What the files share whose names say that they are parts of one dialogue, or else None."""
    for format in FORMATS:
        if format.parts is not None and suffix(path) in format.endings:
            match = format.parts.stem.fullmatch(plain(path).stem)
            if match:
                return format.name, path.parent, match.groups()
    return None


def _check_agreement(formats: list[Format], file: File) -> None:
    if len(formats) == 1:
        return
    first, *others = (_reading_as(format, file) for format in formats)
    if any(other != first for other in others):
        names = " and ".join(format.name for format in formats)
        raise InputError(
            f"{file.path}: it fits the formats {names}, which read it differently. "
            f"Name the right one {WITH_FORMAT}."
        )


def _reading_as(format: Format, file: File) -> list[Dialogue] | None:
    """The file's dialogues in this format, or None if the format refuses it."""
    try:
        return list(format.read(File(file.path, file.reading)))
    except InputError:
        return None


def _unknown_format(file: File, candidates: list[Format]) -> InputError:
    """Say what was seen, and what the user can give."""
    names = listed(sorted(format.name for format in candidates), len(candidates))
    name_it = f"name it {WITH_FORMAT}: {names}"
    if file.ending in JSON:
        for record, where in file.records():
            if not isinstance(record, dict):
                return InputError(f"{where}: expected an object, found {record!r:.60}.")
            return InputError(
                f'{where}: no "utterances" among the keys {listed(record)}. If each object is an '
                "utterance, name its text with --columns.text (data.columns.text in fit). "
                f"If it has a known format, {name_it}."
            )
    else:
        for number, line in file.lines():
            if line.strip():
                return InputError(
                    f"{file.path}, line {number}: no known format opens like "
                    f"{line.strip()!r:.80}. If it has one, {name_it}."
                )
    return InputError(f"{file.path}: the file holds no dialogues.")
