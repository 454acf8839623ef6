"""The JSON of Amazon Transcribe's Call Analytics and of Contact Lens, which lists turns."""

from typing import Any

from msgspec import Struct

from maskestra.dialogue import Dialogue
from maskestra.formats.format import JSON, File, Format, each_record
from maskestra.formats.transcripts.segments import dialogue_with, said
from maskestra.formats.values import as_shape, first_of


class _Turn(Struct, rename="pascal"):
    content: str
    begin_offset_millis: float
    end_offset_millis: float
    participant_role: str | None = None
    participant_id: str | None = None
    sentiment: str | None = None


class _Call(Struct, rename="pascal"):
    transcript: list[_Turn]


def fits(file: File) -> bool:
    """Whether the first turn of its `Transcript` has `Content` and `BeginOffsetMillis`."""
    return first_of(file.first_object.get("Transcript")).keys() >= {"Content", "BeginOffsetMillis"}


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    """The speakers are AGENT and CUSTOMER."""
    utterances = []
    for turn in as_shape(record, _Call, where).transcript:
        start, end = turn.begin_offset_millis / 1000, turn.end_offset_millis / 1000
        utterance = said(turn.participant_id or turn.participant_role, turn.content, start, end)
        if turn.sentiment:
            utterance["aws_sentiment"] = turn.sentiment
        utterances.append(utterance)
    return dialogue_with(utterances, record, ["Transcript"], where)


FORMAT = Format("aws-calls", JSON, fits, each_record(dialogue_of))
