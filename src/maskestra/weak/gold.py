"""The gold links of the dialogues that rules are tuned on and judged by."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from maskestra.dialogue import Dialogue
from maskestra.weak.decoding import Array
from maskestra.weak.votes import Votes


class Gold(NamedTuple):
    """Gold links, in the shape of the votes on the same dialogues."""

    grid: Array  # (units, distance): which candidates are gold links
    annotated: Array  # (units,): whose links are known
    links: int  # how many there are, with those that no candidate reaches


def gold_of(dialogues: Iterable[Dialogue], votes: Votes) -> Gold:
    """Lay the dialogues' gold links out as their votes are."""
    units, distance = votes.cells.shape
    grid = np.zeros((units, distance), bool)
    annotated = np.zeros(units, bool)
    links = 0
    for dialogue, start, size in zip(dialogues, votes.starts, votes.sizes, strict=True):
        annotated[start : start + size] = np.isin(np.arange(size), dialogue.links_annotated)
        for source, target in {(link.source, link.target) for link in dialogue.links or ()}:
            links += 1
            if 0 < target - source <= distance:
                grid[start + target, target - source - 1] = True
    return Gold(grid, annotated, links)
