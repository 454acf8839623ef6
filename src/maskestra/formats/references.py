"""Reference files: JSON Lines of the texts that dialogues cite."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from maskestra.dialogue import label_key
from maskestra.errors import InputError
from maskestra.formats.values import records


class Reference(msgspec.Struct, frozen=True):
    """A text that dialogues may cite, such as an article of a law."""

    id: str | int
    text: str
    names: tuple[str, ...] | None = None  # the ways it is spoken


def read_references(path: Path, encoding: str = "utf-8") -> list[Reference]:
    """The references of a file, each once."""
    references: dict[str, Reference] = {}
    for record, where in records(path, encoding):
        try:
            reference = msgspec.convert(record, Reference)
        except msgspec.ValidationError as error:
            raise InputError(
                f'{where}: {error}. A reference has an "id", a "text" and optionally "names".'
            ) from None
        earlier = references.setdefault(label_key(reference.id), reference)
        if earlier != reference:
            raise InputError(f"{where}: an earlier reference also has the id {reference.id}.")
    if not references:
        raise InputError(f"{path}: the file holds no references.")
    return list(references.values())


def write_references(references: Iterable[Reference], path: Path) -> None:
    """Write one reference a line."""
    path.write_bytes(msgspec.json.Encoder().encode_lines(references))
