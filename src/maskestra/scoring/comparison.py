"""A paired test between two models' results on the same dialogues."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.files import digest
from maskestra.scoring import Tally
from maskestra.scoring.results import METRICS, Tallies, tallies_of

DRAWS = 2048  # with up to 11 dialogues that differ, every way of swapping them is tried


@dataclass(frozen=True)
class Comparison:
    first: float
    second: float
    p: float  # the chance of so large a difference if each dialogue's results could be swapped


def compare(first: Iterable[Dialogue], second: Iterable[Dialogue]) -> dict[str, Comparison]:
    """By metric. Dialogues are paired by their words, in whatever order they come."""
    waiting: dict[str, list[tuple[str, Tallies]]] = defaultdict(list)
    for dialogue in first:
        waiting[words_of(dialogue)].append((dialogue.origin, tallies_of(dialogue)))
    pairs: dict[tuple[str, str], list[tuple[Tally, Tally]]] = defaultdict(list)
    for dialogue in second:
        if not (found := waiting[words_of(dialogue)]):
            raise InputError(f"{dialogue.origin}: the other results lack this dialogue.")
        (origin, ours), theirs = found.pop(0), tallies_of(dialogue)
        if {key: _gold(x) for key, x in ours.items() if key in theirs} != {
            key: _gold(x) for key, x in theirs.items() if key in ours
        }:
            raise InputError(f"{dialogue.origin}: its gold values are not those of {origin}.")
        for key in ours.keys() & theirs.keys():
            pairs[key].append((ours[key], theirs[key]))
    if lacking := next((found[0][0] for found in waiting.values() if found), None):
        raise InputError(f"{lacking}: the other results lack this dialogue.")
    if not pairs:
        raise InputError("The two results have no prediction with a gold value in common.")
    return {
        f"{name}/{metric}": result
        for (kind, name), tallies in sorted(pairs.items())
        for metric, result in paired(tallies, METRICS[kind]).items()
    }


def paired(tallies: Sequence[tuple[Tally, Tally]], metrics: Any) -> dict[str, Comparison]:
    """A two-sided permutation test, which swaps the two results of whole dialogues."""
    keys = {key: n for n, key in enumerate({k: 0 for pair in tallies for t in pair for k in t})}

    def matrix(side: int) -> Any:
        cells = [(n, keys[k], x) for n, pair in enumerate(tallies) for k, x in pair[side].items()]
        rows, columns, values = zip(*cells, strict=True)
        return csr_array((np.array(values, float), (rows, columns)), (len(tallies), len(keys)))

    def figures(sums: Any) -> dict[str, float]:
        return metrics(
            Counter({key: x for key, x in zip(keys, sums.tolist(), strict=True) if abs(x) > 1e-9})
        )

    ours, theirs = matrix(0), matrix(1)
    totals, moved = (ours.sum(0), theirs.sum(0)), theirs - ours
    moved = moved[abs(moved).sum(1) > 0]
    first, second = map(figures, totals)
    names = [name for name in first if name in second]
    rng, count = np.random.default_rng(0), moved.shape[0]
    swaps = (
        product([0, 1], repeat=count)
        if 2**count <= DRAWS
        else (rng.integers(2, size=count) * bool(draw) for draw in range(DRAWS))
    )
    extreme = []
    for swap in swaps:
        shift = np.array(swap) @ moved
        a, b = figures(totals[0] + shift), figures(totals[1] - shift)
        extreme.append(
            [abs(a.get(x, 0) - b.get(x, 0)) >= abs(first[x] - second[x]) - 1e-12 for x in names]
        )
    chances = np.mean(extreme, 0).tolist()
    return {x: Comparison(first[x], second[x], p) for x, p in zip(names, chances, strict=True)}


def words_of(dialogue: Dialogue) -> str:
    """A fingerprint of what is said, whatever else the dialogue holds."""
    return digest([utterance.text.strip() for utterance in dialogue.utterances])


def _gold(counts: Tally) -> tuple[float, ...]:
    """What the gold values alone decide, in the tallies of any kind."""
    support = sum(
        n for key, n in counts.items() if isinstance(key, tuple) and key[0] in ("hit", "missed")
    )
    return counts["items"], counts["gold"], support
