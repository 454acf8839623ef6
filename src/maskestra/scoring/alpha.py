"""Krippendorff's α for nominal labels, which takes any number of coders and missing labels."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from maskestra.scoring import share


def alpha(items: Iterable[Sequence[Hashable]]) -> float | None:
    """α, from the values that the coders gave each item. It is None if all values are the same.

    An item with a single value cannot be compared, and does not count.
    """
    observed = 0.0
    totals: Counter[Hashable] = Counter()
    for values, copies in Counter(map(tuple, items)).items():
        if len(values) > 1:
            observed += copies * _disagreement(Counter(values))
            for value in values:
                totals[value] += copies
    if len(totals) < 2:
        return None
    return 1 - observed / _disagreement(totals)


def alpha_of_sets(items: Sequence[Sequence[frozenset[str]]]) -> float | None:
    """With several labels an item, the mean of each label's yes/no α, as for κ.

    A label that everybody gives to everything has no α, and counts as 0.
    """
    labels = {label for item in items for given in item for label in given}
    alphas = [
        alpha([label in given for given in item] for item in items) for label in sorted(labels)
    ]
    defined = [value for value in alphas if value is not None]
    return share(sum(defined), len(labels)) if defined else None


def _disagreement(counts: Counter[Hashable]) -> float:
    """The ordered pairs of these values that differ, divided by how many partners each has."""
    total = counts.total()
    differing = total**2 - sum(count**2 for count in counts.values())
    return differing / (total - 1)
