"""The JSON transcripts of the podcast namespace. A segment may be a sentence or a single word."""

from typing import Any

from msgspec import Struct

from maskestra.dialogue import Dialogue
from maskestra.formats.format import JSON, File, Format, each_record
from maskestra.formats.transcripts.joining import join_cues, join_words
from maskestra.formats.transcripts.segments import dialogue_with, said
from maskestra.formats.transcripts.speakers import names_hold
from maskestra.formats.values import as_shape, first_of


class _Segment(Struct, rename="camel"):
    body: str
    start_time: float
    end_time: float | None = None
    speaker: str | None = None


class _Transcript(Struct):
    segments: list[_Segment]


def fits(file: File) -> bool:
    """Whether the first of its `segments` has a `body` and a `startTime`."""
    return first_of(file.first_object.get("segments")).keys() >= {"body", "startTime"}


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    """The dialogue of one episode."""
    segments = as_shape(record, _Transcript, where).segments
    holds = names_hold([segment.speaker or None for segment in segments])
    cues = []
    speaker = None
    for segment in segments:
        speaker = segment.speaker or (speaker if holds else None)
        cues.append(said(speaker, segment.body, segment.start_time, segment.end_time))
    single_words = sum(1 for cue in cues if " " not in cue["text"] and len(cue["text"]) < 20)
    join = join_words if single_words > 0.9 * len(cues) else join_cues
    return dialogue_with(join(cues), record, ["segments"], where)


FORMAT = Format("podcast", JSON, fits, each_record(dialogue_of))
