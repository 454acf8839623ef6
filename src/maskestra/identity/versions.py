"""Which dialogues of some files belong together, and which of those are one and the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from maskestra.dialogue import Dialogue
from maskestra.identity.alignment import Alignment, align
from maskestra.identity.fingerprints import Array, Fingerprint, Fingerprints
from maskestra.identity.merging import Merger
from maskestra.identity.search import SHORT, Index, identities

# Beyond this many sentences, only labelled dialogues are searched for typos and filters. The
# others are found when their letters are identical, which takes no memory to speak of.
MOST_SEARCHED = 2_000_000
TYPO_LIKENESS = 0.85  # of an utterance and its correction, within one file


def families(prints: Fingerprints, labelled: Array, stock: Array) -> Array:
    """(dialogues,): for each dialogue, the number of the first that shares most of its text.

    A family falls on one side of a split. Its members are versions of one dialogue, or else
    excerpts of one conversation that overlap.

    Args:
        prints: The dialogues, in the order in which they were given.
        labelled: Which of them hold labels.
        stock: The contents that say nothing of a dialogue's identity.
    """
    roots = _first_of_each(identities(prints, stock))
    searched = (roots == np.arange(len(prints))) & ~np.isin(prints.contents, stock)
    if prints.offsets[-1] > MOST_SEARCHED:
        searched &= np.bincount(roots, labelled, len(prints)) > 0
    for part, whole in _parts_and_wholes(prints, searched).items():
        roots[part] = whole
    while (roots[roots] != roots).any():
        roots = roots[roots]
    return _first_of_each(roots)


def _first_of_each(keys: Array) -> Array:
    """For each key, the place where it first occurs."""
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first[which]


def _parts_and_wholes(prints: Fingerprints, searched: Array) -> dict[int, int]:
    """For each dialogue that is a version of a longer one, the one that it agrees with most.

    Each joins just one, so that a few rows cannot chain two different dialogues together.
    """
    numbers = np.flatnonzero(searched).tolist()
    chosen = prints.select(searched)
    wholes: dict[int, int] = {}
    strengths: dict[int, int] = {}
    for match in Index(chosen).matches(chosen):
        ends = numbers[match.query], numbers[match.known]
        part, whole = sorted(ends, key=lambda dialogue: (prints.letters[dialogue], -dialogue))
        if match.alignment.strength > strengths.get(part, -1):
            wholes[part], strengths[part] = whole, match.alignment.strength
    return wholes


@dataclass(frozen=True)
class Version:
    """A member of a family, or what several members have been merged into."""

    dialogue: Dialogue
    files: frozenset[int]  # the numbers of the files that it came from
    members: tuple[int, ...]  # the numbers of the dialogues that it came from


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
    prints = Fingerprint.of(earlier.dialogue), Fingerprint.of(later.dialogue)
    alignment = align(*prints)
    filtered = prints[0].is_filtered or prints[1].is_filtered
    if earlier.files & later.files:
        short = min(sum(one.letters) for one in prints) < SHORT
        if (short and not filtered) or alignment.differing or not alignment.pairs:
            return None
        if not _only_typos(earlier.dialogue, later.dialogue, prints, alignment):
            return None
    elif not alignment.pairs and not filtered:
        return None
    return alignment.strength - alignment.differing, earlier.dialogue.id == later.dialogue.id


def _only_typos(
    earlier: Dialogue,
    later: Dialogue,
    prints: tuple[Fingerprint, Fingerprint],
    alignment: Alignment,
) -> bool:
    if not alignment.typos:
        return True
    for ours, theirs in alignment.pairs:
        if prints[0].texts[ours] != prints[1].texts[theirs]:
            before = earlier.utterances[prints[0].utterances[ours]].text
            after = later.utterances[prints[1].utterances[theirs]].text
            if SequenceMatcher(None, before, after).ratio() < TYPO_LIKENESS:
                return False
    return True
