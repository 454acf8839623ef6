"""whisper.cpp's JSON, which lists a `transcription` with `offsets` in milliseconds."""

from typing import Any

from msgspec import Struct, field

from maskestra.dialogue import Dialogue
from maskestra.formats.format import JSON, File, Format, each_record
from maskestra.formats.transcripts.joining import OPENS_TURN, join_cues
from maskestra.formats.transcripts.segments import dialogue_with, said
from maskestra.formats.values import as_shape, first_of


class _Offsets(Struct):
    start: float = field(name="from")
    end: float = field(name="to")


class _Segment(Struct):
    offsets: _Offsets
    text: str
    speaker: str = "?"
    speaker_turn_next: bool = False  # from --tinydiarize, which finds changes but no speakers


class _Output(Struct):
    transcription: list[_Segment]


def fits(file: File) -> bool:
    """Whether the first segment of its `transcription` has `offsets`."""
    return "offsets" in first_of(file.first_object.get("transcription"))


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    """The speakers are called as in whisper.cpp's other outputs."""
    cues = []
    opens_turn = False
    for segment in as_shape(record, _Output, where).transcription:
        speaker = None if segment.speaker == "?" else f"speaker {segment.speaker}"
        cue = said(speaker, segment.text, segment.offsets.start / 1000, segment.offsets.end / 1000)
        cues.append(cue | {OPENS_TURN: opens_turn})
        opens_turn = segment.speaker_turn_next
    return dialogue_with(join_cues(cues), record, ["transcription"], where)


FORMAT = Format("whisper-cpp", JSON, fits, each_record(dialogue_of))
