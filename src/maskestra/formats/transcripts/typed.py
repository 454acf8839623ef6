"""Typed transcripts: `Name: text`, with or without times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import File, Format, Specificity, any_file
from maskestra.formats.text import lines, plain
from maskestra.formats.transcripts.cues import seconds
from maskestra.formats.transcripts.names import split_names

_TIME = r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]\d)(?:[.,](\d{1,3}))?"
_COLOURS = re.compile(r"\x1b\[[\d;]*m")  # as in a log of a terminal
_BEFORE = re.compile(rf"[\[(]?{_TIME}(?:\s*-+>?\s*{_TIME})?(?:[\])]|(?=\s|$))\s*(?:[-–]\s+)?(.*)")
_AFTER = re.compile(rf"([^:：]{{1,80}}?)\s*[\[(]{_TIME}[\])]\s*[:：]")
_ABOVE = re.compile(rf"([^:：.!?]{{1,80}}?)(?:\s\s+|\t){_TIME}")  # the text is on the next line


@dataclass(slots=True)
class _Line:
    number: int
    whole: str
    times: dict[str, float]  # its start and end, as far as it gives them
    rest: str  # without the times


@dataclass(slots=True)
class _Turn:
    where: str
    speaker: str
    times: dict[str, float]
    lines: list[str]


def read(file: File) -> Iterator[Dialogue]:
    """The one dialogue of a transcript.

    A line without a name goes on from the last. Those above any name are the `preamble`.
    """
    path, reading = file.path, file.reading
    filled_lines = _filled_lines(path, reading.encoding)
    if not filled_lines:
        return
    names_and_texts = iter(split_names([line.rest for line in filled_lines if line.rest]))
    preamble: list[str] = []
    turns: list[_Turn] = []
    times_above: dict[str, float] = {}  # those of a line that has nothing else
    for line in filled_lines:
        if not line.rest:
            times_above = line.times
            continue
        name, text = next(names_and_texts)
        has_new_time = times_above or (line.times and line.whole[0] in "[(")
        if name or (turns and has_new_time):
            speaker = name or turns[-1].speaker
            where = f"{path}, line {line.number}"
            turns.append(_Turn(where, speaker, times_above | line.times, [text]))
            times_above = {}
        elif turns:
            turns[-1].lines.append(line.whole)
        else:
            preamble.append(line.whole)
    if not turns:
        raise InputError(
            f'{path}, line {filled_lines[0].number}: no line of the form "Name: text" in this file.'
        )
    utterances = [
        {"speaker": turn.speaker, "text": " ".join(turn.lines).strip(), **turn.times}
        for turn in turns
    ]
    raw: dict[str, Any] = {"id": plain(path).stem, "utterances": utterances}
    if preamble:
        raw["preamble"] = "\n".join(preamble)
    yield Dialogue.parse(raw, str(path), [turn.where for turn in turns])


def _filled_lines(path: Path, encoding: str) -> list[_Line]:
    found: list[_Line] = []
    for number, line in enumerate(lines(path, encoding), 1):
        if len(found) > 5 * limits.UTTERANCES or len(line) > 2 * limits.CHARACTERS:
            raise limits.too_much_speech(f"{path}, line {number}")
        if "\x1b" in line:
            line = _COLOURS.sub("", line)
        line = line.strip()
        if line:
            times, rest = _split_times(line)
            found.append(_Line(number, line, times, rest))
    return found


def _split_times(line: str) -> tuple[dict[str, float], str]:
    """The line's times, and the line without them."""
    match = _BEFORE.fullmatch(line)
    if match:
        groups = match.groups()
        start, end, rest = groups[:4], groups[4:8], groups[8]
        times = {"start": seconds(*start)}
        if any(end):
            times["end"] = seconds(*end)
        return times, rest
    match = _AFTER.match(line, 0, 200) or _ABOVE.fullmatch(line, 0, 200)
    if match:
        name, start = match[1], match.groups()[1:]
        return {"start": seconds(*start)}, f"{name}: {line[match.end() :]}"
    return {}, line


FORMAT = Format("typed", (".txt",), any_file, read, Specificity.GENERIC)
