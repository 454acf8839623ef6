"""Rev's JSON, which lists `monologues` of words, spaces and punctuation."""

from typing import Any

from msgspec import Struct

from maskestra.dialogue import Dialogue
from maskestra.formats.format import JSON, File, Format, each_record
from maskestra.formats.transcripts.joining import Said
from maskestra.formats.transcripts.segments import dialogue_with, said
from maskestra.formats.values import as_shape, first_of


class _Element(Struct):
    type: str = "text"
    value: str = ""
    ts: float | None = None
    end_ts: float | None = None


class _SpeakerInfo(Struct):
    display_name: str | None = None


class _Monologue(Struct):
    elements: list[_Element]
    speaker: int | str | None = None
    speaker_name: str | None = None
    speaker_info: _SpeakerInfo | None = None


class _Transcript(Struct):
    monologues: list[_Monologue]


def fits(file: File) -> bool:
    """Whether the first of its `monologues` has `elements`."""
    return "elements" in first_of(file.first_object.get("monologues"))


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    """One utterance for each monologue."""
    monologues = as_shape(record, _Transcript, where).monologues
    return dialogue_with(map(_utterance, monologues), record, ["monologues"], where)


def _utterance(monologue: _Monologue) -> Said:
    values = [element.value for element in monologue.elements]
    timed = [element for element in monologue.elements if element.ts is not None]
    start, end = (timed[0].ts, timed[-1].end_ts) if timed else (None, None)
    # With skip_punctuation, Rev drops the spaces too.
    has_only_words = all(element.type != "punct" for element in monologue.elements)
    return said(_speaker(monologue), (" " if has_only_words else "").join(values), start, end)


def _speaker(monologue: _Monologue) -> str | None:
    """The speaker's name if it is known, or else as Rev's plain text has it."""
    name = monologue.speaker_info.display_name if monologue.speaker_info else None
    numbered = None if monologue.speaker is None else f"Speaker {monologue.speaker}"
    return name or monologue.speaker_name or numbered


FORMAT = Format("rev-json", JSON, fits, each_record(dialogue_of))
