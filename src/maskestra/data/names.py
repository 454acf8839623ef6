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
    """Finds the names of references in a text, whatever their case, spacing and punctuation."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {tuple(map(_folded, _WORD.findall(name))) for name in names}
        self._names.discard(())  # a name that is all punctuation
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
            name = self._longest_name_at(words, first)
            if name is None:
                continue
            start = matches[first].start()
            stop = matches[first + len(name) - 1].end()
            if spans and start < spans[-1][1]:
                start, previous_stop = spans.pop()
                stop = max(previous_stop, stop)
            spans.append((start, stop))
        return spans

    def _longest_name_at(self, words: tuple[str, ...], first: int) -> tuple[str, ...] | None:
        for length in self._lengths:
            phrase = words[first : first + length]
            if phrase in self._names:
                return phrase
        return None
