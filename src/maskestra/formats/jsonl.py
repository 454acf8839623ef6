"""Read and write Maskestra's own dialogue files."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import msgspec

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import JSON, File, Format, Specificity
from maskestra.plain import plain_value


def fits(file: File) -> bool:
    """Whether the first object lists `utterances`."""
    return isinstance(file.first_object.get("utterances"), list)


def read(file: File) -> Iterator[Dialogue]:
    """One dialogue for each object."""
    for record, where in file.records():
        yield Dialogue.parse(record, where)


def write(dialogues: Iterable[Dialogue], file: BinaryIO) -> None:
    """Write one dialogue a line."""
    for dialogue in dialogues:
        file.write(encoded(dialogue, dialogue.origin) + b"\n")


def encoded(value: Any, origin: str) -> bytes:
    """The value as JSON. A caller may have put values of numpy's into a dialogue that was read."""
    try:
        return msgspec.json.encode(value)
    except (TypeError, ValueError, RecursionError):
        value = plain_value(value, origin)
    try:
        return msgspec.json.encode(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{origin}: cannot be written as JSON: {error}.") from None


FORMAT = Format("dialogues", JSON, fits, read, Specificity.LAYOUT)
