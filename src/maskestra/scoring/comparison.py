"""A paired test between two models' results on the same dialogues."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.files import digest
from maskestra.scoring import Tally
from maskestra.scoring.results import METRICS, tallies_of
from maskestra.scoring.seen import SeenCounts, share_seen

RESAMPLES = 2048  # with up to 11 dialogues that differ, every way of swapping them is tried
MOST_BLOCKS = 2048  # more dialogues than this are swapped in blocks
BATCH_CELLS = 2**20  # swaps x metrics x dialogues in one batch, which bounds the memory


@dataclass(frozen=True)
class Comparison:
    """One metric of two results, and the p-value of their difference."""

    first: float
    second: float
    p: float  # the chance of so large a difference if each dialogue's results could be swapped


def compare(first: Iterable[Dialogue], second: Iterable[Dialogue]) -> dict[str, Comparison]:
    """Compare two results on the same dialogues, for each metric that both have.

    A label that either model was trained on is left out of both.
    """
    pairs: dict[tuple[str, str], list[tuple[Tally, Tally]]] = defaultdict(list)
    seen = SeenCounts()
    for one, other in matched(first, second):
        share_seen(one, other)
        ours = tallies_of(one, seen)
        theirs = tallies_of(other)
        for key in ours.keys() & theirs.keys():
            if _gold_counts(ours[key]) != _gold_counts(theirs[key]):
                raise InputError(f"{other.origin}: its gold values are not those of {one.origin}.")
            pairs[key].append((ours[key], theirs[key]))
    seen.report("The two results")
    if not pairs:
        raise InputError("The two results have no prediction with a gold value in common.")

    comparisons = {}
    for (kind, name), tallies in sorted(pairs.items()):
        for metric, comparison in paired_test(tallies, METRICS[kind]).items():
            comparisons[f"{name}/{metric}"] = comparison
    return comparisons


def matched(
    first: Iterable[Dialogue], second: Iterable[Dialogue]
) -> Iterator[tuple[Dialogue, Dialogue]]:
    """Pair the dialogues of two results by their words, in whatever order they come.

    The two are read in step, so only dialogues that still wait for their partner are in memory.
    """
    waiting: tuple[dict[str, list[Dialogue]], ...] = ({}, {})  # for each side, by their words
    for dialogues in zip_longest(first, second):
        for side, dialogue in enumerate(dialogues):
            if dialogue is None:
                continue
            words = words_of(dialogue)
            partners = waiting[1 - side].get(words)
            if not partners:
                waiting[side].setdefault(words, []).append(dialogue)
            elif side == 0:
                yield dialogue, partners.pop(0)
            else:
                yield partners.pop(0), dialogue
    for unmatched in (*waiting[1].values(), *waiting[0].values()):
        if unmatched:
            raise InputError(f"{unmatched[0].origin}: the other results lack this dialogue.")


def paired_test(
    pairs: Sequence[tuple[Tally, Tally]], metrics: Callable[[Tally], dict[str, float]]
) -> dict[str, Comparison]:
    """Run a two-sided permutation test, which swaps the two tallies of whole dialogues."""
    keys = list(dict.fromkeys(key for pair in pairs for tally in pair for key in tally))
    ours = _matrix([pair[0] for pair in pairs], keys)  # (dialogues, keys)
    theirs = _matrix([pair[1] for pair in pairs], keys)
    our_totals = ours.sum(0)
    their_totals = theirs.sum(0)
    differences = theirs - ours
    differences = differences[abs(differences).sum(1) > 0]  # swapping the others changes nothing
    differences = _in_blocks(differences)

    def metrics_from(totals: np.ndarray) -> dict[str, float]:
        counts = zip(keys, totals.tolist(), strict=True)
        return metrics(Counter({key: count for key, count in counts if abs(count) > 1e-9}))

    first = metrics_from(our_totals)
    second = metrics_from(their_totals)
    names = [name for name in first if name in second]

    def gaps(swapped: np.ndarray) -> list[float]:
        """How far apart the two results are in each metric, once these dialogues are swapped."""
        shift = swapped @ differences
        one = metrics_from(our_totals + shift)
        other = metrics_from(their_totals - shift)
        return [abs(one.get(name, 0) - other.get(name, 0)) for name in names]

    p_values = _p_values(gaps, len(names), differences.shape[0])
    return {
        name: Comparison(first[name], second[name], p)
        for name, p in zip(names, p_values, strict=True)
    }


def _p_values(
    gaps: Callable[[np.ndarray], list[float]], metrics: int, dialogues: int
) -> list[float]:
    """For each metric, the chance that random swaps leave at least the observed gap.

    scipy exchanges the items of a sample of zeros with those of a sample of ones. Where the first
    sample then holds a one, that dialogue is swapped.
    """
    from scipy.stats import permutation_test  # it is slow to import, and only this needs it

    if dialogues < 2:  # swapping one dialogue, or none, leaves the gap as it is
        return [1.0] * metrics

    def statistic(swapped: np.ndarray, _kept: np.ndarray, axis: int) -> np.ndarray:
        # scipy swaps the same dialogues in each metric's row, so the first row serves them all.
        swaps = swapped[..., 0, :].reshape(-1, dialogues)
        found = np.array([gaps(swap) for swap in swaps])
        return found.reshape(swapped.shape[:-1]).round(12)  # a tie must stay a tie

    zeros = np.zeros((metrics, dialogues))
    result = permutation_test(
        (zeros, zeros + 1),
        statistic,
        permutation_type="samples",
        vectorized=True,
        n_resamples=RESAMPLES,
        batch=max(BATCH_CELLS // zeros.size, 1),
        alternative="greater",  # the gaps have no sign, so this is two-sided
        axis=-1,
        random_state=np.random.default_rng(0),
    )
    return result.pvalue.tolist()


def _in_blocks(differences: csr_array) -> csr_array:
    """Sum the rows of very many dialogues into blocks, each of which is swapped as one.

    The test stays valid, and its p moves about as much as it would with another seed. scipy takes
    a step in Python for each dialogue and batch, which would otherwise take minutes.
    """
    dialogues = np.arange(differences.shape[0])
    if len(dialogues) <= MOST_BLOCKS:
        return differences
    blocks = np.random.default_rng(0).permutation(dialogues) % MOST_BLOCKS
    membership = csr_array((np.ones(len(dialogues)), (blocks, dialogues)))  # (blocks, dialogues)
    return membership @ differences


def _matrix(tallies: list[Tally], keys: list[Any]) -> csr_array:
    """The counts, with a row for each dialogue and a column for each key."""
    column_of = {key: column for column, key in enumerate(keys)}
    rows, columns, counts = [], [], []
    for row, tally in enumerate(tallies):
        for key, count in tally.items():
            rows.append(row)
            columns.append(column_of[key])
            counts.append(count)
    return csr_array((np.array(counts, float), (rows, columns)), (len(tallies), len(keys)))


def words_of(dialogue: Dialogue) -> str:
    """A fingerprint of what is said, whatever else the dialogue holds."""
    return digest([utterance.text.strip() for utterance in dialogue.utterances])


def _gold_counts(counts: Tally) -> tuple[float, ...]:
    """The counts that the gold values alone decide, in a tally of any kind."""
    support = sum(
        count
        for key, count in counts.items()
        if isinstance(key, tuple) and key[0] in ("hit", "missed")
    )
    return counts["items"], counts["gold"], support
