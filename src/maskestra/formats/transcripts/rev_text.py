"""Rev AI's plain text: the speaker, the time and the speech on one line, with gaps between."""

import re
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts.clock import seconds_in
from maskestra.formats.transcripts.turns import TEXT, Line, Turn, dialogue_under_headings

_GAP = r"(?:\t|\s{2,20})"
_TURN = re.compile(rf"([^:：\t]{{0,79}}[^:：\s]){_GAP}(\d\d:\d\d:\d\d)(?:{_GAP}(.*)|$)")


def fits(file: File) -> bool:
    """Whether one of the first lines has all three."""
    matches = (_TURN.match(line) for line in file.head[:3])
    return any(match and match[3] for match in matches)


def read(file: File) -> Iterator[Dialogue]:
    """One utterance for each such line, with any lines that follow it."""
    return dialogue_under_headings(file, _turn_at)


def _turn_at(line: Line, current: Turn | None) -> Turn | None:
    match = _TURN.match(line.text)
    if match is None:
        return None
    return Turn(line.number, match[1], [match[3] or ""], {"start": seconds_in(match[2])})


FORMAT = Format("rev-text", TEXT, fits, read)
