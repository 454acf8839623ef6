"""Split a WebVTT or SRT file into its timed cues.

The parsers on PyPI pass over a cue with a damaged time without a word, so this is our own.
"""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

from maskestra import limits
from maskestra.errors import InputError
from maskestra.formats.text import lines, suffix

log = logging.getLogger(__name__)

_TIME = r"(?:(\d{1,9}):)?([0-5]?\d):([0-5]\d)(?:[.,](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?![\d:.,]).*", re.S)
_LIKE_TIMING = re.compile(r"\s*\d+:\d+[\d:.,]*\s*([-–—=>]+\s*\d+:\d|[-–>]*\s*$)")
_NO_SPEECH = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")  # how WebVTT's other blocks open


@dataclass
class Cue:
    """Lines of text, and the seconds between which they are shown."""

    start: float
    end: float
    lines: list[str] = field(default_factory=list)


def seconds(hours: str | None, minutes: str, whole: str, fraction: str | None) -> float:
    """A time in seconds, from the digits of its hours, minutes, seconds and fraction."""
    total = int(hours or 0) * 3600 + int(minutes) * 60 + int(whole)
    return float(f"{total}.{fraction}") if fraction else float(total)


def read_cues(path: Path, encoding: str) -> tuple[list[Cue], list[str]]:
    """The cues, and whatever text stands outside them."""
    parser = _Parser(path)
    for number, line in enumerate(lines(path, encoding), 1):
        line = line.rstrip("\r\n").replace("\0", "\ufffd")
        if number > 12 * limits.UTTERANCES + 100 or len(line) > limits.CHARACTERS:
            raise limits.too_much_speech(f"{path}, line {number}")
        parser.add_line(number, line)
    parser.end_block()
    if parser.outside:
        first_line, _ = parser.outside[0]
        if not parser.cues:
            raise parser.no_timing(first_line)
        log.warning(f'{path}, line {first_line}: text outside any cue is kept in "outside_cues".')
    return parser.cues, [text for _, text in parser.outside]


class _Parser:
    """Takes a file's lines one by one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_vtt = suffix(path) == ".vtt"
        self.cues: list[Cue] = []
        self.open_cue: Cue | None = None
        self.block: list[tuple[int, str]] = []  # the lines since a blank one, if no cue is open
        self.outside: list[tuple[int, str]] = []  # the lines that belong to no cue

    def add_line(self, number: int, line: str) -> None:
        timing = _TIMING.fullmatch(line)
        if timing:
            self._start_cue(timing)
        elif self._ends_block(line):
            self.end_block()
            self.open_cue = None
        elif self.open_cue is not None:
            if "-->" in line and _looks_like_timing(line):
                raise self.no_timing(number)
            self.open_cue.lines.append(line)
        else:
            self.block.append((number, line))
            _, opening = self.block[0]
            if "-->" in line and not opening.startswith(("NOTE", "STYLE", "WEBVTT")):
                raise self.no_timing(number)

    def _ends_block(self, line: str) -> bool:
        """A blank line does, but a cue's text may open with a line of spaces."""
        awaits_text = self.open_cue is not None and not self.open_cue.lines
        return not line or (line.isspace() and not awaits_text)

    def _start_cue(self, timing: re.Match[str]) -> None:
        previous_lines = self.open_cue.lines if self.open_cue else []
        if len(previous_lines) > 1 and previous_lines[-1].strip().isdecimal():
            previous_lines.pop()  # this cue's number, without a blank line before it
        del self.block[-1:]  # this cue's identifier
        self.end_block()
        digits = timing.groups()
        self.open_cue = Cue(start=seconds(*digits[:4]), end=seconds(*digits[4:]))
        self.cues.append(self.open_cue)

    def end_block(self) -> None:
        """Deal with lines that had no timing above them."""
        if not self.block:
            return
        block, self.block = self.block, []
        first_number, first_line = block[0]
        if self.is_vtt and _NO_SPEECH.match(first_line):
            return
        for number, line in block:
            if _looks_like_timing(line):
                raise self.no_timing(number)
        if first_line.strip().isdecimal():  # a cue's number
            raise self.no_timing(first_number + 1)
        if self.cues and not self.is_vtt:  # SRT has no rule against a blank line within a cue
            self.cues[-1].lines += [line for _, line in block]
        else:
            self.outside += block

    def no_timing(self, number: int) -> InputError:
        return InputError(
            f"{self.path}, line {number}: expected times such as 00:01:02.500 --> 00:01:04.000."
        )


def _looks_like_timing(line: str) -> bool:
    return _LIKE_TIMING.match(line[:99]) is not None
