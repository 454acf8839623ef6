"""What Word's Transcribe adds to a document: `00:00:05 Speaker 1`, then the speech."""

import re
from collections.abc import Iterator
from itertools import pairwise

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts import names
from maskestra.formats.transcripts.clock import seconds_in
from maskestra.formats.transcripts.turns import TEXT, Line, Turn, dialogue_under_headings

_HEADING = re.compile(r"(\d\d:\d\d:\d\d)(?:\s([^:：?!]{1,60}))?")
_WITHOUT_TIME = re.compile(r"Speaker \d{1,3}")  # if it was added "with speakers" only


def fits(file: File) -> bool:
    """Whether a heading follows Word's English title, or else such headings name the speakers."""
    head = file.head
    if len(head) > 3 and (head[0], head[2]) == ("Audio file", "Transcript"):
        return bool(_HEADING.fullmatch(head[3]) or _WITHOUT_TIME.fullmatch(head[3]))
    headings = [_HEADING.fullmatch(line) for line in head]
    above_speech = [heading for heading, below in pairwise(headings) if heading and not below]
    speakers = [heading[2] for heading in above_speech if heading[2]]
    if len(speakers) < max(2, len(head) / 5) or len(above_speech) < 0.9 * sum(map(bool, headings)):
        return False
    return len(set(speakers)) <= len(speakers) / 2 or all(map(names.is_formal, speakers))


def read(file: File) -> Iterator[Dialogue]:
    """One utterance for each heading."""
    return dialogue_under_headings(file, _turn_at)


def _turn_at(line: Line, current: Turn | None) -> Turn | None:
    if current is not None and not current.lines:
        return None  # the line below a heading is speech
    if _WITHOUT_TIME.fullmatch(line.text):
        return Turn(line.number, line.text)
    heading = _HEADING.fullmatch(line.text)
    if heading is None:
        return None
    return Turn(line.number, heading[2], fields={"start": seconds_in(heading[1])})


FORMAT = Format("word-transcribe", TEXT, fits, read)
