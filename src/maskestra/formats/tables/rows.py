"""Tables of any kind: from rows, one an utterance, to dialogues."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any
from unicodedata import normalize

from maskestra.dialogue import Dialogue, Label, Source, label_key, name_key
from maskestra.errors import InputError
from maskestra.formats.settings import Reading
from maskestra.formats.tables import cells, links
from maskestra.formats.tables.grouping import TELL_APART, grouped
from maskestra.formats.tables.header import Header, parse_header
from maskestra.formats.tables.predictions import SINGLE_CELLS, read_single_cell

log = logging.getLogger(__name__)

Row = tuple[str, list[Any]]  # where it stands, and its cells
Rows = Callable[[], Iterable[Row]]  # gives a table's rows, as often as they are wanted

_WHOLE_FLOAT = re.compile(r"-?[0-9]+\.0")
_UNNAMED = re.compile(r"(Unnamed: 0(\.\d+)?)?")  # how pandas heads its index, saved once or again


def header_of(names: list[str], reading: Reading, where: str) -> Header:
    """Parse a table's header, and say so if it has no column that tells dialogues apart."""
    header = parse_header(names, reading.columns, where)
    if "dialogue" not in header.places:
        table = where.rpartition(",")[0] or where
        log.warning(
            f"{table} is read as one dialogue. If it holds several, "
            f"{TELL_APART} (data.columns.dialogue in fit)."
        )
    return header


def gather(header: Header, rows: Rows, stem: str, reading: Reading) -> Iterator[Dialogue]:
    """A table's dialogues. Without a dialogue column, the rows are one dialogue called `stem`."""
    header = _without_saved_index(header, rows)
    ids = _DialogueIds(header.places.get("dialogue"), stem)
    reader = _DialogueReader(header, reading.missing)
    for id, own_rows in grouped(lambda: ids.beside(rows())):
        yield reader.read(id.removesuffix(".0") if ids.are_floats else id, own_rows)


def _without_saved_index(header: Header, rows: Rows) -> Header:
    """Leave out the row numbers that pandas and R save in an unnamed first column."""
    unnamed = []
    for place, name in enumerate(header.names):
        if not _UNNAMED.fullmatch(name):
            break
        unnamed.append(place)
    index = {place for place in unnamed if _numbers_the_rows(place, rows)}
    return replace(header, gold=[column for column in header.gold if column.place not in index])


def _numbers_the_rows(place: int, rows: Rows) -> bool:
    numbers = set()
    for _, row in rows():
        number = cells.text_of(row[place])
        if not number.isdecimal() or number in numbers:
            return False
        numbers.add(number)
    return True


class _DialogueIds:
    """Reads the column that says which dialogue each row belongs to."""

    def __init__(self, place: int | None, default: str) -> None:
        self.place = place
        self.default = default
        self.spellings: dict[str, str] = {}  # each id as it first stood, by its key

    def beside(self, rows: Iterable[Row]) -> Iterator[tuple[str, str, list[Any]]]:
        """Each row, after its dialogue's id."""
        id = self.default
        previous_cell = object()
        for where, row in rows:
            if self.place is not None and row[self.place] != previous_cell:
                previous_cell = row[self.place]
                id = self._id_in(previous_cell, where)
            yield id, where, row

    @cached_property
    def are_floats(self) -> bool:
        """Whether all ids look like 7.0, which is how pandas may save 7. Ask after a full pass."""
        return self.place is not None and all(map(_WHOLE_FLOAT.fullmatch, self.spellings.values()))

    def _id_in(self, cell: Any, where: str) -> str:
        id = cells.text_of(cell)
        if not id:
            raise InputError(f"{where}: the row names no dialogue. Fill in its id.")
        first = self.spellings.setdefault(name_key(id), id)
        if id != first and normalize("NFKC", id) != normalize("NFKC", first):
            raise InputError(
                f'{where}: the dialogue "{id:.60}" differs only in letter case from "{first:.60}". '
                "Make the ids the same, or clearly different."
            )
        return first


class _DialogueReader:
    """Makes a dialogue of its rows."""

    def __init__(self, header: Header, missing: Iterable[str]) -> None:
        self.header = header
        self.own_columns = header.own_columns()
        self.turn_place = header.places.get("order", header.places.get("turn"))
        self.speaker_places = [
            (key, header.places[key]) for key in ("speaker", "role") if key in header.places
        ]
        markers = {label_key(marker) for marker in missing}

        @lru_cache(maxsize=4096, typed=True)  # a column of labels has few distinct cells
        def is_marker(cell: Label) -> bool:
            return label_key(cell) in markers

        self.is_marker = is_marker

    def read(self, id: str, rows: list[Row]) -> Dialogue:
        rows, turns = self._in_turn_order(rows)
        places = [where for where, _ in rows]
        utterances = [self._utterance(row) for _, row in rows]
        raw = {"id": id, "utterances": utterances}
        markers = self._read_gold(rows, raw)
        if self.header.parents is not None:
            parents = [self._parents(row[self.header.parents], turns) for _, row in rows]
            raw |= links.gold_links(parents, turns, places)
        if self.header.predictions:
            self._read_predictions(rows, turns, raw)
        dialogue = Dialogue.parse(raw, f"{places[0]}, dialogue {id:.40}", places)
        dialogue.source = Source(self.own_columns, markers)
        return dialogue

    def _in_turn_order(self, rows: list[Row]) -> tuple[list[Row], list[float]]:
        """The rows and their turns. Adjacent rows may share one, as a turn's sentences do."""
        if self.turn_place is None:
            return rows, list(range(1, len(rows) + 1))
        by_turn: dict[float, list[Row]] = {}
        previous = None
        for where, row in rows:
            turn = _turn_in(row[self.turn_place], where)
            if turn in by_turn and turn != previous:
                earlier_row = by_turn[turn][0][0].rpartition(", ")[2]
                raise InputError(
                    f"{where}: turn {turn:g} is also on {earlier_row}. "
                    f"If these are two dialogues, {TELL_APART}."
                )
            by_turn.setdefault(turn, []).append((where, row))
            previous = turn
        order = sorted(by_turn)
        ordered_rows = [row for turn in order for row in by_turn[turn]]
        return ordered_rows, [turn for turn in order for _ in by_turn[turn]]

    def _utterance(self, row: list[Any]) -> dict[str, Any]:
        """Who speaks, and what they say."""
        utterance: dict[str, Any] = {}
        for key, place in self.speaker_places:
            name = _as_text(row[place])
            if name:
                utterance[key] = name
        utterance["text"] = _as_text(row[self.header.places["text"]])
        return utterance

    def _read_gold(self, rows: list[Row], raw: dict[str, Any]) -> dict[tuple[int, str], str]:
        """Put the user's values into `raw`, and return the cells that meant "unlabelled"."""
        markers = {}
        for column in self.header.gold:
            is_turn = column.place == self.turn_place
            for number, (where, row) in enumerate(rows):
                value = _filled(row[column.place])
                if value is None:
                    continue
                if is_turn:
                    value = value.removesuffix(".0") if isinstance(value, str) else value
                elif not isinstance(value, list | dict) and self.is_marker(value):
                    markers[number, column.key] = cells.text_of(value)
                    continue
                if column.several:
                    value = cells.split(value)
                item = raw if column.of_dialogue else raw["utterances"][number]
                if item.setdefault(column.field, value) != value:
                    raise _conflict(column.name, column.of_dialogue, where)
        return markers

    def _parents(self, cell: Any, turns: list[float]) -> Any:
        """A row's gold parents, or None if it is not annotated."""
        cell = _filled(cell)
        if isinstance(cell, Label) and self.is_marker(cell) and cells.number(cell) not in turns:
            return None
        return cell

    def _read_predictions(self, rows: list[Row], turns: list[float], raw: dict[str, Any]) -> None:
        """Put the predictions into `raw`. No marker of an unlabelled cell applies to them."""
        predicted_rows = [self._predicted_cells(row) for _, row in rows]
        of_dialogue = links.predicted_links(predicted_rows, turns)

        def add_to_dialogue(key: str, prediction: Any, where: str) -> None:
            if of_dialogue.setdefault(key, prediction) != prediction:
                raise _conflict(f"{cells.OF_DIALOGUE}{cells.PREDICTED}{key}", True, where)

        single_cells = [column for column in SINGLE_CELLS if column in self.header.predictions]
        for (where, _), row, utterance in zip(rows, predicted_rows, raw["utterances"], strict=True):
            for column in single_cells:
                if column in row:
                    key = SINGLE_CELLS[column]
                    add_to_dialogue(key, read_single_cell(key, row[column]), where)
            for tag in self.header.tags:
                prediction = tag.read(row)
                if prediction is None:
                    continue
                if not tag.of_dialogue:
                    utterance.setdefault("predicted", {})[tag.field] = prediction
                elif tag.field == "references":
                    add_to_dialogue(tag.field, cells.as_references(prediction), where)
                else:
                    add_to_dialogue(tag.field, prediction, where)
        if of_dialogue:
            raw["predicted"] = of_dialogue

    def _predicted_cells(self, row: list[Any]) -> dict[str, Any]:
        """The row's cells of predictions that are not empty, by column."""
        predicted = {}
        for column, place in self.header.predictions.items():
            cell = _filled(row[place])
            if cell is not None:
                predicted[column] = cell
        return predicted


def _filled(cell: Any) -> Any:
    """The cell without surrounding space, or None if it is empty."""
    if isinstance(cell, str):
        return cell.strip() or None
    return cell


def _as_text(cell: Any) -> Any:
    """A list or an object stays what it is, so that `Dialogue.parse` refuses it."""
    if isinstance(cell, str):
        return cell.strip()
    return cell if isinstance(cell, list | dict) else cells.text_of(cell)


def _turn_in(cell: Any, where: str) -> float:
    turn = cells.number(cell)
    if turn is None:
        raise InputError(
            f'{where}: the turn "{cells.text_of(cell):.40}" is not a number. '
            "Correct it, or rename the column if it does not order the rows."
        )
    return turn


def _conflict(column: str, of_dialogue: bool, where: str) -> InputError:
    if of_dialogue:
        return InputError(f'{where}: "{column}" is one for a dialogue, but an earlier row differs.')
    return InputError(f'{where}: "{column}" differs from another column of the same field.')
