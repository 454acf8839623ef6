"""A bootstrap of κ over groups of items, which stays honest with few groups and few labels.

It is the Bayesian bootstrap: each resample gives every group a random weight, so that no resample
loses a rare label. Three things widen it where a plain bootstrap is too sure of itself.

- Each resample has a little imagined agreement and disagreement, so a perfect score has doubt too.
- With few groups the spread is itself uncertain, which Student's t allows for.
- Stretches of a few dialogues hardly show how dialogues differ, so a usual difference is added.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri, stdtrit

from maskestra.dialogue import label_key
from maskestra.scoring import Tally, labels

BATCHES = 20
RESAMPLES_IN_BATCH = 100
TAIL = 0.025
IMAGINED_ITEMS = 0.5  # of agreement, and of disagreement, as in Jeffreys' interval for a share
DIALOGUE_DEVIATION = 0.1  # the standard deviation that is assumed for κ between dialogues
FEWEST_DEGREES = 3  # of freedom, for when one dialogue has nearly all the labels


def interval(groups: Sequence[Tally], cut_from: Sequence[int] = ()) -> tuple[float, float]:
    """The ends of the 95% interval of κ.

    Args:
        groups: A `labels.tally` for each dialogue or stretch, in any order.
        cut_from: If the groups are stretches, how many items each of their dialogues has.
    """
    total: Tally = Counter()
    for group in groups:
        total.update(group)
    if not labels.has_kappa(total):
        return -1.0, 1.0

    counts = _matrix(groups)
    rng = np.random.default_rng(0)
    batches = [_resampled(counts, bool(total["several"]), rng) for _ in range(BATCHES)]
    low, middle, high = np.quantile(batches, [TAIL, 0.5, 1 - TAIL])

    reach = np.array([middle - low, high - middle]) * _widening(counts[:, 0])
    if cut_from:
        unseen = ndtri(1 - TAIL) * DIALOGUE_DEVIATION / np.sqrt(_effective_number(cut_from))
        reach = np.hypot(reach, unseen)
    below, above = reach.tolist()
    kappa = labels.kappa(total)
    # With rare labels, the imagined items move the resamples' middle away from the measured κ.
    # Either of the two may be nearer the truth, so the interval reaches out from both.
    least, most = sorted([kappa, float(middle)])
    return max(least - below, -1.0), min(most + above, 1.0)


def _matrix(groups: Sequence[Tally]) -> np.ndarray:
    """A row for each group: its items, then each label's hits, then its misses, then its false."""
    outcomes = [labels.outcomes_by_label(group) for group in groups]
    keys = sorted({label_key(label) for own in outcomes for label in own})
    column_of = {key: column for column, key in enumerate(keys)}
    counts = np.zeros((len(groups), 3, len(keys)))
    for row, own in enumerate(outcomes):
        for label, outcome in own.items():
            column = column_of[label_key(label)]
            counts[row, :, column] = outcome["hit"], outcome["missed"], outcome["false"]
    items = [group["items"] for group in groups]
    rows = np.column_stack([items, counts.reshape(len(groups), -1)])
    return rows[np.lexsort(rows.T)]  # so that the order of the dialogues does not matter


def _resampled(counts: np.ndarray, several: bool, rng: Generator) -> np.ndarray:
    """κ in each resample of one batch."""
    weights = rng.exponential(size=(RESAMPLES_IN_BATCH, len(counts)))
    totals = weights @ counts
    hit, missed, false = np.split(totals[:, 1:], 3, axis=1)  # (resamples, labels)

    # With several labels an item, each label has a κ of its own, and so its own imagined items.
    imagined = IMAGINED_ITEMS if several else IMAGINED_ITEMS / hit.shape[1]
    right, wrong = rng.gamma(imagined, size=(2, *hit.shape))
    items = totals[:, :1] + (right + wrong).sum(1, keepdims=True)
    if several:
        wrong = wrong / 2  # a wrong yes or no is either a miss or a false label, and not both

    gained, possible = labels.beyond_chance(hit + right, missed + wrong, false + wrong, items)
    if several:
        return (gained / possible).mean(1)
    return gained.sum(1) / possible.sum(1)


def _widening(sizes: np.ndarray) -> float:
    """How much wider than the resamples' spread the interval of so few groups must be."""
    degrees = max(_effective_number(sizes.tolist()) - 1, FEWEST_DEGREES)
    student = stdtrit(degrees, 1 - TAIL) / ndtri(1 - TAIL)
    # Of n groups, the weights show only (n - 1) / (n + 1) of the variance.
    return float(student * np.sqrt((degrees + 2) / degrees))


def _effective_number(sizes: Sequence[int]) -> float:
    """How many groups of one size would tell as much as these do."""
    return sum(sizes) ** 2 / sum(size**2 for size in sizes)
