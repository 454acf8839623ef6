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
    found = [m[1].strip("[]*_ ") if m and len(m[1].split()) < 7 else "" for m in matches]
    counts = Counter(filter(None, found))
    everywhere = counts.total() == len(lines)
    sure = {name for name in counts if _is_capitalised(name) and not _HEADINGS.fullmatch(name)}
    mostly = 2 * counts.total() > len(lines) > 1

    def is_name(name: str) -> bool:
        if name in sure or _HEADINGS.fullmatch(name) or not any(map(str.isalnum, name)):
            return name in sure
        words = len(name.split())
        if counts[name] > 1:
            return everywhere or (mostly and words < 3)
        return mostly and (words < 3 if everywhere else words == 1 and not sure)

    names = set(filter(is_name, counts))
    return [
        (" ".join(name.split()), line[match.end() :].removeprefix("** "))
        if match and name in names
        else (None, line)
        for line, match, name in zip(lines, matches, found, strict=True)
    ]


def _is_capitalised(name: str) -> bool:
    words = re.sub(r"\(.*?\)", "", name).split()
    if any(word[-1] in ".。" and len(word) > 5 for word in words[:-1]) or re.search("[，。]", name):
        return False
    lettered = any(map(str.isalpha, name))
    return (
        lettered
        and 0 < len(words) < 6
        and all(not w[0].islower() or w in _PARTICLES for w in words)
    )
