"""Tables of any kind: from rows, one an utterance, to dialogues."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any
from unicodedata import normalize

from maskestra import limits
from maskestra.dialogue import Dialogue, Label, Source, label_key, name_key
from maskestra.errors import InputError, counted
from maskestra.formats.settings import Reading
from maskestra.formats.tables import cells, columns, links
from maskestra.formats.tables.body import Body
from maskestra.formats.tables.cells import Row, Rows
from maskestra.formats.tables.grouping import TELL_APART, count_rows, gather_rows
from maskestra.formats.tables.header import Header
from maskestra.formats.tables.lists import ListFinder
from maskestra.formats.tables.predictions import SINGLE_CELLS, read_single_cell
from maskestra.formats.tables.turns import Turns, in_turn_order

log = logging.getLogger(__name__)

_NESTED = (list, dict)
_WHOLE_FLOAT = re.compile(r"-?[0-9]+\.0")


def gather(header: Header, rows: Rows, stem: str, reading: Reading) -> Iterator[Dialogue]:
    """A table's dialogues. Without a dialogue column, the rows are one dialogue called `stem`."""
    header = columns.with_true_text(header, Body(header, rows), reading.columns)
    body = Body(header, rows)
    header = columns.with_participants_apart(header, body, reading.columns)
    header = columns.without_saved_index(header, body)
    if not header.id_places:
        table = header.where.rpartition(",")[0] or header.where
        log.warning(
            f"{table} is read as one dialogue. If it holds several, "
            f"{TELL_APART} (data.columns.dialogue in fit)."
        )

    ids = _DialogueIds(header, stem)
    lists = ListFinder(header)
    most = limits.most_utterances(header.is_channel)
    sizes = count_rows(ids.beside(lists.watch(body())), most)
    body.check_pasted(ids.beside)
    body.note_totals()

    reader = _DialogueReader(lists.judged(), reading.missing)
    for id, own_rows in gather_rows(ids.beside(body()), sizes):
        yield reader.read(id.removesuffix(".0") if ids.are_floats else id, own_rows)
    reader.note_errors()


class _DialogueIds:
    """Reads the columns that say which dialogue each row belongs to."""

    def __init__(self, header: Header, default: str) -> None:
        self.header = header
        self.default = default
        self.spellings: dict[str, str] = {}  # each id as it first stood, by its key

    def beside(self, rows: Iterable[Row]) -> Iterator[tuple[str, str, list[Any]]]:
        """Each row, after its dialogue's id."""
        places = self.header.id_places
        id = self.default
        if not places:
            yield from ((id, where, row) for where, row in rows)
            return
        id_cells_of = itemgetter(*places)
        previous_cells = object()
        for where, row in rows:
            id_cells = id_cells_of(row)
            if id_cells != previous_cells:
                previous_cells = id_cells
                id = self._id_in(row, where)
            yield id, where, row

    @cached_property
    def are_floats(self) -> bool:
        """Whether all ids look like 7.0, which is how pandas may save 7. Ask after a full pass."""
        return bool(self.spellings) and all(map(_WHOLE_FLOAT.fullmatch, self.spellings.values()))

    def _id_in(self, row: list[Any], where: str) -> str:
        parts = []
        for place in self.header.id_places:
            parts.append(cells.text_of(row[place]))
            if not parts[-1] or parts[-1] in cells.ERRORS:
                cell = self.header.cell(where, place)
                raise InputError(f"{cell}: the row names no dialogue. Fill in its id.")
        id = "/".join(parts)
        first = self.spellings.setdefault(name_key(id), id)
        if id != first and normalize("NFKC", id) != normalize("NFKC", first):
            raise InputError(
                f'{where}: the dialogue "{id:.60}" differs only in letter case from "{first:.60}". '
                "Make the ids the same, or clearly different."
            )
        return first


class _DialogueReader:
    """Makes a dialogue of its rows."""

    def __init__(self, header: Header, missing: Sequence[str]) -> None:
        self.header = header
        self.own_columns = header.own_columns()
        self.errors = cells.ERRORS.intersection(cells.markers_with_errors(missing))
        self.error_cells: list[tuple[str, int]] = []  # the row and the column of each
        self.speaker_places = [
            (key, header.places[key]) for key in ("speaker", "role") if key in header.places
        ]
        markers = {label_key(marker) for marker in cells.markers_with_errors(missing)}

        @lru_cache(maxsize=4096, typed=True)  # a column of labels has few distinct cells
        def is_marker(cell: Label) -> bool:
            return label_key(cell) in markers

        self.is_marker = is_marker

    def read(self, id: str, rows: list[Row]) -> Dialogue:
        rows, turns = in_turn_order(rows, self.header)
        places = [where for where, _ in rows]
        utterances = [self._utterance(row, where) for where, row in rows]
        raw = {"id": id, "utterances": utterances}
        markers = self._read_gold(rows, raw)
        links.add_recorded_replies(utterances, rows, turns, self.header)
        if self.header.parents is not None:
            parents = [self._parents(row[self.header.parents], turns) for _, row in rows]
            raw |= links.gold_links(parents, turns, places)
        if self.header.predictions:
            self._read_predictions(rows, turns, raw)
        dialogue = Dialogue.parse(raw, f"{places[0]}, dialogue {id:.40}", places)
        dialogue.source = Source(self.own_columns, markers)
        return dialogue

    def note_errors(self) -> None:
        """Say how many cells showed a spreadsheet's error, and where the first one is."""
        if self.error_cells:
            count = counted(len(self.error_cells), "cell")
            log.warning(
                f"{self.header.cell(*self.error_cells[0])}: {count} with an error such as #N/A, "
                "from here on. A text is kept as it is shown, and any other counts as empty."
            )

    def _utterance(self, row: list[Any], where: str) -> dict[str, Any]:
        """Who speaks, and what they say."""
        utterance: dict[str, Any] = {}
        for key, place in self.speaker_places:
            name = _as_text(row[place])
            if name and not self._is_error(name, where, place):
                utterance[key] = name
        place = self.header.places["text"]
        utterance["text"] = _as_text(row[place])
        self._is_error(utterance["text"], where, place)
        return utterance

    def _is_error(self, cell: Any, where: str, place: int) -> bool:
        """Whether the cell shows a spreadsheet's error. If so, it is counted."""
        is_error = type(cell) is str and cell in self.errors
        if is_error:
            self.error_cells.append((where, place))
        return is_error

    def _read_gold(self, rows: list[Row], raw: dict[str, Any]) -> dict[tuple[int, str], str]:
        """Put the user's values into `raw`, and return the cells that meant "unlabelled"."""
        markers = {}
        for column in self.header.gold:
            is_turn = column.place == self.header.places.get("turn")
            for number, (where, row) in enumerate(rows):
                value = _filled(row[column.place])
                if value is None:
                    continue
                if is_turn and not (isinstance(value, str) and value in self.errors):
                    value = cells.bare_turn(value) if isinstance(value, str) else value
                elif not isinstance(value, _NESTED) and self.is_marker(value):
                    markers[number, column.key] = cells.text_of(value)
                    self._is_error(value, where, column.place)
                    continue
                if column.several:
                    value = cells.split(value, column.separator)
                item = raw if column.of_dialogue else raw["utterances"][number]
                if item.setdefault(column.field, value) != value:
                    cell = self.header.cell(where, column.place)
                    raise _conflict(column.name, column.of_dialogue, cell)
        return markers

    def _parents(self, cell: Any, turns: Turns) -> Any:
        """A row's gold parents, or None if it is not annotated."""
        cell = _filled(cell)
        if isinstance(cell, Label) and self.is_marker(cell):
            turn = cells.number(cell)
            return None if turn is None or turn not in turns else cell
        return cell

    def _read_predictions(self, rows: list[Row], turns: Turns, raw: dict[str, Any]) -> None:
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
    return cell if isinstance(cell, _NESTED) else cells.text_of(cell)


def _conflict(column: str, of_dialogue: bool, where: str) -> InputError:
    if of_dialogue:
        return InputError(f'{where}: "{column}" is one for a dialogue, but an earlier row differs.')
    return InputError(f'{where}: "{column}" differs from another column of the same field.')
