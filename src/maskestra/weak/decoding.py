"""From the candidates' probabilities to links.

A grid has a row for each unit and a column for each distance: `[j, d - 1]` is the link from unit
`j - d` to unit `j`. Since a parent always comes before its child, links cannot form a cycle.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from maskestra.dialogue import Dialogue, Link

Array = NDArray[Any]
Decoding = Literal["parents", "pairs"]


def reach(places: Array, distance: int) -> Array:
    """(units, distance): which cells are candidates, given each unit's number in its dialogue."""
    return places[:, None] > np.arange(distance)


def decode(chances: Array, valid: Array, decoding: Decoding, threshold: float) -> Array:
    """Choose the links from the candidates' probabilities, as (units, distance) of bool.

    `pairs` keeps those above the threshold. `parents` also gives each unit its likeliest parent,
    the nearest among equals.
    """
    chosen = chances > threshold
    if decoding == "parents":
        likeliest = np.where(valid, chances, -1).argmax(1)
        chosen[np.arange(len(chances)), likeliest] = True
    return chosen & valid


def annotate(
    dialogue: Dialogue,
    chances: Array,
    chosen: Array,
    relations: Array,
    candidates: bool,
) -> None:
    """Replace the dialogue's predicted links, and drop what described the earlier ones."""
    rows: Sequence[list[float]] = chances.astype(float).round(6).tolist()
    links = [
        Link(
            source=target - column - 1,
            target=target,
            relation=relations[target, column],
            probability=rows[target][column],
        )
        for target, column in np.argwhere(chosen).tolist()
    ]
    dialogue.add_prediction("links", links)
    dialogue.predicted.pop("candidates", None)
    dialogue.predicted.pop("links_seen", None)
    if candidates:
        dialogue.predicted["candidates"] = [
            {"source": target - distance, "target": target, "probability": probability}
            for target, row in enumerate(rows)
            for distance, probability in enumerate(row[:target], 1)
        ]
