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
    """(units, distance) of bool. `pairs` keeps those above the threshold. `parents` also gives
    each unit its likeliest parent, the nearest among equals."""
    chosen = chances > threshold
    if decoding == "parents":
        chosen[np.arange(len(chances)), np.where(valid, chances, -1).argmax(1)] = True
    return chosen & valid


def annotate(
    dialogue: Dialogue,
    chances: Array,
    chosen: Array,
    relations: Array,
    candidates: bool,
) -> None:
    """Replace the dialogue's predicted links."""
    rows: Sequence[list[float]] = chances.astype(float).round(6).tolist()
    links = [
        Link(source=j - d - 1, target=j, relation=relations[j, d], probability=rows[j][d])
        for j, d in np.argwhere(chosen).tolist()
    ]
    dialogue.add_prediction("links", links)
    dialogue.predicted.pop("candidates", None)
    if candidates:
        dialogue.predicted["candidates"] = [
            {"source": j - d, "target": j, "probability": chance}
            for j, row in enumerate(rows)
            for d, chance in enumerate(row[:j], 1)
        ]
