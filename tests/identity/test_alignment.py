from itertools import combinations, pairwise
from random import Random

import pytest
from talk import calls

from maskestra.dialogue import Dialogue
from maskestra.identity.alignment import _longest_rising, align
from maskestra.identity.fingerprints import Fingerprint


@pytest.mark.parametrize("seed", range(20))
def test_the_longest_rising_chain_is_that_of_brute_force(seed):
    values = Random(seed).sample(range(30), 9)
    rising = (
        chain
        for size in range(len(values), 0, -1)
        for chain in combinations(values, size)
        if list(chain) == sorted(chain)
    )
    found = _longest_rising(list(enumerate(values)))
    assert len(found) == len(next(rising))
    assert all(a < c and b < d for (a, b), (c, d) in pairwise(found))


@pytest.mark.parametrize("seed", range(20))
def test_the_same_words_cut_anywhere_pair_the_pieces_that_overlap(seed):
    rng = Random(seed)
    said = " ".join(u["text"] for u in calls(1, seed)[0]["utterances"])
    words = ["".join(filter(str.isalpha, word)) for word in said.split()]

    def cut():
        places = [0, *sorted(rng.sample(range(1, len(words)), 9)), len(words)]
        pieces = [range(start, stop) for start, stop in pairwise(places)]
        utterances = [{"text": " ".join(words[n] for n in piece)} for piece in pieces]
        return pieces, Fingerprint.of(Dialogue.parse({"utterances": utterances}, "test"))

    (ours, first), (theirs, second) = cut(), cut()
    overlapping = [
        (a, b) for a, x in enumerate(ours) for b, y in enumerate(theirs) if set(x) & set(y)
    ]
    assert align(first, second).pairs == overlapping


def test_a_long_dialogue_of_a_few_words_is_aligned_in_full():
    said = [{"text": text} for text in Random(0).choices(["yes", "no"], k=20_000)]
    whole, part = (
        Dialogue.parse({"utterances": x}, "test") for x in (said, said[:9000] + said[9001:])
    )
    alignment = align(Fingerprint.of(whole), Fingerprint.of(part))
    assert (len(alignment.pairs), alignment.differing) == (19_999, 0)
