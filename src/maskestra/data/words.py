"""Texts as tokens, with the marks that masking needs."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import chain
from typing import Any

import numpy as np

from maskestra.data.names import Names
from maskestra.data.ragged import Array, offsets, ranges
from maskestra.data.store import Arrays, chunked
from maskestra.data.tokenizer import Tokenizer

# Bits of a token's mark. The token of an empty text has none.
Mark = IntEnum("Mark", {"WORD": 1, "WORD_START": 2, "NAME": 4, "NAME_START": 8})


class Words:
    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self.tokens, self.marks = arrays["tokens"], arrays["marks"]  # (tokens,)
        self.offsets = arrays["offsets"]  # (texts + 1,)
        self.cut = arrays["cut"]  # the numbers of the texts that lost their end

    def __reduce__(self) -> tuple[Any, ...]:
        return Words, (self._arrays,)

    def select(self, texts: Array) -> tuple[Array, Array]:
        """Some texts' tokens, and their lengths."""
        lengths = self.offsets[texts + 1] - self.offsets[texts]
        return self.tokens[ranges(self.offsets[texts], lengths)], lengths


def word_chunks(
    texts: Iterable[str], tokenizer: Tokenizer, limit: int, names: Names
) -> Iterator[Arrays]:
    """The arrays of `Words`. Every text gets at least one token, and at most `limit`."""
    end = done = 0
    yield {
        "tokens": np.empty(0, np.int32),
        "marks": np.empty(0, np.uint8),
        "offsets": np.array([end]),
        "cut": np.empty(0, np.int64),
    }
    most = 64 * limit  # characters. No more of a long text can be within the limit
    for whole in chunked((text[: most + 1] for text in texts), 2048):
        chunk = [text[:most] for text in whole]
        encodings = tokenizer.encode(chunk)
        ids = [encoding.ids[:limit] or [tokenizer.end] for encoding in encodings]
        word_ids = (encoding.word_ids[:limit] or [-1] for encoding in encodings)
        words = np.fromiter(chain.from_iterable(word_ids), np.int32)
        bounds = offsets([len(tokens) for tokens in ids])
        starts = np.diff(words, prepend=-1) != 0
        starts[bounds[:-1]] = True
        marks = ((words >= 0) * (Mark.WORD + Mark.WORD_START * starts)).astype(np.uint8)
        for number, text in enumerate(chunk):
            if spans := names.spans(text):
                own = marks[bounds[number] : bounds[number + 1]]
                _mark_names(own, np.array(encodings[number].offsets[:limit]), spans)
        cut = [len(e) > limit or len(text) > most for e, text in zip(encodings, whole, strict=True)]
        yield {
            "tokens": np.fromiter(chain.from_iterable(ids), np.int32),
            "marks": marks,
            "offsets": end + bounds[1:],
            "cut": done + np.flatnonzero(cut),
        }
        end, done = end + bounds[-1], done + len(chunk)


def _mark_names(marks: Array, characters: Array, spans: list[tuple[int, int]]) -> None:
    word = np.cumsum((marks & Mark.WORD_START) != 0)
    for start, stop in spans:
        touched = (characters[:, 0] < stop) & (characters[:, 1] > start)
        if touched.any():
            inside = np.isin(word, word[touched])  # no piece of a word is left to give it away
            marks[inside] |= Mark.NAME.value
            marks[inside.argmax()] |= Mark.NAME_START.value
