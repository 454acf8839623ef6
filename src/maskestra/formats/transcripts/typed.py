"""Typed transcripts: `Name: text`, with or without times."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from maskestra import limits
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.settings import Reading
from maskestra.formats.text import lines, plain
from maskestra.formats.transcripts.captions import seconds
from maskestra.formats.transcripts.names import split_names

_TIME = r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]\d)(?:[.,](\d{1,3}))?"
_COLOURS = re.compile(r"\x1b\[[\d;]*m")  # as in a log of a terminal
_BEFORE = re.compile(rf"[\[(]?{_TIME}(?:\s*-+>?\s*{_TIME})?(?:[\])]|(?=\s|$))\s*(?:[-–]\s+)?(.*)")
_AFTER = re.compile(rf"([^:：]{{1,80}}?)\s*[\[(]{_TIME}[\])]\s*[:：]")
_ABOVE = re.compile(rf"([^:：.!?]{{1,80}}?)(?:\s\s+|\t){_TIME}")  # the text is on the next line


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    """A line without a name goes on from the last. Those above any name are the `preamble`."""
    found: list[tuple[int, str, dict[str, float], str]] = []
    for number, line in enumerate(lines(path, reading.encoding), 1):
        if len(found) > 5 * limits.UTTERANCES or len(line) > 2 * limits.CHARACTERS:
            raise limits.too_much_speech(f"{path}, line {number}")
        if line := _COLOURS.sub("", line).strip():
            found.append((number, line, *_timed(line)))
    named = iter(split_names([rest for *_, rest in found if rest]))
    preamble: list[str] = []
    said: list[tuple[str, dict[str, Any], list[str]]] = []
    waiting: dict[str, float] = {}  # the times of a line that has nothing else
    for number, line, times, rest in found:
        name, text = next(named) if rest else (None, "")
        if not rest:
            waiting = times
        elif name or (said and (waiting or (times and line[0] in "[("))):
            speaker = {"speaker": name or said[-1][1]["speaker"], "text": ""}
            said.append((f"{path}, line {number}", speaker | waiting | times, [text]))
            waiting = {}
        else:
            (said[-1][2] if said else preamble).append(line)
    if found and not said:
        raise InputError(
            f'{path}, line {found[0][0]}: no line of the form "Name: text" in this file.'
        )
    if said:
        utterances = [fields | {"text": " ".join(texts).strip()} for _, fields, texts in said]
        raw = {"id": plain(path).stem, "utterances": utterances}
        raw |= {"preamble": "\n".join(preamble)} if preamble else {}
        yield Dialogue.parse(raw, str(path), [where for where, _, _ in said])


def _timed(line: str) -> tuple[dict[str, float], str]:
    """The line's times, and the line without them."""
    if match := _BEFORE.fullmatch(line):
        parts = match.groups()
        end = {"end": seconds(*parts[4:8])} if parts[6] else {}
        return {"start": seconds(*parts[:4])} | end, match[9]
    if match := _AFTER.match(line, 0, 200) or _ABOVE.fullmatch(line, 0, 200):
        return {"start": seconds(*match.groups()[1:5])}, f"{match[1]}: {line[match.end() :]}"
    return {}, line
