"""Texts as tokens, with the marks that masking needs."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import chain, pairwise
from typing import Any

import numpy as np
from tokenizers import Encoding

from maskestra.data.names import Names
from maskestra.data.ragged import Array, offsets, ranges
from maskestra.data.store import Arrays, chunked
from maskestra.data.tokenizer import Tokenizer

_CHUNK_TEXTS = 2048  # this many are tokenised at a time
_MOST_TOKEN_CHARACTERS = 64  # bounds how much of a long text its first tokens can cover
_NO_WORD = -1  # the word number of the token that stands for an empty text


class Mark(IntEnum):
    """The bits that say what a token is part of. The token of an empty text has none."""

    WORD = 1
    WORD_START = 2
    NAME = 4  # of a reference
    NAME_START = 8


class Words:
    """The tokens of many texts, end to end, over the arrays of `word_chunks`."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self.tokens = arrays["tokens"]  # (tokens,)
        self.marks = arrays["marks"]  # (tokens,) of `Mark` bits
        self.offsets = arrays["offsets"]  # (texts + 1,)
        self.cut = arrays["cut"]  # the numbers of the texts that lost their end

    def texts(self, start: int, stop: int) -> list[str]:
        """A run of the texts themselves, or none if they were not kept."""
        if "text_offsets" not in self._arrays:
            return []
        bounds = self._arrays["text_offsets"][start : stop + 1].tolist()
        kept = self._arrays["text"]
        return [kept[left:right].tobytes().decode() for left, right in pairwise(bounds)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Words, (self._arrays,)

    def select(self, texts: Array) -> tuple[Array, Array]:
        """Some texts' tokens, and their lengths."""
        starts = self.offsets[texts]
        lengths = self.offsets[texts + 1] - starts
        return self.tokens[ranges(starts, lengths)], lengths


def word_chunks(
    texts: Iterable[str], tokenizer: Tokenizer, limit: int, names: Names, keep_text: bool = False
) -> Iterator[Arrays]:
    """Make the arrays of `Words`. Every text gets at least one token, and at most `limit`."""
    yield {
        "tokens": np.empty(0, np.int32),
        "marks": np.empty(0, np.uint8),
        "offsets": np.array([0]),
        "cut": np.empty(0, np.int64),
    }
    if keep_text:
        yield {"text": np.empty(0, np.uint8), "text_offsets": np.array([0])}
    most_characters = _MOST_TOKEN_CHARACTERS * limit
    beginnings = (text[: most_characters + 1] for text in texts)  # one more shows if it goes on
    tokens_so_far = texts_so_far = bytes_so_far = 0
    for chunk in chunked(beginnings, _CHUNK_TEXTS):
        clipped = [text[:most_characters] for text in chunk]
        encodings = tokenizer.encode(clipped)
        ids = [encoding.ids[:limit] or [tokenizer.end] for encoding in encodings]
        bounds = offsets([len(tokens) for tokens in ids])

        marks = _word_marks(encodings, bounds, limit)
        for number, text in enumerate(clipped):
            spans = names.spans(text)
            if spans:
                text_marks = marks[bounds[number] : bounds[number + 1]]
                _mark_names(text_marks, np.array(encodings[number].offsets[:limit]), spans)

        is_cut = [
            len(encoding) > limit or len(text) > most_characters
            for encoding, text in zip(encodings, chunk, strict=True)
        ]
        yield {
            "tokens": np.fromiter(chain.from_iterable(ids), np.int32),
            "marks": marks,
            "offsets": tokens_so_far + bounds[1:],
            "cut": texts_so_far + np.flatnonzero(is_cut),
        }
        tokens_so_far += bounds[-1]
        texts_so_far += len(chunk)
        if keep_text:
            encoded = [text.encode() for text in clipped]
            ends = bytes_so_far + offsets([len(text) for text in encoded])[1:]
            yield {"text": np.frombuffer(b"".join(encoded), np.uint8), "text_offsets": ends}
            bytes_so_far = ends[-1]


def _word_marks(encodings: list[Encoding], bounds: Array, limit: int) -> Array:
    """(tokens,): which tokens belong to a word, and which of those start one."""
    word_ids = (encoding.word_ids[:limit] or [_NO_WORD] for encoding in encodings)
    word_of_token = np.fromiter(chain.from_iterable(word_ids), np.int32)
    starts_word = np.diff(word_of_token, prepend=_NO_WORD) != 0
    starts_word[bounds[:-1]] = True  # each text numbers its words afresh

    marks = np.full(len(word_of_token), Mark.WORD.value, np.uint8)
    marks[starts_word] |= Mark.WORD_START.value
    marks[word_of_token == _NO_WORD] = 0
    return marks


def _mark_names(marks: Array, token_spans: Array, name_spans: list[tuple[int, int]]) -> None:
    """Mark, in place, the tokens of one text's names. Both kinds of span count characters."""
    token_starts, token_stops = token_spans[:, 0], token_spans[:, 1]
    word_of_token = np.cumsum((marks & Mark.WORD_START) != 0)
    for start, stop in name_spans:
        overlaps = (token_starts < stop) & (token_stops > start)
        if overlaps.any():
            # Whole words are marked, so that no piece of one is left to give the name away.
            in_name = np.isin(word_of_token, word_of_token[overlaps])
            marks[in_name] |= Mark.NAME.value
            marks[in_name.argmax()] |= Mark.NAME_START.value
