"""Split WebVTT, SRT or SBV into its timed cues.

The parsers on PyPI pass over a cue with a damaged time without a word, so this is our own.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from maskestra import limits
from maskestra.errors import InputError
from maskestra.formats.format import File
from maskestra.formats.transcripts.clock import seconds_in
from maskestra.formats.transcripts.turns import TEXT

CAPTIONS = (".vtt", ".srt", ".sbv", *TEXT)
WEBEX_IDENTIFIER = re.compile(r'\d+ "(.*)"(?: \(\d+\))?')

_TIME = r"(?:\d{1,9}:[0-5]?\d:[0-5]?\d|[0-5]?\d:[0-5]\d)(?:[.,]\d{1,3})?"
_TIMING = re.compile(rf"({_TIME})\s*-->\s*({_TIME})(?![\d:.,]).*", re.S)
_SBV_TIMING = re.compile(r"(\d{1,3}:\d\d:\d\d\.\d{3}),(\d{1,3}:\d\d:\d\d\.\d{3})")
_SETTINGS = re.compile(r"(?:\s+\w+:\S+)*")  # such as align:start, after the times
_UNPADDED = re.compile(r"\d+:(?:\d:\d+|\d+:\d)\.")
_LIKE_TIMING = re.compile(r"\s*\d+:\d+[\d:.,]*\s*([-–—=>]+\s*\d+:\d|[-–>]*\s*$)")
_PLAIN_HEADER = re.compile(r"WEBVTT|(Kind|Language): \S+|X-TIMESTAMP-MAP=\S+")
_NO_SPEECH = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")  # how WebVTT's other blocks open


@dataclass(slots=True)
class Cue:
    """Lines of text, and the seconds between which they are shown."""

    number: int  # of the line with its times
    start: float
    end: float
    identifier: str = ""
    lines: list[str] = field(default_factory=list)

    @property
    def filled_lines(self) -> list[str]:
        """The lines that are not blank, without surrounding space."""
        return list(filter(None, map(str.strip, self.lines)))


class Cues(NamedTuple):
    """What a file of captions holds."""

    cues: list[Cue]
    is_vtt: bool
    outside: list[tuple[int, str]]  # the lines that belong to no cue, with their numbers
    comments: int


def has_cues(file: File) -> bool:
    """Whether its ending says so, or it is text with times alone on one of its first lines."""
    if file.ending not in TEXT:
        return True
    timings = (_timing_in(line) for line in file.head[:8])
    return any(timing and _SETTINGS.fullmatch(timing.string, timing.end(2)) for timing in timings)


def _timing_in(line: str) -> re.Match[str] | None:
    line = line.strip()
    return _TIMING.fullmatch(line) or _SBV_TIMING.fullmatch(line)


def read_cues(file: File) -> Cues:
    """The cues, and whatever text stands outside them. Call it through `file.once`."""
    parser = _Parser(file)
    for number, line in file.lines():
        if number > 12 * limits.UTTERANCES + 100 or len(line) > limits.CHARACTERS:
            raise limits.too_much_speech(f"{file.path}, line {number}")
        parser.add_line(number, line.replace("\0", "\ufffd"))
    parser.end_block()
    if parser.outside and not parser.cues:
        first_line, _ = parser.outside[0]
        raise parser.no_timing(first_line)
    return Cues(parser.cues, parser.is_vtt, parser.outside, parser.comments)


class _Parser:
    """Takes a file's lines one by one."""

    def __init__(self, file: File) -> None:
        self.path = file.path
        self.is_vtt = file.ending == ".vtt"
        self.is_unpadded = False  # older Teams writes 5.05 seconds as 0:0:5.50
        self.cues: list[Cue] = []
        self.open_cue: Cue | None = None
        self.may_go_on = False  # whether the last cue takes the text below it
        self.block: list[tuple[int, str]] = []  # the lines since a blank one, if no cue is open
        self.outside: list[tuple[int, str]] = []  # the lines that belong to no cue
        self.comments = 0

    def add_line(self, number: int, line: str) -> None:
        timing = _timing_in(line)
        if timing:
            self._start_cue(number, timing)
        elif not line.strip():
            self._add_blank(line)
        elif self.open_cue is not None:
            if "-->" in line and _looks_like_timing(line):
                raise self.no_timing(number)
            self.open_cue.lines.append(line)
        else:
            self.is_vtt |= not self.cues and line.startswith("WEBVTT")
            self.block.append((number, line))
            _, opening = self.block[0]
            if "-->" in line and not opening.startswith(("NOTE", "STYLE", "WEBVTT")):
                raise self.no_timing(number)

    def _add_blank(self, line: str) -> None:
        """Only an empty line ends a cue in WebVTT. SRT has no rule against one within a cue."""
        self.end_block()
        if self.open_cue is not None and not self.open_cue.lines:
            self.open_cue.lines.append("")  # rolling captions leave their top line blank
        elif self.is_vtt and not line:
            self.may_go_on = False
        self.open_cue = None

    def _start_cue(self, number: int, timing: re.Match[str]) -> None:
        identifier = ""
        if self.block and _is_identifier(self.block[-1][1].strip()):
            _, identifier = self.block.pop()
        elif self.open_cue and self.open_cue.identifier and len(self.open_cue.lines) > 1:
            last_line = self.open_cue.lines[-1].strip()
            if last_line.isdecimal() or WEBEX_IDENTIFIER.fullmatch(last_line):
                identifier = self.open_cue.lines.pop()  # it has no blank line before it
        self.end_block()
        if not self.cues:
            self.is_unpadded = _UNPADDED.match(timing[1]) is not None
        start, end = self._seconds(timing[1]), self._seconds(timing[2])
        self.open_cue = Cue(number, start, end, identifier.strip())
        self.cues.append(self.open_cue)
        self.may_go_on = True

    def _seconds(self, time: str) -> float:
        whole, point, milliseconds = time.partition(".")
        return seconds_in(f"{whole}.{milliseconds:0>3}" if self.is_unpadded and point else time)

    def end_block(self) -> None:
        """Deal with lines that had no timing above them."""
        if not self.block:
            return
        block, self.block = self.block, []
        first_number, first_line = block[0]
        if self.is_vtt and _NO_SPEECH.match(first_line):
            is_comment = first_line.startswith("NOTE")
            is_header = first_line.startswith("WEBVTT")
            self.comments += is_comment or (is_header and not _is_plain_header(block))
            return
        for number, line in block:
            if _looks_like_timing(line):
                raise self.no_timing(number)
        if first_line.strip().isdecimal():
            raise self.no_timing(first_number + 1)  # it is a cue's number
        if self.may_go_on:
            self.cues[-1].lines += [line for _, line in block]
        else:
            self.outside += block

    def no_timing(self, number: int) -> InputError:
        return InputError(
            f"{self.path}, line {number}: expected times such as 00:01:02.500 --> 00:01:04.000."
        )


def _is_identifier(line: str) -> bool:
    """Whether the line above a cue's times only numbers the cue. Words there are kept."""
    is_code = " " not in line and any(map(str.isdigit, line))
    return is_code or WEBEX_IDENTIFIER.fullmatch(line) is not None


def _is_plain_header(block: list[tuple[int, str]]) -> bool:
    return all(_PLAIN_HEADER.fullmatch(line.strip()) for _, line in block)


def _looks_like_timing(line: str) -> bool:
    return _LIKE_TIMING.match(line[:99]) is not None
