"""Typed transcripts: `Name: text`, with or without times. A line without a name goes on."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.format import WITH_FORMAT, File, Format, Specificity, any_file
from maskestra.formats.transcripts import names
from maskestra.formats.transcripts.clock import DATE, TIME, seconds_in
from maskestra.formats.transcripts.numbering import without_numbers
from maskestra.formats.transcripts.speakers import (
    GIVE_SPEAKERS,
    GivenSpeakers,
    Opening,
    Verdict,
    in_doubt,
    verdicts_on,
)
from maskestra.formats.transcripts.turns import TEXT, Line, Turn, dialogue_of_turns, filled_lines
from maskestra.formats.units import ends_sentence

_STAMP = rf"(?:(?P<date>{DATE}),?[ T])?(?P<start>{TIME})(?: ?(?:-{{1,2}}>?|–) ?(?P<end>{TIME}))?"
_BEFORE_NAME = re.compile(rf"[\[(]?{_STAMP}(?:[\])]:?|(?=\s|$))\s*(?:[-–|]\s+)?")
_NAME = r"(?P<name>[^:：]{1,80}?)"
_ANY_TIME = re.compile(r":\d\d")
_AFTER_NAME = [
    re.compile(rf"{_NAME} ?[\[(]{_STAMP}[\])](?: ?[:：](?:\*\*)?|$)"),  # Ana (0:12): text
    re.compile(rf"{_NAME}[:：]\s{{0,20}}[\[(]{_STAMP}[\])]"),  # Ana: [0:12] text
    re.compile(rf"{_NAME}(?: {{2,20}}|\t){_STAMP}(?:$|\t)"),  # Ana  0:12
]
_LIKE_A_LOG = re.compile(rf"\W?{DATE}|(?:\W?{TIME}\W? ?)?<[^<>]{{1,40}}> ")
_TABLE_HEADER = re.compile(r"(?i)(.*\t)?(speaker|name|who)\t(.*\t)?(text|utterance|transcript)\b")
_OF_TITLE_BLOCK = re.compile(r"(?i)\b(date|duration|length|location|title|file)\b")
LONGEST_PREAMBLE = 10  # lines, unless the turns have more

_WHAT_TO_GIVE = (
    f"Name the speakers with {GIVE_SPEAKERS}, or the format {WITH_FORMAT}. "
    "With --format whisper-text, each line is an utterance."
)


class _Parsed(NamedTuple):
    line: Line
    stamp: dict[str, Any]  # its start, end and date, as far as it gives them
    opening: Opening


def read(file: File) -> Iterator[Dialogue]:
    """The one dialogue of a transcript. The lines above any name are its `preamble`."""
    lines = without_numbers(file.once(filled_lines), file)
    title_lines = _title_lines(lines, file)
    preamble, turns = turns_in(lines[title_lines:], file)
    _check_understood(lines, preamble, turns, file)
    title = [line.text for line in lines[:title_lines]]
    return dialogue_of_turns(file, [*title, *preamble], turns)


def turns_in(lines: Sequence[Line], file: File) -> tuple[list[str], list[Turn]]:
    """The lines above the first speaker, and the turns."""
    given = GivenSpeakers(file.reading.speakers)
    parsed = _parse_all(lines, given)
    speakers = _speakers(parsed, given, file)
    preamble: list[str] = []
    turns: list[Turn] = []
    stamp_above: dict[str, Any] = {}  # that of a line which has nothing else
    for line, stamp, opening in parsed:
        if stamp and not opening.label and not opening.text:
            file.leave_out("time mark", bool(stamp_above))
            stamp_above = stamp
            continue
        if opening.label in speakers:
            turns.append(Turn(line.number, opening.label, [opening.text], stamp_above | stamp))
        elif not turns:
            preamble.append(line.text)
            continue
        elif "date" in stamp or (stamp and line.text[0] in "[("):
            # A time in brackets starts a new utterance. With a date, it is a log's own notice.
            speaker = None if "date" in stamp else turns[-1].speaker
            _, text = _split_stamp(line.text)
            turns.append(Turn(line.number, speaker, [text], stamp))
        elif stamp_above:
            turns.append(Turn(line.number, turns[-1].speaker, [line.text], stamp_above))
        else:
            turns[-1].lines.append(line.text)
        stamp_above = {}
    file.leave_out("time mark", bool(stamp_above))
    return preamble, turns


def _parse_all(lines: Sequence[Line], given: GivenSpeakers) -> list[_Parsed]:
    parsed = [_parse(line, line.follows_blank, given) for line in lines]
    labelled = [index for index, item in enumerate(parsed) if item.opening.label]
    if labelled:  # what stands above the first turn says nothing of how turns are set apart
        first, *later = labelled
        are_set_apart = any(lines[index].follows_blank for index in later)
        parsed[first] = _parse(lines[first], are_set_apart, given)
    return parsed


def _parse(line: Line, follows_blank: bool, given: GivenSpeakers) -> _Parsed:
    stamp, rest = _split_stamp(line.text)
    label, text = given.split_label(rest)
    has_time_after_name = False
    may_have_time = not stamp and _ANY_TIME.search(line.text, 0, 200)
    for pattern in _AFTER_NAME if may_have_time else ():
        match = pattern.match(line.text, 0, 200)
        name = names.split_label(f"{match['name']}:")[0] if match else ""
        if match and name:
            stamp, label, text = _stamp_of(match), name, line.text[match.end() :].lstrip()
            has_time_after_name = True
            break
    form = (line.is_indented, bool(stamp), bool(text))
    opening = Opening(label, text, form, follows_blank, has_time_after_name, line.is_indented)
    return _Parsed(line, stamp, opening)


def _split_stamp(line: str) -> tuple[dict[str, Any], str]:
    """The time that opens the line, and the rest of it."""
    match = _BEFORE_NAME.match(line)
    return (_stamp_of(match), line[match.end() :]) if match else ({}, line)


def _stamp_of(match: re.Match[str]) -> dict[str, Any]:
    date = match["date"]
    stamp: dict[str, Any] = {
        key: seconds_in(match[key], is_time_of_day=bool(date))
        for key in ("start", "end")
        if match[key]
    }
    return stamp | {"date": date} if date else stamp


def _speakers(parsed: list[_Parsed], given: GivenSpeakers, file: File) -> set[str]:
    openings = [item.opening for item in parsed if item.opening.label or item.opening.text]
    if given.keys:
        return given.among(openings, str(file.path))
    verdicts = verdicts_on(openings)
    doubtful = [label for label, verdict in verdicts.items() if verdict is Verdict.DOUBTFUL]
    speakers = [label for label, verdict in verdicts.items() if verdict is Verdict.SPEAKER]
    if doubtful:
        number = next(item.line.number for item in parsed if item.opening.label == doubtful[0])
        raise in_doubt(doubtful, speakers, f"{file.path}, line {number}")
    return set(speakers)


def _title_lines(lines: list[Line], file: File) -> int:
    """How many lines the file's head has: a table's header, or a block such as `Date: 3 May`."""
    if lines and _TABLE_HEADER.match(lines[0].text, 0, 200):
        if file.ending != ".docx" or lines[0].text.count("\t") > 2:
            raise InputError(
                f"{file.path}, line {lines[0].number}: this is the header of a table. "
                "Save the table as .csv, .tsv or .xlsx. Text can also be read with --format csv."
            )
        return 1
    end = next((n for n, line in enumerate(lines[:20]) if n and line.follows_blank), 0)
    block = [names.split_label(line.text) for line in lines[:end]]
    has_heading = any(_OF_TITLE_BLOCK.search(label) for label, _ in block)
    has_speech = any(label and ends_sentence(text) for label, text in block)
    labels = [label for label, _ in block if label]
    return end if has_heading and not has_speech and len(set(labels)) == len(labels) else 0


def _check_understood(
    lines: list[Line], preamble: list[str], turns: list[Turn], file: File
) -> None:
    """Refuse a file in which `Name: text` explains too little."""
    if not lines:
        return
    where = f"{file.path}, line {lines[0].number}"
    if not turns:
        raise InputError(
            f'{where}: no line of the form "Name: text" in this file, which opens with '
            f"{lines[0].text!r:.60}. {_WHAT_TO_GIVE}"
        )
    if file.reading.speakers or file.reading.format:
        return
    unnamed = [*preamble, *(text for turn in turns for text in turn.lines[1:])]
    stamped = [text for text in unnamed if _LIKE_A_LOG.match(text, 0, 100)]
    if len(stamped) > len(turns):
        raise InputError(
            f"{where}: lines such as {stamped[0]!r:.60} look like a chat log, but fit no known "
            f"format. If it has one, name it {WITH_FORMAT}."
        )
    if len(preamble) > max(LONGEST_PREAMBLE, len(lines) - len(preamble)):
        raise InputError(
            f"{file.path}, line {turns[0].number}: most of the file stands above this first line "
            f'of the form "Name: text". {_WHAT_TO_GIVE}'
        )
    if len(unnamed) > 2 * len(turns) and _is_prose(preamble, turns):
        raise InputError(
            f'{file.path}, line {turns[0].number}: "{turns[0].speaker}" could be a speaker, or '
            f"could be text before a colon, since the sentences above have none. {_WHAT_TO_GIVE}"
        )


def _is_prose(preamble: list[str], turns: list[Turn]) -> bool:
    """Whether sentences stand above the first label, and the labels do not take turns."""
    speakers = {turn.speaker for turn in turns if turn.speaker}
    take_turns = 1 < len(speakers) < len(turns)
    if take_turns or any(map(names.is_formal, speakers)):
        return False
    return any(ends_sentence(text) and not text.endswith((")", "]")) for text in preamble)


FORMAT = Format("typed", TEXT, any_file, read, Specificity.GENERIC)
