"""Which dialogues of some files belong together, and which of those are one and the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from maskestra.dialogue import Dialogue
from maskestra.identity.alignment import Alignment, align
from maskestra.identity.fingerprints import Array, Fingerprint, Fingerprints, sentences_in
from maskestra.identity.merging import Merger
from maskestra.identity.search import Index, identities

# Beyond this many sentences, only labelled dialogues are searched for typos and filters. The
# others are found when their letters are identical, which takes no memory to speak of.
MOST_SEARCHED = 2_000_000
SAME_IDS = 0.5  # the share of two files' common ids that must agree, for an id to be evidence
TYPO_LIKENESS = 0.75  # of a sentence and its correction, within one file
MOST_COMPARED = 2000  # letters, since comparing takes quadratic time


def families(prints: Fingerprints, files: Array, labelled: Array, stock: Array) -> Array:
    """(dialogues,): for each dialogue, the number of the first that shares most of its text.

    A family falls on one side of a split. Its members are versions of one dialogue, or else
    excerpts of one conversation that overlap.

    Args:
        prints: The dialogues, in the order in which they were given.
        files: The number of each one's file.
        labelled: Which of them hold labels.
        stock: The contents that say nothing of a dialogue's identity.
    """
    count = len(prints)
    keys = identities(prints, stock)
    roots = _first_of_each(keys)
    # Identical short ones are each looked up, since they may be rows of different dialogues.
    searched = (roots == np.arange(count)) | prints.short
    if prints.offsets[-1] > MOST_SEARCHED:
        searched &= np.bincount(roots, labelled, count)[roots] > 0
    wholes = _parts_and_wholes(prints, files, keys, searched)

    # A copy that has found no longer version of its own follows the first copy that has.
    joined = {keys[part]: part for part in sorted(wholes, reverse=True)}
    for copy in np.flatnonzero(np.isin(keys, np.array(list(joined), np.uint64))).tolist():
        roots[copy] = wholes.get(copy, joined[keys[copy]])
    edges = coo_array((np.ones(count, bool), (np.arange(count), roots)), shape=(count, count))
    return _first_of_each(connected_components(edges, directed=False)[1])


def _first_of_each(keys: Array) -> Array:
    """For each key, the place where it first occurs."""
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first[which]


def _parts_and_wholes(
    prints: Fingerprints, files: Array, keys: Array, searched: Array
) -> dict[int, int]:
    """For each dialogue that is a version of a longer one, the one that it agrees with most.

    Each joins just one, so that a few rows cannot chain two different dialogues together.
    """
    numbers = np.flatnonzero(searched).tolist()
    chosen = prints.select(searched)
    found = []
    for match in Index(chosen).matches(chosen):
        ends = numbers[match.query], numbers[match.known]
        part, whole = sorted(ends, key=lambda dialogue: (prints.letters[dialogue], -dialogue))
        found.append((part, whole, match))

    numbering = _Numbering(prints.ids, files, keys, [(part, whole) for part, whole, _ in found])
    wholes: dict[int, int] = {}
    ranks: dict[int, tuple[int, float, bool]] = {}
    for part, whole, match in found:
        trust = numbering.agreement(files[part], files[whole]) if match.by_id else 1.0
        rank = match.alignment.strength, trust, prints.ids[part] == prints.ids[whole]
        if trust >= SAME_IDS and rank > ranks.get(part, (-1, 0, False)):
            wholes[part], ranks[part] = whole, rank
    return wholes


class _Numbering:
    """Whether an id means the same in two files. Many files number their dialogues from one."""

    def __init__(self, ids: Array, files: Array, keys: Array, pairs: list[tuple[int, int]]) -> None:
        self.ids, self.files, self.keys = ids, files, keys
        self.related: dict[int, set[int]] = defaultdict(set)
        for one, other in pairs:
            self.related[keys[one]].add(keys[other])
            self.related[keys[other]].add(keys[one])
        self.agreement = cache(self._agreement)

    def _agreement(self, first: int, second: int) -> float:
        """Of the ids that both files have, the share that are of versions of one dialogue."""
        ours, theirs = (self._keys_by_id(file) for file in (first, second))
        shared = ours.keys() & theirs.keys()
        return sum(self._any_related(ours[id], theirs[id]) for id in shared) / max(len(shared), 1)

    def _any_related(self, ours: set[int], theirs: set[int]) -> bool:
        return any(key in theirs or not self.related[key].isdisjoint(theirs) for key in ours)

    def _keys_by_id(self, file: int) -> dict[int, set[int]]:
        start, stop = np.searchsorted(self.files, [file, file + 1])
        found: dict[int, set[int]] = defaultdict(set)
        for id, key in zip(self.ids[start:stop], self.keys[start:stop], strict=True):
            found[id].add(key)
        return found


@dataclass(frozen=True)
class Version:
    """A member of a family, or what several members have been merged into."""

    dialogue: Dialogue
    files: frozenset[int]  # the numbers of the files that it came from
    members: tuple[int, ...]  # the numbers of the dialogues that it came from

    @cached_property
    def fingerprint(self) -> Fingerprint:
        """It is kept, since each member of a family is compared with all the earlier ones."""
        return Fingerprint.of(self.dialogue)


def merge_family(family: Sequence[Version], merger: Merger) -> list[Version]:
    """Merge the members that are one dialogue, in the order given."""
    distinct: list[Version] = []
    for later in family:
        ranks = [_rank(earlier, later) for earlier in distinct]
        possible = [number for number, rank in enumerate(ranks) if rank is not None]
        if not possible:
            distinct.append(later)
            continue
        best = max(possible, key=lambda number: ranks[number] or ())
        earlier = distinct[best]
        distinct[best] = Version(
            merger.merge(earlier.dialogue, later.dialogue),
            earlier.files | later.files,
            earlier.members + later.members,
        )
    return distinct


def _rank(earlier: Version, later: Version) -> tuple[int, bool] | None:
    """How well two members fit, or None if they are two dialogues.

    One file seldom has a dialogue twice, so there the two must differ by no more than a typo.
    """
    prints = earlier.fingerprint, later.fingerprint
    alignment = align(*prints)
    filtered = prints[0].is_filtered or prints[1].is_filtered
    same_id = later.dialogue.id is not None and prints[0].id == prints[1].id
    if earlier.files & later.files:
        short = prints[0].is_short or prints[1].is_short
        is_part = prints[0].content != prints[1].content and (filtered or same_id)
        if short and not is_part:
            return None
        if alignment.differing or not alignment.pairs:
            return None
        if not _only_typos(earlier.dialogue, later.dialogue, prints, alignment):
            return None
    elif not alignment.pairs and not filtered:
        return None
    return alignment.strength - alignment.differing, same_id


def _only_typos(
    earlier: Dialogue,
    later: Dialogue,
    prints: tuple[Fingerprint, Fingerprint],
    alignment: Alignment,
) -> bool:
    """Whether the sentences that correspond, but are not the same, are nearly so."""
    if not alignment.typos:
        return True
    changed = [(a, b) for a, b in alignment.pairs if prints[0].texts[a] != prints[1].texts[b]]
    sides = []
    for side, version in enumerate((earlier, later)):
        sentences = [one for u in version.utterances for one in sentences_in(u.text) or [""]]
        sides.append("".join(sentences[n] for n in dict.fromkeys(pair[side] for pair in changed)))
    return (
        SequenceMatcher(None, sides[0][:MOST_COMPARED], sides[1][:MOST_COMPARED], False).ratio()
        >= TYPO_LIKENESS
    )
