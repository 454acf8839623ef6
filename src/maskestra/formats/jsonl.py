"""Dialogue files: JSON Lines, one dialogue a line."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats import discourse
from maskestra.formats.settings import Reading
from maskestra.formats.text import lines


def records(path: Path, encoding: str) -> Iterator[tuple[Any, str]]:
    """Each line's JSON value, and where it stands."""
    for number, line in enumerate(lines(path, encoding), 1):
        if line.strip():
            where = f"{path}, line {number}"
            try:
                record = msgspec.json.decode(line)
            except (msgspec.DecodeError, RecursionError) as error:
                raise InputError(
                    f"{where}: {error}. Each line must be one whole JSON object."
                ) from None
            yield record, where


def dialogue_of(record: Any, where: str) -> Dialogue:
    """A JSON value of any shape that stands for a dialogue."""
    if isinstance(record, dict) and "utterances" not in record and "edus" in record:
        return discourse.dialogue_of(record, where)
    return Dialogue.parse(record, where)


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    for record, where in records(path, reading.encoding):
        yield dialogue_of(record, where)


def write(dialogues: Iterable[Mapping[str, Any]], file: BinaryIO) -> None:
    for number, dialogue in enumerate(dialogues, 1):
        if not isinstance(dialogue, Dialogue):
            dialogue = Dialogue.parse(dialogue, f"dialogue {number}")
        try:
            line = msgspec.json.encode(dialogue)
        except (TypeError, UnicodeError) as error:
            raise InputError(f"{dialogue.origin}: cannot be written as JSON: {error}.") from None
        file.write(line + b"\n")
