"""Depositions and court transcripts, in which `Q.` and `A.` open turns."""

import re
from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format, Specificity
from maskestra.formats.transcripts import names, typed
from maskestra.formats.transcripts.numbering import without_numbers
from maskestra.formats.transcripts.turns import TEXT, Line, dialogue_of_turns, filled_lines

_MARK = re.compile(r"([QA])(?:\.?(\s{2,}|\t)|\. )")  # the group is a wide gap after it
_MARGIN_TIME = re.compile(r"^\d\d:\d\d:\d\d\s+|\s\s\d\d:\d\d(?::\d\d)?$")  # of a video
_NUMBERED_MARK = re.compile(rf"(?:[\d:]{{1,9}}\s+){{0,2}}{_MARK.pattern}")
_SPACER = re.compile(r"(?<![^\W\d])·|·(?![^\W\d])")  # text from a PDF has it for spaces
_SECTION = re.compile(r"(?:(?:FURTHER|CONTINUED|(?:RE-?)?(?:DIRECT|CROSS))[ -]){0,2}EXAMINATION")
_EXAMINER = re.compile(r"(?:[A-Z -]{0,40}EXAMINATION )?BY ((?:M[RSX]|MRS|DR|THE)\b[^:]{1,60}):")


def fits(file: File) -> bool:
    """Whether lines open with `Q.` and with `A.`, numbered or not."""
    marks = (_NUMBERED_MARK.match(line.text) for line in file.once(_spaced_lines))
    return {mark[1] for mark in marks if mark} == {"Q", "A"}


def read(file: File) -> Iterator[Dialogue]:
    """The speakers are Q, A and those who are named. `examiner` says who asks a question."""
    lines = _without_margin_times(file.once(_spaced_lines), file)
    lines = _with_colons(without_numbers(lines, file))
    first = _first_turn(lines)
    spoken = []
    examiners = {}  # by line number
    examiner = None
    for index, line in enumerate(lines):
        by_line = _EXAMINER.fullmatch(line.text)
        if by_line:
            examiner = by_line[1]
        elif index >= first and _SECTION.fullmatch(line.text):
            file.leave_out("section heading")
        elif index >= first:
            spoken.append(line)
            examiners[line.number] = examiner
    preamble, turns = typed.turns_in(spoken, file)
    for turn in turns:
        if turn.speaker == "Q" and examiners[turn.number]:
            turn.fields["examiner"] = examiners[turn.number]
    title_pages = [line.text for line in lines[:first]]
    return dialogue_of_turns(file, [*title_pages, *preamble], turns)


def _spaced_lines(file: File) -> list[Line]:
    """The lines that are not blank, with spaces for the dots that stand for them."""
    lines = (
        line._replace(text=_SPACER.sub(" ", line.text).strip()) if "·" in line.text else line
        for line in file.once(filled_lines)
    )
    return [line for line in lines if line.text]


def _without_margin_times(lines: list[Line], file: File) -> list[Line]:
    bare = [line._replace(text=_MARGIN_TIME.sub("", line.text).strip()) for line in lines]
    timed = sum(1 for line, bare_line in zip(lines, bare, strict=True) if line != bare_line)
    if timed < len(lines) / 6:  # some reporters time every fifth line
        return lines
    file.leave_out("margin time", timed)
    return bare


def _with_colons(lines: list[Line]) -> list[Line]:
    """Write `Q.` as `Q:`.

    Where most marks have a wide gap after them, "A. " with one space only ends "Exhibit A."
    """
    marks = [_MARK.match(line.text) for line in lines]
    wide_gaps = [bool(mark[2]) for mark in marks if mark]
    needs_wide_gap = sum(wide_gaps) > 0.7 * len(wide_gaps)
    rewritten = []
    for line, mark in zip(lines, marks, strict=True):
        if mark and (mark[2] or not needs_wide_gap):
            line = line._replace(text=f"{mark[1]}: {line.text[mark.end() :]}")
        rewritten.append(line)
    return rewritten


def _first_turn(lines: list[Line]) -> int:
    """Where the title pages end. They have labels too, such as "For the Plaintiff:"."""
    for index, line in enumerate(lines):
        label, text = names.split_label(line.text)
        is_said = text and (names.is_formal(label) or text.endswith((".", "?")))
        if label and is_said and not names.is_heading(label):
            return index
    return 0


FORMAT = Format("deposition", TEXT, fits, read, Specificity.LAYOUT)
