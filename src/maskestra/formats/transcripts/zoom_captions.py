"""The captions that Zoom saves in a meeting: `[Name] 09:30:04`, then the speech."""

import re
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts.clock import seconds_in
from maskestra.formats.transcripts.turns import TEXT, Line, Turn, dialogue_under_headings

_HEADING = re.compile(r"\[(.{0,100})\] (\d\d?:\d\d:\d\d(?: [AP]M)?)")
_NAMELESS = re.compile(r"(\d\d:\d\d:\d\d) (?!.{1,80}: )(.+)")  # as older versions write a line


def fits(file: File) -> bool:
    """Whether a heading is among the first lines, or it is Zoom's own file without names."""
    if any(_HEADING.fullmatch(line) for line in file.head[:5]):
        return True
    nameless = sum(1 for line in file.head if _NAMELESS.fullmatch(line))
    return "closed_caption" in file.stem and nameless > len(file.head) / 2


def read(file: File) -> Iterator[Dialogue]:
    """`start` is the time of day."""
    return dialogue_under_headings(file, _turn_at)


def _turn_at(line: Line, current: Turn | None) -> Turn | None:
    heading = _HEADING.fullmatch(line.text)
    if heading:
        return Turn(line.number, heading[1].strip(), fields={"start": seconds_in(heading[2])})
    nameless = _NAMELESS.fullmatch(line.text)
    if nameless and (current is None or current.speaker is None):
        return Turn(line.number, None, [nameless[2]], {"start": seconds_in(nameless[1])})
    return None


FORMAT = Format("zoom-captions", TEXT, fits, read)
