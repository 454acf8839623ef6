"""What the readers of speech-to-text JSON share."""

from collections.abc import Collection, Iterable
from typing import Any

from maskestra.dialogue import Dialogue
from maskestra.formats.transcripts.joining import Said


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
