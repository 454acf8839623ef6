"""Find the known dialogues of which another is a version.

Identical letters settle it. Otherwise the evidence is shared text that is rare: a greeting that
every call opens with says nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from maskestra.identity.alignment import Alignment, align
from maskestra.identity.fingerprints import (
    LEAST_EVIDENCE,
    OPENING,
    Array,
    Fingerprint,
    Fingerprints,
    scrambled,
)

MOST_VERSIONS = 6  # text that more dialogues than this have is a script, and no evidence
EVIDENCE_AT_ITS_TURN = 12  # rare letters that suffice in a filtered version with its turn numbers
EVIDENCE_PER_DIFFERENCE = 6  # rare letters in common, for each letter that differs
EVIDENCE_PER_SKIP = 12  # rare letters in common, for each run of sentences that one version lacks
AGREEING_PER_TYPO = 3  # sentences
LEAST_SHARE = 0.2  # of the shorter one's letters that must be shared, for it to be looked at
MOST_CANDIDATES = 8  # for one dialogue
CHUNK = 200_000  # sentences that are looked up at once


@dataclass(frozen=True)
class Match:
    """A dialogue that was looked up is a version of a known one."""

    query: int
    known: int
    alignment: Alignment  # the query is its first version
    by_id: bool = False  # whether it rests on their ids, for lack of rare text in common


def stock_contents(prints: Fingerprints, files: Array) -> Array:
    """The contents of short dialogues that one file has many times, such as "Wrong number."."""
    short = prints.short
    pairs = np.stack([prints.contents[short], files[short].astype(np.uint64)], axis=1)
    distinct, counts = np.unique(pairs, axis=0, return_counts=True)
    return np.unique(distinct[counts > MOST_VERSIONS, 0])


def identities(prints: Fingerprints, stock: Array) -> Array:
    """(dialogues,): each one's content. For a stock content, the id must be the same too."""
    with_id = prints.contents ^ scrambled(prints.ids)
    return np.where(np.isin(prints.contents, stock), with_id, prints.contents)


class Index:
    """Known dialogues, by the digests of their sentences."""

    def __init__(self, known: Fingerprints) -> None:
        self.known = known
        owners = known.spread(np.arange(len(known), dtype=np.uint64))
        # Each entry is a key in its high half and a dialogue that has it in its low half.
        self._tables = [np.unique(keys << np.uint64(32) | owners) for keys in _keys_of(known)]

    def matches(self, queries: Fingerprints) -> Iterator[Match]:
        """Each query and known dialogue that are versions of one, but not identical."""
        chunks = queries.offsets[:-1] // CHUNK
        for chunk in np.unique(chunks):
            numbers = np.flatnonzero(chunks == chunk)
            for match in self._matches(queries.select(chunks == chunk)):
                yield replace(match, query=int(numbers[match.query]))

    def _matches(self, queries: Fingerprints) -> Iterator[Match]:
        by_text, by_opening, by_place = (
            _lookup(table, keys)
            for table, keys in zip(self._tables, _keys_of(queries), strict=True)
        )
        rare = np.zeros(queries.offsets[-1], bool)
        rare[by_text[0]] = rare[by_opening[0]] = True

        letters = queries.arrays["letters"]
        shared = self._totals(queries, by_text, letters)
        opening_letters = np.maximum(letters, OPENING)
        for pair, total in self._totals(queries, by_opening, opening_letters).items():
            shared[pair] = max(shared.get(pair, 0), total)
        placed = self._totals(queries, by_place, np.ones_like(letters))

        candidates: dict[int, list[int]] = {}
        for query, known in sorted(shared | placed, key=lambda pair: -shared.get(pair, 0)):
            shortest = min(queries.letters[query], self.known.letters[known])
            filtered = queries.filtered[query] or self.known.filtered[known]
            wanted = (
                EVIDENCE_AT_ITS_TURN if filtered else max(LEAST_EVIDENCE, LEAST_SHARE * shortest)
            )
            if (query, known) in placed or shared[query, known] >= wanted:
                candidates.setdefault(query, []).append(known)

        for query, options in candidates.items():
            ours = queries[query]
            for known in options[:MOST_CANDIDATES]:
                theirs = self.known[known]
                alignment = align(ours, theirs)
                least = _least_evidence(ours, theirs, alignment)
                if _shares_rare_text(ours, alignment, rare[queries.rows_of(query)], least):
                    yield Match(query, known, alignment)
                elif ours.id == theirs.id and _agrees_turn_by_turn(alignment):
                    yield Match(query, known, alignment, by_id=True)

    def _totals(
        self, queries: Fingerprints, found: tuple[Array, Array], weights: Array
    ) -> dict[tuple[int, int], int]:
        """For each query and known dialogue, the summed weights of the sentences found there."""
        sentences, known = found
        query = np.searchsorted(queries.offsets, sentences, side="right") - 1
        distinct = queries.contents[query] != self.known.contents[known]
        pairs, which = np.unique((query << 32 | known)[distinct], return_inverse=True)
        totals = np.bincount(which, weights[sentences[distinct]], len(pairs))
        ends = zip((pairs >> 32).tolist(), (pairs & 0xFFFFFFFF).tolist(), strict=True)
        return dict(zip(ends, totals.astype(int).tolist(), strict=True))


def _keys_of(prints: Fingerprints) -> list[Array]:
    """For each sentence: its text, its opening, and its text at that turn of that id."""
    texts, openings = (prints.arrays[name].astype(np.uint64) for name in ("texts", "openings"))
    turns = prints.arrays["turns"].view(np.uint32)
    place = scrambled(prints.spread(scrambled(prints.ids)) ^ turns)
    return [texts, openings, scrambled(place ^ texts) >> np.uint64(32)]


def _lookup(table: Array, keys: Array) -> tuple[Array, Array]:
    """Each sentence whose key is rare, beside each dialogue that has that key."""
    lowest = keys << np.uint64(32)
    starts = np.searchsorted(table, lowest)
    counts = np.searchsorted(table, lowest | np.uint64(0xFFFFFFFF), side="right") - starts
    counts[counts > MOST_VERSIONS] = 0
    sentences = np.repeat(np.arange(len(keys)), counts)
    within = np.arange(len(sentences)) - np.repeat(np.cumsum(counts) - counts, counts)
    owners = table[starts[sentences] + within] & np.uint64(0xFFFFFFFF)
    return sentences, owners.astype(np.int64)


def _least_evidence(ours: Fingerprint, theirs: Fingerprint, alignment: Alignment) -> int:
    """The rare letters that two versions must share.

    A long scripted dialogue holds many a short one by chance, if its lines may be skipped freely.
    """
    if alignment.same_numbering and (ours.is_filtered or theirs.is_filtered):
        return EVIDENCE_AT_ITS_TURN
    if ours.id == theirs.id:
        return LEAST_EVIDENCE
    return LEAST_EVIDENCE + EVIDENCE_PER_SKIP * alignment.skips


def _shares_rare_text(ours: Fingerprint, alignment: Alignment, rare: Array, least: int) -> bool:
    """Whether the rare text that agrees outweighs what differs. A repeated sentence counts once.

    `ours` is the alignment's first version, and `rare` says which of its sentences are rare.
    """
    if alignment.typos > max(1, len(alignment.agreeing) // AGREEING_PER_TYPO):
        return False
    distinct = {ours.texts[n]: letters for n, letters in alignment.agreeing if rare[n]}
    return sum(distinct.values()) >= max(least, EVIDENCE_PER_DIFFERENCE * alignment.differing)


def _agrees_turn_by_turn(alignment: Alignment) -> bool:
    """Whether all the turns that both have are the same, but for one typo among several."""
    if not alignment.agreeing or not alignment.same_numbering or alignment.differing:
        return False
    return alignment.typos <= min(1, len(alignment.agreeing) // AGREEING_PER_TYPO)
