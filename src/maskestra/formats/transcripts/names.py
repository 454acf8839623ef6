"""Tell `Name: text` from a sentence that has a colon in it."""

import re
from collections import Counter
from collections.abc import Sequence

_PREFIX = re.compile(r"(?:>>|- )?\s*([^\s:：][^:：!?]{0,79}?)\s*(?::(?=\s|$|[^\W\d])|：)\s*")
_PARTICLES = {"al", "bin", "da", "de", "del", "der", "di", "du", "el", "la", "le", "van", "von"}
# These head a remark or a page more often than they name anyone.
_HEADINGS = re.compile(
    r"(notes?|warning|example|tip|step|number|part|rule|ps|re|subject|title|topic|date|time|duration|location"
    r"|attendees|participants|present|agenda|transcript|meeting|first|second|third|remember|one|two|three"
    r"|https?)( \d+)?",
    re.I,
)


def split_names(lines: Sequence[str]) -> list[tuple[str | None, str]]:
    """Each line's speaker, if it opens with one, and the rest of it.

    What stands before a colon is a name if it is capitalised like one. Otherwise it has to come
    again, or nearly every line must open that way, as in a chat between nicknames.
    """
    matches = [_PREFIX.match(line, 0, 200) for line in lines]
    prefixes = [_prefix(match) for match in matches]
    names = _names_among(Counter(filter(None, prefixes)), len(lines))
    result: list[tuple[str | None, str]] = []
    for line, match, prefix in zip(lines, matches, prefixes, strict=True):
        if match and prefix in names:
            name = " ".join(prefix.split())
            result.append((name, line[match.end() :].removeprefix("** ")))
        else:
            result.append((None, line))
    return result


def _prefix(match: re.Match[str] | None) -> str:
    """What stands before a line's colon, without emphasis, if it is short enough for a name."""
    if match is None or len(match[1].split()) > 6:
        return ""
    return match[1].strip("[]*_ ")


def _names_among(prefixes: Counter[str], lines: int) -> set[str]:
    on_every_line = prefixes.total() == lines
    on_most_lines = lines > 1 and prefixes.total() > lines / 2
    candidates = {
        prefix
        for prefix in prefixes
        if not _HEADINGS.fullmatch(prefix) and any(map(str.isalnum, prefix))
    }
    capitalised = set(filter(_is_capitalised, candidates))

    def is_nickname(prefix: str) -> bool:
        words = len(prefix.split())
        if prefixes[prefix] > 1:
            return on_every_line or (on_most_lines and words < 3)
        if on_every_line:
            return on_most_lines and words < 3
        return on_most_lines and words == 1 and not capitalised

    return capitalised | set(filter(is_nickname, candidates))


def _is_capitalised(name: str) -> bool:
    words = re.sub(r"\(.*?\)", "", name).split()
    ends_a_sentence = any(word[-1] in ".。" and len(word) > 5 for word in words[:-1])
    if ends_a_sentence or re.search("[，。]", name):
        return False
    if not any(map(str.isalpha, name)) or not 0 < len(words) < 6:
        return False
    return all(not word[0].islower() or word in _PARTICLES for word in words)
