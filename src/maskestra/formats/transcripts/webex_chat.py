"""Webex's saved chat: `from Ana to everyone:    9:30 AM`, then the message."""

import re
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts.clock import seconds_in
from maskestra.formats.transcripts.turns import TEXT, Line, Turn, dialogue_under_headings

_HEADING = re.compile(
    r"from (?P<name>.{1,100}) to (?P<to>.{1,100}?):\s{1,8}"
    r"(?P<clock>\d\d?:\d\d)\s{0,4}(?P<half>[AaPp][Mm])?"
)


def fits(file: File) -> bool:
    """Whether one of the first lines is such a heading."""
    return any(map(_HEADING.fullmatch, file.head[:3]))


def read(file: File) -> Iterator[Dialogue]:
    """`start` is the time of day, and `to` holds the recipient."""
    return dialogue_under_headings(file, _turn_at)


def _turn_at(line: Line, current: Turn | None) -> Turn | None:
    heading = _HEADING.fullmatch(line.text)
    if heading is None:
        return None
    start = seconds_in(heading["clock"] + (heading["half"] or ""), is_time_of_day=True)
    return Turn(line.number, heading["name"], fields={"start": start, "to": heading["to"]})


FORMAT = Format("webex-chat", TEXT, fits, read)
