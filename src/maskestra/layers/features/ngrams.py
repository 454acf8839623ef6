"""Hashed n-grams of words and characters, weighted by TF-IDF.

They need no vocabulary, and they work in every script. Where words are not spaced, each character
counts as a word.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain
from zlib import crc32

import numpy as np
import regex
import torch
from scipy import sparse
from torch import Tensor, nn

from maskestra.data.ragged import Array, offsets
from maskestra.layers.features.blocks import Block, scaled
from maskestra.scripts import UNSPACED

BUCKET_BITS = 16
BUCKETS = 2**BUCKET_BITS
_WORD = regex.compile(rf"[\w--[{UNSPACED}]]+|\S", regex.VERSION1)
_EDGE = "\n"  # stands before the first word and after the last. No word is white space.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which mixes bits well


class NGrams:
    """The n-gram counts of some texts. Each is a sparse matrix, (texts, BUCKETS)."""

    def __init__(self, texts: Sequence[str]) -> None:
        words = [[_EDGE, *_WORD.findall(_folded(text)), _EDGE] for text in texts]
        lengths = np.array([len(own) for own in words])
        ids = np.array([crc32(word.encode()) for word in chain.from_iterable(words)], np.uint64)
        owner = np.repeat(np.arange(len(texts)), lengths)
        self.lengths = lengths - 2  # in words

        is_word = np.array([word[0].isalnum() for word in chain.from_iterable(words)])
        self.vocabulary = _counts([(owner[is_word], _hashes(ids, 1)[is_word])], len(texts))
        self.words = _counts((_ngrams(ids, owner, size) for size in (1, 2)), len(texts))
        self.edges = _edges(ids, offsets(lengths))
        self.characters = _characters([" ".join(own) for own in words])


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _hashes(ids: Array, size: int) -> Array:
    """The hash of each run of `size` ids."""
    count = max(len(ids) - size + 1, 0)
    hashes = np.full(count, size, np.uint64)
    for place in range(size):
        hashes = (hashes * _MULTIPLIER + ids[place : place + count]) * _MULTIPLIER
    return hashes


def _ngrams(ids: Array, owner: Array, size: int) -> tuple[Array, Array]:
    """The text and the hash of each n-gram that lies within one text."""
    hashes = _hashes(ids, size)
    within = owner[: len(hashes)] == owner[size - 1 :]
    return owner[: len(hashes)][within], hashes[within]


def _counts(found: Iterable[tuple[Array, Array]], texts: int) -> Block:
    owners, hashes = map(np.concatenate, zip(*found, strict=True))
    buckets = (hashes >> np.uint64(64 - BUCKET_BITS)).astype(np.int64)
    ones = np.ones(len(buckets), np.float32)
    return sparse.csr_array((ones, (owners, buckets)), shape=(texts, BUCKETS))


def _edges(ids: Array, bounds: Array) -> Block:
    """The first and the last word, and the first and the last two. They often decide an act."""
    texts = np.arange(len(bounds) - 1)
    found = []
    for size in (2, 3):  # with the edge
        hashes = _hashes(ids, size)
        fits = np.diff(bounds) >= size
        for starts in (bounds[:-1], bounds[1:] - size):
            found.append((texts[fits], hashes[starts[fits]]))
    return _counts(found, len(texts))


def _characters(texts: Sequence[str]) -> Block:
    ids = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owner = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    return _counts((_ngrams(ids, owner, size) for size in (2, 3, 4)), len(texts))


def unit_rows(block: Block) -> Block:
    """Each row at length one. An empty row stays empty."""
    lengths = np.sqrt(block.power(2).sum(1))
    return scaled(block, 1 / np.maximum(lengths, 1e-12))


class Rarity(nn.Module):
    """The inverse document frequency of each bucket, which is saved with the model."""

    idf: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("idf", torch.ones(BUCKETS))

    def measure(self, counts: Block) -> None:
        """Take the frequencies from the counts of some training texts."""
        texts_with = np.bincount(counts.indices, minlength=BUCKETS)
        idf = np.log((1 + counts.shape[0]) / (1 + texts_with)) + 1
        self.idf.copy_(torch.from_numpy(idf))

    def forward(self, counts: Block) -> Block:
        """TF-IDF with logarithmic counts."""
        weighted = counts.copy()
        weighted.data = (1 + np.log(counts.data)) * self.idf.cpu().numpy()[counts.indices]
        return weighted
