"""What the readers of speech-to-text JSON share."""

from collections.abc import Collection, Iterable
from typing import Any, TypeVar

import msgspec

from maskestra.dialogue import Dialogue
from maskestra.errors import foreign
from maskestra.formats.transcripts.joining import Said

T = TypeVar("T")


def converted(record: Any, shape: type[T], where: str) -> T:
    """The record in the shape that its producer documents. Numbers may be written as text."""
    with foreign(f"{where}: the JSON does not have this format's shape"):
        return msgspec.convert(record, shape, strict=False)


def said(speaker: str | None, text: str, start: float | None, end: float | None) -> Said:
    """An utterance with as much as is known of it."""
    known = {"speaker": speaker or None, "text": text.strip(), "start": start, "end": end}
    return {key: value for key, value in known.items() if value is not None}


def dialogue_with(
    utterances: Iterable[Said], record: dict[str, Any], used: Collection[str], where: str
) -> Dialogue:
    """A dialogue that keeps the record's keys as fields, besides those that were `used`."""
    fields = {key: value for key, value in record.items() if key not in used and value is not None}
    return Dialogue.parse(fields | {"utterances": list(utterances)}, where)


def first_of(items: Any) -> dict[str, Any]:
    """For a signature: the first object of a list, or an empty one if there is none."""
    is_listed = isinstance(items, list) and items and isinstance(items[0], dict)
    return items[0] if is_listed else {}
