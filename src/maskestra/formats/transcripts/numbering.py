"""Take the numbers of lines and pages out of a typed transcript."""

import re
from itertools import pairwise

from maskestra.formats.format import File
from maskestra.formats.transcripts.names import split_label
from maskestra.formats.transcripts.turns import Line

# The first line of a page may have the page's number too, as in 00007:01.
_NUMBERED = re.compile(r"(?:\d{4,5}:)?(\d{1,6})(?:[.)]?\s+(.*)|$)", re.S)
_QUESTION = re.compile(r"Q\b")
SHORTEST_PAGE = 10  # lines


def without_numbers(lines: list[Line], file: File) -> list[Line]:
    """The lines without their numbers, if the file numbers them, and without what heads a page."""
    matches = [_NUMBERED.fullmatch(line.text) for line in lines]
    numbers = [int(match[1]) for match in matches if match]
    if not _count_up(numbers) or not _number_the_turns(lines, matches):
        return lines
    has_pages = max(numbers) >= SHORTEST_PAGE and numbers.count(1) > 1
    kept: list[Line] = []
    for line, match in zip(lines, matches, strict=True):
        if match:
            file.leave_out("line or page number")
            if match[2]:
                kept.append(Line(line.number, match[2], is_indented=False, follows_blank=False))
        elif has_pages and kept and not _opens_turn(line.text):
            file.leave_out("page header")
        else:
            kept.append(line)
    return kept


def _count_up(numbers: list[int]) -> bool:
    """Whether most numbers are one above the last. Each page may start again."""
    steps = sum(1 for before, after in pairwise(numbers) if after == before + 1)
    return steps > 0 and steps >= 0.7 * (len(numbers) - 1)


def _number_the_turns(lines: list[Line], matches: list[re.Match[str] | None]) -> bool:
    """Whether most turns open on a numbered line. A list within a turn has no such effect."""
    numbered = sum(1 for match in matches if match and _opens_turn(match[2] or ""))
    others = (line for line, match in zip(lines, matches, strict=True) if not match)
    return numbered > 2 * sum(1 for line in others if _opens_turn(line.text))


def _opens_turn(text: str) -> bool:
    label, _ = split_label(text)
    return bool(label or _QUESTION.match(text))
