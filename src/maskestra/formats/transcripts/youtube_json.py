"""YouTube's captions as JSON, which yt-dlp saves as `.json3`. Its times are in milliseconds."""

from typing import Any

from msgspec import Struct, field

from maskestra.dialogue import Dialogue
from maskestra.formats.format import ONE_JSON_VALUE, File, Format, each_record
from maskestra.formats.transcripts.joining import OPENS_TURN, join_cues
from maskestra.formats.transcripts.segments import dialogue_with, said
from maskestra.formats.values import as_shape, first_of

NEW_SPEAKER = ">>"
_ABOUT_DISPLAY = ("wireMagic", "pens", "wsWinStyles", "wpWinPositions")


class _Piece(Struct):
    utf8: str = ""


class _Event(Struct):
    start: float = field(name="tStartMs")
    duration: float = field(default=0, name="dDurationMs")
    pieces: list[_Piece] = field(default_factory=list, name="segs")


class _Captions(Struct):
    events: list[_Event]


def fits(file: File) -> bool:
    """Whether the first of its `events` has a `tStartMs`."""
    return "tStartMs" in first_of(file.first_object.get("events"))


def dialogue_of(record: dict[str, Any], where: str) -> Dialogue:
    """Events without words only open a window or break a line."""
    cues = []
    for event in as_shape(record, _Captions, where).events:
        text = " ".join("".join(piece.utf8 for piece in event.pieces).split())
        start, end = event.start / 1000, (event.start + event.duration) / 1000
        cue = said(None, text.removeprefix(NEW_SPEAKER), start, end)
        if cue["text"]:
            cues.append(cue | {OPENS_TURN: text.startswith(NEW_SPEAKER)})
    return dialogue_with(join_cues(cues), record, ["events", *_ABOUT_DISPLAY], where)


FORMAT = Format("youtube-json", ONE_JSON_VALUE, fits, each_record(dialogue_of))
