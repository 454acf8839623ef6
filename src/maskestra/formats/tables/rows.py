"""Tables of any kind: from rows, one an utterance, to dialogues."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar
from unicodedata import normalize

from maskestra import limits
from maskestra.dialogue import Dialogue, Source, name_key
from maskestra.errors import InputError
from maskestra.formats.settings import Reading
from maskestra.formats.tables import cells
from maskestra.formats.tables.header import Header, parse_header

log = logging.getLogger(__name__)

_TELL_APART = "name the column that tells them apart with --columns.dialogue"
T = TypeVar("T")
Row = tuple[str, list[Any]]  # where it stands, and its cells
Said = list[tuple[str, dict[str, Any]]]


def header_of(names: list[str], reading: Reading, where: str) -> Header:
    header = parse_header(names, reading.columns, where)
    if "dialogue" not in header.places:
        log.warning(
            f"{where.rpartition(',')[0] or where} is read as one dialogue. If it holds several, "
            f"{_TELL_APART} (data.columns.dialogue in fit)."
        )
    return header


def grouped(
    rows: Callable[[], Iterable[tuple[str, str, T]]],
) -> Iterator[tuple[str, list[tuple[str, T]]]]:
    """Gather (name, where, row) by name, in order of first appearance.

    A first pass counts the rows, so that each dialogue can be let go as soon as it is whole.
    """
    sizes: Counter[str] = Counter()
    for name, where, _ in rows():
        sizes[name] += 1
        if sizes[name] > limits.UTTERANCES:
            raise InputError(
                f"{where}: a dialogue has more than the limit of {limits.UTTERANCES:,} utterances. "
                f"If it is several, {_TELL_APART}."
            )
    waiting: dict[str, list[tuple[str, T]]] = {}
    order = iter(sizes.items())
    first, size = next(order, ("", -1))
    for name, where, row in rows():
        waiting.setdefault(name, []).append((where, row))
        while len(waiting.get(first, ())) == size:
            yield first, waiting.pop(first)
            first, size = next(order, ("", -1))
    if waiting or size >= 0:
        raise InputError(f"{where}: the file changed while it was being read. Run again.")


def gather(
    header: Header, rows: Callable[[], Iterable[Row]], stem: str, reading: Reading
) -> Iterator[Dialogue]:
    """Without a dialogue column, the rows are one dialogue called `stem`."""
    missing, place = (
        {name_key(marker) for marker in reading.missing},
        header.places.get("dialogue"),
    )
    spellings: dict[str, str] = {}

    def named() -> Iterator[tuple[str, str, list[Any]]]:
        cell, name = object(), stem
        for where, row in rows():
            if place is not None and row[place] != cell:
                name = _name(cell := row[place], spellings, where)
            yield name, where, row

    for name, own in grouped(named):
        own = _in_turn_order(own, header)
        source = Source(header.columns, {})
        said = [(where, _utterance(row, header)) for where, row in own]
        for number, (_, utterance) in enumerate(said):
            for field in header.fields:
                if isinstance(cell := utterance.get(field), str) and name_key(cell) in missing:
                    source.markers[number, field] = utterance.pop(field)
        raw = {"id": name, "utterances": [utterance for _, utterance in said]}
        if header.marked:
            _unfold(raw, said, header, [_turn(row, header, where) for where, row in own])
        dialogue = Dialogue.parse(raw, f"{own[0][0]}, dialogue {name:.40}", [w for w, _ in own])
        dialogue.source = source
        yield dialogue


def _name(cell: Any, spellings: dict[str, str], where: str) -> str:
    if not (name := _text(cell)):
        raise InputError(f"{where}: the row names no dialogue. Fill in its id.")
    first = spellings.setdefault(name_key(name), name)
    if name != first and normalize("NFKC", name) != normalize("NFKC", first):
        raise InputError(
            f'{where}: the dialogue "{name:.60}" differs only in letter case from "{first:.60}". '
            "Make the ids the same, or clearly different."
        )
    return first


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():  # a data frame's column with a gap in it
        cell = int(cell)
    return "" if cell is None else str(cell).strip()


def _utterance(row: list[Any], header: Header) -> dict[str, Any]:
    utterance: dict[str, Any] = {}
    for key in ("speaker", "role", "text"):
        if key in header.places:
            cell = row[header.places[key]]
            if (cell := cell if isinstance(cell, list | dict) else _text(cell)) or key == "text":
                utterance[key] = cell
    for field, place in header.fields.items():
        cell = row[place].strip() if isinstance(row[place], str) else row[place]
        if cell is not None and cell != "":
            utterance[field] = cell
    return utterance


def _turn(row: list[Any], header: Header, where: str) -> float | None:
    if (place := header.places.get("order", header.places.get("turn"))) is None:
        return None
    if (turn := cells.number(row[place])) is None:
        raise InputError(
            f'{where}: the turn "{_text(row[place]):.40}" is not a number. '
            "Correct it, or rename the column if it does not order the rows."
        )
    return turn


def _in_turn_order(rows: list[Row], header: Header) -> list[Row]:
    """Adjacent rows may share a turn, as the sentences of one turn do."""
    turns: dict[float, list[Row]] = {}
    previous = None
    for where, row in rows:
        turn = _turn(row, header, where) or 0
        if turn in turns and turn != previous:
            raise InputError(
                f"{where}: turn {turn:g} is also on {turns[turn][0][0].rpartition(', ')[2]}. "
                f"If these are two dialogues, {_TELL_APART}."
            )
        turns.setdefault(turn, []).append((where, row))
        previous = turn
    return [row for turn in sorted(turns) for row in turns[turn]]


def _unfold(raw: dict[str, Any], said: Said, header: Header, turns: list[float | None]) -> None:
    """Read the columns whose names mark them as lists, predictions, links or the dialogue's."""
    places = {number + 1.0 if turn is None else turn: number for number, turn in enumerate(turns)}
    for number, (where, utterance) in enumerate(said):
        for column, mark in header.marked.items():
            if (value := utterance.pop(column, None)) is None:
                continue
            value = cells.split(value) if mark.several else value
            item = raw if mark.of_dialogue or mark.links else utterance
            item = item.setdefault("predicted", {}) if mark.predicted else item
            if mark.links:
                links = [cells.link_of(cell, number, places, where) for cell in value]
                item.setdefault("links", []).extend(links)
                continue
            if mark.probability:
                chance = utterance.pop(mark.probability, None)
                chances = [cells.number(x) for x in cells.split(chance)]
                value = {"value": value, "probability": chances if mark.several else chances[0]}
                if mark.of_dialogue and mark.field == "references":
                    value = [
                        {"id": x, "probability": p}
                        for x, p in zip(value["value"], chances, strict=False)
                    ]
            if item.setdefault(mark.field, value) != value:
                raise InputError(
                    f'{where}: "{column}" is one for a dialogue, but an earlier row differs.'
                )
        for mark in header.marked.values():
            utterance.pop(mark.probability or "", None)
