"""Find where references are named in speech."""

import unicodedata
from collections.abc import Iterable

import regex

from maskestra.scripts import UNSPACED

# Punctuation and spacing do not count, so "Art. 8(4)" is "art 8 (4)" and "article8" "Article 8".
_WORD = regex.compile(rf"\p{{N}}+|[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+|\p{{L}}\p{{M}}*", regex.V1)


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()


class Names:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = {tuple(map(_folded, _WORD.findall(name))) for name in names} - {()}
        self._first_words = {name[0] for name in self._names}
        self._lengths = sorted({len(name) for name in self._names}, reverse=True)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The character spans of the names in `text`. Names that overlap make one span."""
        if not self._names:
            return []
        matches = list(_WORD.finditer(text))
        words = tuple(_folded(match[0]) for match in matches)
        spans: list[tuple[int, int]] = []
        for first, word in enumerate(words):
            if word not in self._first_words:
                continue
            found = (words[first : first + length] for length in self._lengths)
            if name := next((name for name in found if name in self._names), None):
                start, stop = matches[first].start(), matches[first + len(name) - 1].end()
                if spans and start < spans[-1][1]:
                    start, stop = spans[-1][0], max(spans.pop()[1], stop)
                spans.append((start, stop))
        return spans
