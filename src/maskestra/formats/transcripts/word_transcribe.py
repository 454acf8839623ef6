"""What Word's Transcribe adds to a document: `00:00:05 Speaker 1`, then the speech."""

import re
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts.clock import seconds_in
from maskestra.formats.transcripts.turns import (
    TEXT,
    Line,
    Turn,
    dialogue_of_turns,
    filled_lines,
    split_at_headings,
)

_HEADING = re.compile(r"(\d\d:\d\d:\d\d)(?:\s([^:：?!]{1,60}))?")


def fits(file: File) -> bool:
    """Whether it opens with "Audio file", the file's name, "Transcript" and a heading."""
    head = file.head
    has_title = len(head) > 3 and (head[0], head[2]) == ("Audio file", "Transcript")
    return has_title and _HEADING.fullmatch(head[3]) is not None


def read(file: File) -> Iterator[Dialogue]:
    """One utterance for each heading."""
    return dialogue_of_turns(file, *split_at_headings(file.once(filled_lines), _turn_at))


def _turn_at(line: Line, current: Turn | None) -> Turn | None:
    heading = _HEADING.fullmatch(line.text)
    if heading is None or (current is not None and not current.lines):
        return None
    return Turn(line.number, heading[2], fields={"start": seconds_in(heading[1])})


FORMAT = Format("word-transcribe", TEXT, fits, read)
