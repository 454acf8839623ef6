"""Divide labelled items into folds: by dialogue, or by stretches where dialogues are too few."""

from collections.abc import Sequence

import numpy as np

from maskestra.data.ragged import Array
from maskestra.errors import InputError
from maskestra.scoring.groups import groups_of
from maskestra.training.solving.items import Items
from maskestra.training.splits.subset import Subset

FOLDS = 5
LARGEST_SHARE = 1 / 3  # a dialogue with more of the labels is cut, or too few would be left


def groups_of_items(items: Items, subsets: Sequence[Subset], may_cut: bool) -> Array:
    """(items,): a number for each run of items that is held out as one.

    Dialogues that the split would keep together stay together, and are never cut.
    """
    origins = list(zip(items.subset.tolist(), items.dialogue.tolist(), strict=True))
    draws = [subsets[subset].draws[dialogue] for subset, dialogue in origins]
    _, families = np.unique(draws, return_inverse=True)
    groups = families.copy()
    if not may_cut:
        return groups

    sizes = np.bincount(families).tolist()
    fewest = max(FOLDS, len(sizes))
    while _largest(sizes, fewest) > max(LARGEST_SHARE * len(groups), 1):
        fewest += 1
    for number, stretch in enumerate(groups_of(sizes, fewest), len(sizes)):
        rows = np.flatnonzero(families == stretch.dialogue)
        if origins[rows[0]] == origins[rows[-1]]:
            groups[rows[stretch.start : stretch.stop]] = number
    return groups


def _largest(sizes: Sequence[int], fewest: int) -> int:
    return max(group.stop - group.start for group in groups_of(sizes, fewest))


def folds_of(groups: Array, seed: int) -> list[Array]:
    """The items of each fold. The largest groups are dealt first, each to the smallest fold."""
    names, sizes = np.unique(groups, return_counts=True)
    if len(names) < 2:
        raise InputError(
            "data.train has one labelled dialogue or group, and it cannot be divided to see how "
            "good the model is. Label another."
        )
    shuffled = np.random.default_rng(seed).permutation(len(names))
    filled = np.zeros(min(FOLDS, len(names)), int)
    fold_of = np.zeros(groups.max() + 1, int)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold = filled.argmin()
        fold_of[names[group]] = fold
        filled[fold] += sizes[group]
    return [np.flatnonzero(fold_of[groups] == fold) for fold in range(len(filled))]
