"""Which sentences of two versions correspond, and how far the versions differ.

Sentences that are plainly the same become anchors. What lies between two anchors is judged by its
length and sketch: the same letters cut another way, a corrected typo, or something else.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate, pairwise, takewhile
from operator import eq, xor
from typing import Any

from maskestra.identity.fingerprints import Fingerprint

Pair = tuple[int, int]  # a sentence of the first version, and one of the second
Keys = tuple[Sequence[Hashable], Sequence[Hashable]]  # for the sentences of each version

SAME_NUMBERING = 0.7  # the share of the shared text that must have the same turn number
TYPO_LETTERS, TYPO_SHARE = 3, 0.1  # by how much a correction may change a stretch's length
TYPO_BITS = 12  # by how much it may change its sketch: three typos, or one word


@dataclass
class Alignment:
    """The sentences of two versions, side by side."""

    same_numbering: bool  # whether a turn number means the same in both
    pairs: list[Pair] = field(default_factory=list)  # all that overlap, in order
    # The stretches that agree: the first version's sentence at which each starts, and its letters.
    agreeing: list[tuple[int, int]] = field(default_factory=list)
    typos: int = 0  # stretches that differ but have about the same length
    differing: int = 0  # letters that each version has and the other contradicts

    @property
    def strength(self) -> int:
        """The letters that agree."""
        return sum(letters for _, letters in self.agreeing)

    @property
    def skips(self) -> int:
        """How often sentences of either version are passed over, from one pair to the next."""
        steps = pairwise(self.pairs)
        return sum(max(after[0] - before[0], after[1] - before[1]) > 1 for before, after in steps)


def align(first: Fingerprint, second: Fingerprint) -> Alignment:
    """Lay two fingerprints side by side. They need not be of one dialogue."""
    alignment = Alignment(_same_numbering(first, second))
    if first.texts == second.texts:
        alignment.pairs = [(sentence, sentence) for sentence in range(len(first))]
        alignment.agreeing = list(enumerate(first.letters))
        return alignment
    if first.content == second.content:
        alignment.pairs = _by_letters(first, range(len(first)), second, range(len(second)))
        alignment.agreeing = list(enumerate(first.letters))
        return alignment

    unmatched: tuple[list[int], list[int]] = [], []
    anchors = _anchors(first, second, alignment.same_numbering)
    for ours, theirs in _stretches(first, second, anchors):
        if not _compare(first, ours, second, theirs, alignment):
            unmatched[0].extend(ours)
            unmatched[1].extend(theirs)
    # If all of one version is in the other, they do not differ: one is a part.
    alignment.differing = min(
        _contradicted(first, unmatched[0], second, alignment.same_numbering),
        _contradicted(second, unmatched[1], first, alignment.same_numbering),
    )
    return alignment


def _same_numbering(first: Fingerprint, second: Fingerprint) -> bool:
    smaller, larger = sorted((first, second), key=len)
    texts = set(larger.texts)
    placed = set(zip(larger.turns, larger.texts, strict=True))
    shared = agreeing = 0
    for turn, text, letters in zip(smaller.turns, smaller.texts, smaller.letters, strict=True):
        shared += (letters + 1) * (text in texts)
        agreeing += (letters + 1) * ((turn, text) in placed)
    return agreeing > 0 and agreeing >= SAME_NUMBERING * shared


def _anchors(first: Fingerprint, second: Fingerprint, same_numbering: bool) -> list[Pair]:
    """Pairs of sentences that start at the same place, found by the surest sign first."""
    signs: list[Keys] = [(first.openings, second.openings), (first.texts, second.texts)]
    if same_numbering:
        ours, theirs = (list(zip(x.turns, x.texts, strict=True)) for x in (first, second))
        signs.insert(0, (ours, theirs))

    anchors = [] if first.is_filtered or second.is_filtered else _common_ends(first, second)
    for keys in signs:
        gaps = _between(anchors, len(first), len(second))
        anchors = sorted(anchors + [pair for gap in gaps for pair in _unique_pairs(keys, *gap)])
    if same_numbering and first.is_filtered and second.is_filtered:
        return anchors  # an "okay" with another number is another "okay"
    gaps = _between(anchors, len(first), len(second))
    repeated = [pair for gap in gaps for pair in _repeated_pairs((first.texts, second.texts), *gap)]
    return sorted(anchors + repeated)


def _common_ends(first: Fingerprint, second: Fingerprint) -> list[Pair]:
    """The sentences that both versions open with, and those that both close with."""
    opening = _agreeing_start(first.texts, second.texts)
    closing = _agreeing_start(first.texts[opening:][::-1], second.texts[opening:][::-1])
    from_the_end = [(len(first) - n, len(second) - n) for n in range(closing, 0, -1)]
    return [(sentence, sentence) for sentence in range(opening)] + from_the_end


def _agreeing_start(ours: list[int], theirs: list[int]) -> int:
    return sum(takewhile(bool, map(eq, ours, theirs)))


def _between(anchors: list[Pair], ours: int, theirs: int) -> list[tuple[range, range]]:
    """The sentences of each version between neighbouring anchors, where both have some."""
    gaps = (
        (range(before[0] + 1, after[0]), range(before[1] + 1, after[1]))
        for before, after in pairwise([(-1, -1), *anchors, (ours, theirs)])
    )
    return [gap for gap in gaps if all(gap)]


def _unique_pairs(keys: Keys, ours: range, theirs: range) -> list[Pair]:
    """Sentences whose key occurs once on each side, as many as can be paired in order."""
    counts = Counter(keys[0][sentence] for sentence in ours)
    places = _places(keys[1], theirs)
    unique = [s for s in ours if counts[keys[0][s]] == 1 and len(places[keys[0][s]]) == 1]
    return _longest_rising([(sentence, places[keys[0][sentence]][0]) for sentence in unique])


def _repeated_pairs(keys: Keys, ours: range, theirs: range) -> list[Pair]:
    """Sentences that recur, such as "okay"."""
    if len(ours) == len(theirs):
        return [(a, b) for a, b in zip(ours, theirs, strict=True) if keys[0][a] == keys[1][b]]
    if len(ours) > len(theirs):
        return [(a, b) for b, a in _repeated_pairs((keys[1], keys[0]), theirs, ours)]

    places = _places(keys[1], theirs)
    pairs, last = [], -1
    for sentence in ours:
        options = places[keys[0][sentence]]
        following = bisect_right(options, last)
        if following < len(options):
            last = options[following]
            pairs.append((sentence, last))
    return pairs


def _places(keys: Sequence[Any], sentences: range) -> dict[Any, list[int]]:
    places = defaultdict(list)
    for sentence in sentences:
        places[keys[sentence]].append(sentence)
    return places


def _longest_rising(pairs: list[Pair]) -> list[Pair]:
    """The most pairs whose second members rise, by patience sorting."""
    tops: list[int] = []  # for each length of chain, the lowest second member that ends one
    ends: list[int] = []  # the pair that has it
    previous: list[int] = []
    for index, (_, value) in enumerate(pairs):
        length = bisect_left(tops, value)
        previous.append(ends[length - 1] if length else -1)
        tops[length : length + 1] = [value]
        ends[length : length + 1] = [index]
    chain, index = [], ends[-1] if ends else -1
    while index >= 0:
        chain.append(pairs[index])
        index = previous[index]
    return chain[::-1]


def _stretches(
    first: Fingerprint, second: Fingerprint, anchors: list[Pair]
) -> Iterator[tuple[range, range]]:
    """Both versions, cut at the anchors. An anchor whose two texts are the same stands alone."""
    cuts = {(0, 0), *anchors, (len(first), len(second))}
    cuts |= {(a + 1, b + 1) for a, b in anchors if first.texts[a] == second.texts[b]}
    for before, after in pairwise(sorted(cuts)):
        yield range(before[0], after[0]), range(before[1], after[1])


def _compare(
    first: Fingerprint, ours: range, second: Fingerprint, theirs: range, alignment: Alignment
) -> bool:
    """Add one stretch to the alignment, and say whether its two sides can be the same words."""
    if not ours or not theirs:
        return False
    lengths = sum(first.letters[s] for s in ours), sum(second.letters[s] for s in theirs)
    if len(ours) == len(theirs) == 1 and first.texts[ours[0]] == second.texts[theirs[0]]:
        alignment.pairs.append((ours[0], theirs[0]))
        alignment.agreeing.append((ours[0], lengths[0]))
        return True

    if alignment.same_numbering and (first.is_filtered or second.is_filtered):
        return _compare_turns(first, ours, second, theirs, alignment)

    similar = abs(lengths[0] - lengths[1]) <= TYPO_LETTERS + TYPO_SHARE * max(lengths)
    if first.id != second.id:  # under one id, a line may be reworded freely
        changed = _sketch(first, ours) ^ _sketch(second, theirs)
        similar &= changed.bit_count() <= TYPO_BITS
    if len(ours) == len(theirs):
        alignment.pairs += zip(ours, theirs, strict=True)
        alignment.typos += len(ours) * similar
    elif similar:
        alignment.pairs += _by_letters(first, ours, second, theirs)
        if lengths[0] == lengths[1]:
            alignment.agreeing.append((ours[0], lengths[0]))
        else:
            alignment.typos += 1
    elif first.openings[ours[0]] == second.openings[theirs[0]]:
        alignment.pairs.append((ours[0], theirs[0]))
    return similar


def _sketch(version: Fingerprint, stretch: range) -> int:
    return reduce(xor, version.sketches[stretch.start : stretch.stop])


def _compare_turns(
    first: Fingerprint, ours: range, second: Fingerprint, theirs: range, alignment: Alignment
) -> bool:
    """A stretch of a filtered version, where only sentences of one turn can correspond."""
    here, there = _places(first.turns, ours), _places(second.turns, theirs)
    similar = True
    for turn in sorted(here.keys() & there.keys()):
        own = range(here[turn][0], here[turn][-1] + 1)
        other = range(there[turn][0], there[turn][-1] + 1)
        within = Alignment(same_numbering=False)
        similar &= _compare(first, own, second, other, within)
        alignment.pairs += within.pairs
        alignment.agreeing += within.agreeing
        alignment.typos += within.typos
    return similar


def _by_letters(first: Fingerprint, ours: range, second: Fingerprint, theirs: range) -> list[Pair]:
    """The sentences that overlap when two stretches of about one length are laid side by side."""
    our_ends = list(accumulate(first.letters[s] for s in ours))
    their_ends = list(accumulate(second.letters[s] for s in theirs))
    pairs, a, b = [], 0, 0
    while a < len(ours) and b < len(theirs):
        pairs.append((ours[a], theirs[b]))
        ours_ends = our_ends[a] <= their_ends[b] and a + 1 < len(ours)
        theirs_ends = their_ends[b] <= our_ends[a] and b + 1 < len(theirs)
        if not ours_ends and not theirs_ends:  # one side has run out, and takes the other's rest
            ours_ends, theirs_ends = b + 1 == len(theirs), a + 1 == len(ours)
        a, b = a + ours_ends, b + theirs_ends
    return pairs


def _contradicted(
    own: Fingerprint, unmatched: list[int], other: Fingerprint, same_numbering: bool
) -> int:
    """The letters of the unmatched sentences, except in turns that the other version lacks."""
    turns = set(other.turns)
    return sum(own.letters[s] for s in unmatched if not same_numbering or own.turns[s] in turns)
