"""Teams' transcript in Word or as text. It has Otter's layout, and notices between the turns."""

import re
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format
from maskestra.formats.transcripts import otter
from maskestra.formats.transcripts.turns import TEXT, dialogue_of_turns, filled_lines

_NOTICE = re.compile(r".{1,100} (?:(?:started|stopped) transcription|(?:joined|left) the meeting)")
_TRANSCRIPTION = re.compile(r"(?i)trans[ck]rip|trascriz|transcriç|文字起こし")  # in other languages
_HEADING = re.compile(r"\S {3}\d+:\d\d(?::\d\d)?$")


def fits(file: File) -> bool:
    """Whether it has the layout, with a notice or with three spaces before a time."""
    has_mark = any(_NOTICE.fullmatch(line) or _HEADING.search(line) for line in file.head)
    return has_mark and otter.fits(file)


def read(file: File) -> Iterator[Dialogue]:
    """Notices such as "Ana stopped transcription" are counted and left out."""
    preamble, turns = otter.turns_in(file.once(filled_lines))
    for turn in turns:
        while len(turn.lines) > 1 and _NOTICE.fullmatch(turn.lines[-1]):
            turn.lines.pop()
            file.leave_out("meeting notice")
    if turns and len(turns[-1].lines) > 1:
        speakers = tuple({turn.speaker for turn in turns if turn.speaker})
        last_line = turns[-1].lines[-1]
        if last_line.startswith(speakers) and _TRANSCRIPTION.search(last_line):
            return dialogue_of_turns(file, preamble, turns, [turns[-1].lines.pop()])
    return dialogue_of_turns(file, preamble, turns)


FORMAT = Format("teams", TEXT, fits, read)
