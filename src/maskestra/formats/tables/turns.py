"""Put a dialogue's rows in the order of their turn numbers."""

from collections.abc import Sequence
from itertools import pairwise

from maskestra.errors import InputError
from maskestra.formats.tables import cells
from maskestra.formats.tables.cells import Row
from maskestra.formats.tables.grouping import TELL_APART
from maskestra.formats.tables.header import Header

Turns = list[float | None]  # None where the cell is blank, or shows an error


def in_turn_order(rows: list[Row], header: Header) -> tuple[list[Row], Turns]:
    """The rows and their turns.

    Adjacent rows may share a number, as a turn's sentences do. A row without one stays where it is.
    """
    place = header.turn_place
    if place is None:
        return rows, list(range(1, len(rows) + 1))
    turns = turns_in(rows, place, header)
    numbered = [(turn, index) for index, turn in enumerate(turns) if turn is not None]
    if all(earlier <= later for earlier, later in pairwise(numbered)):
        return rows, turns

    first_rows: dict[float, int] = {}
    previous = None
    for turn, index in numbered:
        if turn in first_rows and turn != previous:
            earlier_row = rows[first_rows[turn]][0].rpartition(", ")[2]
            raise InputError(
                f"{header.cell(rows[index][0], place)}: turn {turn:g} is also on {earlier_row}. "
                f"If these are two dialogues, {TELL_APART}. If not, sort the rows by turn."
            )
        first_rows.setdefault(turn, index)
        previous = turn
    if None in turns:
        raise InputError(
            f"{header.cell(rows[turns.index(None)][0], place)}: the turn is blank, and the other "
            "rows are not in the order of their turns, so its place is not known. Fill it in."
        )
    numbered.sort()
    return [rows[index] for _, index in numbered], [turn for turn, _ in numbered]


def turns_in(rows: Sequence[Row], place: int, header: Header) -> Turns:
    """The turn numbers in one column."""
    turns: Turns = []
    for where, row in rows:
        text = cells.bare_turn(row[place])
        turn = cells.number(text)
        if text and turn is None and text not in cells.ERRORS:
            raise InputError(
                f'{header.cell(where, place)}: the turn "{text:.40}" is not a number. '
                "Correct it, or rename the column if it does not order the rows."
            )
        turns.append(turn)
    return turns
