"""Read a dialogue's links and recorded replies from the cells of its rows."""

from collections.abc import Sequence
from typing import Any

from maskestra.dialogue import Link
from maskestra.errors import InputError
from maskestra.formats.replies import number_threads, resolve_reply_ids
from maskestra.formats.tables import cells
from maskestra.formats.tables.cells import REPLY_TO, THREAD, Row
from maskestra.formats.tables.header import Header
from maskestra.formats.tables.predictions import (
    LINK_PROBABILITIES,
    LINK_PROBABILITY,
    LINKS,
    LINKS_SEEN,
)
from maskestra.formats.tables.turns import Turns, turns_in


def gold_links(parents: Sequence[Any], turns: Turns, places: Sequence[str]) -> dict[str, Any]:
    """A dialogue's `links` and `links_annotated`, from each row's cell of parents.

    A row whose cell is None is not annotated, and one with `[]` starts a thread.
    """
    annotated = [index for index, cell in enumerate(parents) if cell is not None]
    if not annotated:
        return {}
    indices = _indices(turns)
    links = []
    for target in annotated:
        for parent in cells.split(parents[target]):
            link = _link(parent, target, indices)
            if link is None:
                raise InputError(
                    f'{places[target]}: the parent "{parent!s:.40}" is no turn number of this '
                    "dialogue. Correct it, or put that turn's row back."
                )
            links.append(link)
    # A first utterance can have no parent, but the first row of a filtered sheet can.
    first_that_needs_a_cell = 1 if (turns[0] or 0) <= 1 else 0
    if set(annotated).issuperset(range(first_that_needs_a_cell, len(parents))):
        return {"links": links}
    return {"links": links, "links_annotated": annotated}


def predicted_links(rows: Sequence[dict[str, Any]], turns: Turns) -> dict[str, Any]:
    """A dialogue's predicted `links` and `links_seen`, from each row's cells of predictions.

    A link to a row that has been filtered out is dropped.
    """
    predicted: dict[str, Any] = {}
    indices = _indices(turns)
    for target, row in enumerate(rows):
        if LINKS not in row:
            continue
        links = predicted.setdefault("links", [])
        parents = cells.split(row[LINKS])
        for parent, probability in zip(parents, _probabilities(row, len(parents)), strict=True):
            link = _link(parent, target, indices)
            if link is not None:
                if probability is not None:
                    link["probability"] = probability
                links.append(link)
    if any(LINKS_SEEN in row for row in rows):
        predicted["links_seen"] = [row.get(LINKS_SEEN) for row in rows]
    return predicted


def add_recorded_replies(
    utterances: list[dict[str, Any]], rows: Sequence[Row], turns: Turns, header: Header
) -> None:
    """Give the utterances their `reply_to` and `thread`.

    A reply to a row that has been filtered out is dropped.
    """

    def turns_under(meaning: str) -> Turns:
        return turns_in(rows, header.places[meaning], header)

    if REPLY_TO in header.places:
        indices = _indices(turns)
        for utterance, parent in zip(utterances, turns_under(REPLY_TO), strict=True):
            if parent in indices:
                utterance["reply_to"] = indices[parent]
    if THREAD in header.places:
        number_threads(utterances, turns_under(THREAD))
    if header.message_id is not None:
        resolve_reply_ids(utterances, header.message_id)


def _indices(turns: Turns) -> dict[float, int]:
    return {turn: index for index, turn in enumerate(turns) if turn is not None}


def _probabilities(row: dict[str, Any], parents: int) -> list[float | None]:
    """The probability of each of a row's parents, if the row has them all."""
    given = cells.split(row.get(LINK_PROBABILITIES if parents > 1 else LINK_PROBABILITY))
    if len(given) != parents:
        return [None] * parents
    return [cells.number(cell) for cell in given]


def _link(parent: Any, target: int, indices: dict[float, int]) -> Link | None:
    turn, relation = cells.turn_and_relation(parent)
    if turn not in indices:
        return None
    link = Link(source=indices[turn], target=target)
    if relation:
        link["relation"] = relation
    return link
