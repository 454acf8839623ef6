"""Cut labelled items into groups that are resampled, or held out, as one.

Neighbouring utterances are alike, so treating each as independent would flatter a model.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple


class Group(NamedTuple):
    """One dialogue's labelled items from `start` up to `stop`. Unlabelled ones are not counted."""

    dialogue: int
    start: int
    stop: int


def groups_of(sizes: Sequence[int], fewest: int) -> list[Group]:
    """Make each dialogue a group, or cut them into stretches if there are fewer than `fewest`.

    Stretches are as even as they can be, and there are `fewest` of them unless the items run out.
    A dialogue without labelled items is in no group.

    Args:
        sizes: How many labelled items each dialogue has.
        fewest: How many groups are needed.
    """
    pieces = {dialogue: 1 for dialogue, size in enumerate(sizes) if size}
    wanted = min(fewest, sum(sizes))
    for _ in range(wanted - len(pieces)):
        longest = max(pieces, key=lambda dialogue: sizes[dialogue] / pieces[dialogue])
        pieces[longest] += 1

    groups = []
    for dialogue, count in pieces.items():
        bounds = [sizes[dialogue] * piece // count for piece in range(count + 1)]
        groups += [Group(dialogue, start, stop) for start, stop in pairwise(bounds)]
    return groups
