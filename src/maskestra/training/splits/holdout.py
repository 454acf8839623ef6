"""Which dialogues are held out, and which are used at all. Equal draws stay together."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from maskestra.data.ragged import Array
from maskestra.errors import InputError
from maskestra.training.splits.subset import Subset

USUAL_SHARE, LARGEST_SHARE = 0.1, 0.25  # that is held out by default
FEWEST_DIALOGUES, FEWEST_LABELS = 5, 100  # for validation to mean something
MOST_VALIDATED = 100_000  # utterances of those held out


def hold_out(
    subsets: Sequence[Subset], share: float | None, eligible: Sequence[Array]
) -> tuple[list[Subset], list[Subset]]:
    """Split into training and validation. Each gets at least one dialogue that has targets.

    Dialogues with a draw below the share are held out, so that the split survives added data.
    The limit moves only if chance would hold out too few or too many.

    Args:
        subsets: The dialogues to split.
        share: How many to hold out. By default a tenth, or more if that is too little.
        eligible: For each subset, the dialogues that may be held out.
    """
    total = len(np.unique(np.concatenate([x.draws[x.usable] for x in subsets])))
    if total < 2:
        raise too_few()
    candidates = [subset.only(own) for subset, own in zip(subsets, eligible, strict=True)]
    draws = np.unique(np.concatenate([x.draws[x.usable] for x in candidates]))

    if share is None:
        wanted = max(FEWEST_DIALOGUES, _needed_for_labels(candidates, draws))
        share, fewest = USUAL_SHARE, min(wanted, round(LARGEST_SHARE * total))
    else:
        fewest = min(FEWEST_DIALOGUES, round(share * total))
    limit = _limit(draws, share, fewest, total)

    # A family of which only some members are eligible is held out whole, or not at all.
    held = np.concatenate([x.draws[x.dialogues & (x.draws < limit)] for x in candidates])
    chosen = [np.isin(subset.draws, held) for subset in subsets]
    train = [subset.only(~own) for subset, own in zip(subsets, chosen, strict=True)]
    val = [subset.held_out(own) for subset, own in zip(subsets, chosen, strict=True)]
    return train, capped(val)


def check_unseen(subsets: Sequence[Subset], eligible: Sequence[Array]) -> None:
    """Refuse data of which no dialogue could validate a run."""
    if not any((x.usable & own).any() for x, own in zip(subsets, eligible, strict=True)):
        raise InputError(
            "The model in model.init_from was trained on every label of data.train, so none can "
            "validate this run. Add newly labelled dialogues, or name others with --data.val."
        )


def too_few() -> InputError:
    """For data that cannot be split."""
    return InputError(
        "data.train has one usable dialogue or group, so none can be held out for validation. "
        "Add dialogues, or name other data with --data.val."
    )


def _needed_for_labels(candidates: Sequence[Subset], draws: Array) -> int:
    """How many of the lowest draws it takes to reach `FEWEST_LABELS`."""
    lowest = draws[:FEWEST_LABELS]
    labels = np.zeros(len(lowest), np.int64)
    for subset in candidates:
        numbers = np.flatnonzero(subset.usable & (subset.draws <= lowest[-1]))
        places = np.searchsorted(lowest, subset.draws[numbers])
        np.add.at(labels, places, subset.count_labels(numbers))
    return int(np.searchsorted(labels.cumsum(), FEWEST_LABELS)) + 1


def _limit(draws: Array, share: float, fewest: int, total: int) -> float:
    """The share, or the nearest limit that has a fitting number of the sorted draws below it."""
    most = min(max(fewest, ceil(2 * share * total)), total - 1, len(draws))
    fewest = min(max(fewest, 1), most)
    lowest_limit = np.nextafter(draws[fewest - 1], 1)
    return float(np.clip(share, lowest_limit, np.append(draws, 1)[most]))


def capped(val: Sequence[Subset]) -> list[Subset]:
    """Of a very large corpus, a part of what is held out says as much as all of it."""
    draws, first = np.unique(np.concatenate([x.draws[x.usable] for x in val]), return_index=True)
    sizes = np.concatenate([x.metadata.sizes[x.usable] for x in val])[first]
    beyond = draws[np.searchsorted(np.cumsum(sizes), MOST_VALIDATED) + 1 :]
    return [subset.only(subset.draws < beyond[0]) if len(beyond) else subset for subset in val]


def hold_out_test(subsets: Sequence[Subset], share: float) -> tuple[list[Subset], list[Subset]]:
    """Split off the highest draws. Labels play no part, so pretraining leaves the same ones out."""
    draws = np.unique(np.concatenate([1 - subset.draws[subset.dialogues] for subset in subsets]))
    if len(draws) < 2:
        raise too_few()
    limit = _limit(draws, share, min(FEWEST_DIALOGUES, round(share * len(draws))), len(draws))
    train = [subset.only(1 - subset.draws >= limit) for subset in subsets]
    return train, [subset.held_out(1 - subset.draws < limit) for subset in subsets]


def sampled(subset: Subset, fraction: float, seed: int, fewest: int = 1) -> Subset:
    """A random share of the usable dialogues, and of the others.

    For one seed, a smaller share lies within a larger.
    """
    rng = np.random.default_rng(seed)
    chosen = np.zeros_like(subset.dialogues)
    for kind in (subset.usable, subset.dialogues & ~subset.usable):
        numbers = rng.permutation(np.flatnonzero(kind))
        chosen[numbers[: max(fewest, round(fraction * len(numbers)))]] = True
    return subset.only(chosen)
