"""Otter's text, whose layout others share: a line with the name and the time, then the speech."""

import re
from collections.abc import Iterator, Sequence

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File, Format, Specificity
from maskestra.formats.transcripts import names
from maskestra.formats.transcripts.clock import TIME, seconds_in
from maskestra.formats.transcripts.turns import (
    TEXT,
    Line,
    Turn,
    dialogue_of_turns,
    filled_lines,
    split_at_headings,
)

# The name is missing if Otter told no speakers apart.
_HEADING = re.compile(
    rf"(?:(?P<name>[^:：\t]{{0,99}}[^:：\s])(?P<gap>\s{{1,20}}))?(?P<time>{TIME})"
)
_CREDIT = "Transcribed by https://otter.ai"


def fits(file: File) -> bool:
    """Whether such headings are at least as common as lines of the form `Name: text`."""
    headings = _headings(file.head)
    named = [heading for heading in headings.values() if heading["name"]]
    labels = [names.split_label(line)[0] for line in file.head if line not in headings]
    labelled = sum(1 for label in labels if label and not names.is_heading(label))
    count = sum(1 for line in file.head if line in headings)
    if count > 1 + 0.6 * len(file.head):  # the times stand in the margin of every line
        return False
    if not named:
        return count > 1 and labelled < count / 4
    return count >= labelled and (count > 1 or _has_wide_gap(named[0]))


def read(file: File) -> Iterator[Dialogue]:
    """The title, the keywords and the list of speakers are the `preamble`."""
    lines = file.once(filled_lines)
    if lines and lines[-1].text == _CREDIT:
        file.leave_out("closing credit")
        lines = lines[:-1]
    return dialogue_of_turns(file, *turns_in(lines))


def turns_in(lines: Sequence[Line]) -> tuple[list[str], list[Turn]]:
    """The lines above the first heading, and the turns."""
    headings = _headings([line.text for line in lines])
    has_names = any(heading["name"] for heading in headings.values())

    def turn_at(line: Line, current: Turn | None) -> Turn | None:
        heading = headings.get(line.text)
        if heading is None:
            return None
        awaits_speech = current is not None and not current.lines
        if awaits_speech and not _has_wide_gap(heading):
            return None  # the speech is "10:30"
        if has_names and not heading["name"] and (current is None or not line.follows_blank):
            return None  # the recording's length under the title, or a line of speech
        name = heading["name"] and heading["name"].strip("*")  # Markdown's bold type
        return Turn(line.number, name, fields={"start": seconds_in(heading["time"])})

    preamble, turns = split_at_headings(lines, turn_at)
    if not has_names:
        _take_names_above_times(preamble, turns)
    return preamble, turns


def _take_names_above_times(preamble: list[str], turns: list[Turn]) -> None:
    """Text that is copied from Teams' window has each name on the line above its time."""
    blocks_above = [preamble, *(turn.lines for turn in turns[:-1])]
    if not preamble or any(len(block) < 2 for block in blocks_above[1:]):
        return
    last_lines = [block[-1] for block in blocks_above]
    recur = len(set(last_lines)) <= len(last_lines) / 2
    are_names = all(len(line) < 80 and not line.endswith((".", "?", "!")) for line in last_lines)
    if are_names and (recur or all(map(names.is_capitalised, last_lines))):
        for turn, block in zip(turns, blocks_above, strict=False):
            turn.speaker = block.pop()


def _headings(lines: Sequence[str]) -> dict[str, re.Match[str]]:
    """The lines that are headings. One space will do only in a file where none has more."""
    matches = (_HEADING.fullmatch(line) for line in lines)
    found = [match for match in matches if match and not names.is_heading(match["name"] or "")]
    has_wide_gaps = any(map(_has_wide_gap, found))

    def is_heading(match: re.Match[str]) -> bool:
        name = match["name"]
        if name is None:
            return True
        if "•" in name:  # Otter's date and length
            return False
        if has_wide_gaps:
            return _has_wide_gap(match)
        return names.is_capitalised(name) and not re.search(r"\d{4}", name)

    return {match.string: match for match in found if is_heading(match)}


def _has_wide_gap(heading: re.Match[str]) -> bool:
    gap = heading["gap"] or ""
    return len(gap) > 1 or gap == "\t"


FORMAT = Format("otter", TEXT, fits, read, Specificity.LAYOUT)
