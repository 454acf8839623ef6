"""Google Meet's transcript: `Name: text` under time marks, between a title and a footer."""

import re
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts import typed
from maskestra.formats.transcripts.turns import TEXT, Line, dialogue_of_turns, filled_lines

_TIME_MARK = re.compile(r"\d\d:\d\d:\d\d")
_TRANSCRIPTION = r"(?:\w+ ){0,3}(?:trans[ck]ri|trascri)\w+"  # in several languages
_ENDED = re.compile(rf"(?i)(?:meeting ended|{_TRANSCRIPTION})(?: \w+){{1,4}} \d\d:\d\d:\d\d")
_DISCLAIMER = "This editable transcript was computer generated"
FOOTER_LINES = 3


def fits(file: File) -> bool:
    """Whether it ends with Meet's footer."""
    lines = file.once(filled_lines)
    return _footer_start(lines) < len(lines)


def read(file: File) -> Iterator[Dialogue]:
    """The title, the attendees and Gemini's notes are the `preamble`."""
    lines = file.once(filled_lines)
    end = _footer_start(lines)
    start = _transcript_start(lines[:end])
    preamble, turns = typed.turns_in(lines[start:end], file)
    title = [line.text for line in lines[:start]]
    return dialogue_of_turns(file, [*title, *preamble], turns, [x.text for x in lines[end:]])


def _transcript_start(lines: list[Line]) -> int:
    """The line after the last heading that ends in "Transcript", above the first time mark."""
    start = 0
    for index, line in enumerate(lines):
        if line.text == "Transcript" or line.text.endswith(" - Transcript"):
            start = index + 1
        elif _TIME_MARK.fullmatch(line.text):
            return index if line.text.startswith("00:00:") and not start else start
    return start


def _footer_start(lines: list[Line]) -> int:
    for index in range(max(len(lines) - FOOTER_LINES, 1), len(lines)):
        text = lines[index].text[:200]
        if text.startswith(_DISCLAIMER) or _ENDED.match(text):
            return index
    return len(lines)


FORMAT = Format("meet", TEXT, fits, read)
