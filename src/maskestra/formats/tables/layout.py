"""Dialogues as rows and columns, which read back as the same dialogues in any order of rows."""

import json
import logging
from collections.abc import Iterable, Iterator
from itertools import pairwise
from tempfile import TemporaryFile
from typing import Any

import msgspec

from maskestra.dialogue import Dialogue, Label, Link, name_key
from maskestra.formats.jsonl import encoded
from maskestra.formats.tables import cells
from maskestra.formats.tables.cells import (
    EACH_LABEL,
    OF_DIALOGUE,
    ORDER,
    PREDICTED,
    REPLY_TO,
    SEVERAL,
    THREAD,
)
from maskestra.formats.tables.header import DIALOGUE_ID, GOLD_LINKS
from maskestra.formats.tables.predictions import (
    LINK_PROBABILITIES,
    LINK_PROBABILITY,
    LINKS,
    LINKS_SEEN,
)

log = logging.getLogger(__name__)

Cell = str | int | float
Row = dict[str, Any]  # an utterance's values, by the keys of their columns

ID, NUMBER = " id", " number"  # keys of a row that no field has
REPLY, OPENER = " reply", " opener"  # likewise, for the indices in `reply_to` and `thread`
_OUR_NAMES = {REPLY: REPLY_TO, OPENER: THREAD}
DECIMALS = 6  # of a probability in a file
_LAID_OUT_APART = ("id", "utterances", "links", "links_annotated", "predicted")
_ABOUT_LINKS = ("links", "links_seen", "candidates")


def table_of(dialogues: Iterable[Dialogue], typed: bool = False) -> Iterator[list[Any]]:
    """The header and then the rows, which wait on disk until all the columns are known.

    A file's cells are text and numbers. Cells that are `typed`, for a DataFrame, are exact, and
    may also be true, false, an object or None.
    """
    layout = _Layout(typed)
    make_cell = _typed_cell if typed else _file_cell
    with TemporaryFile() as spool:
        for dialogue in dialogues:
            if dialogue.utterances:
                rows = layout.add(dialogue.with_plain_values())
                spool.write(encoded(rows, dialogue.origin) + b"\n")
            else:
                log.warning(f"{dialogue.origin} has no utterance, so it has no row.")
        columns = layout.columns()
        yield list(columns.values())
        keys = [(str(key), key in layout.list_keys) for key in columns]
        spool.seek(0)
        for line in spool:
            for row in layout.numbered(msgspec.json.decode(line)):
                yield [make_cell(row.get(key), holds_lists) for key, holds_lists in keys]


class _Layout:
    """Turns each dialogue into rows, and learns on the way which columns the table needs."""

    def __init__(self, exact: bool) -> None:
        self.exact = exact  # whether probabilities keep all their digits
        self.own_names: dict[str, str] = {}  # the user's names of columns, by key
        self.keys: dict[str, Any] = {}  # every key of any row, in order
        self.list_keys: set[str] = set()  # the keys that hold a list in some row
        self.predictions: dict[str, str | None] = {}  # their keys, each with its gold value's key
        self.ids: set[str] = set()
        self.own_turns = True  # whether the user's turn numbers can put the rows in order again

    def add(self, dialogue: Dialogue) -> list[Row]:
        for key, name in dialogue.source.columns.items():
            self.own_names.setdefault(ID if key == DIALOGUE_ID else key, name)
        self.own_turns = self.own_turns and _has_rising_turns(dialogue)

        id = self._distinct_id(dialogue)
        rows = []
        for number, utterance in enumerate(dialogue.utterances, 1):
            row = {ID: id, NUMBER: number, **utterance}
            for field, prediction in (row.pop("predicted", None) or {}).items():
                self._add_prediction(row, "", field, prediction)
            rows.append(row)
        self._add_dialogue_values(rows[0], dialogue)
        for (number, key), marker in dialogue.source.markers.items():
            if number < len(rows) and rows[number].get(key) is None:
                rows[number][key] = marker
        self._add_recorded_replies(rows, dialogue)
        self._add_gold_links(rows, dialogue)
        self._add_predicted_links(rows, dialogue)

        for row in rows:
            self.keys.update(row)
            for key, value in row.items():
                if isinstance(value, list | tuple) and _are_labels(value):
                    self.list_keys.add(key)
        return rows

    def _distinct_id(self, dialogue: Dialogue) -> str:
        """Rows with one id would be read back as one dialogue."""
        id = cells.text_of(dialogue.id) or "dialogue"
        while name_key(id) in self.ids:
            id += f" ({len(self.ids) + 1})"
        self.ids.add(name_key(id))
        return id

    def _add_dialogue_values(self, first_row: Row, dialogue: Dialogue) -> None:
        for field, value in dialogue.items():
            if field not in _LAID_OUT_APART:
                first_row[f"{OF_DIALOGUE}{field}"] = value
        for field, prediction in dialogue.predicted.items():
            if field == "references" and isinstance(prediction, list):
                prediction = cells.as_tag(prediction)
            if field not in _ABOUT_LINKS:
                self._add_prediction(first_row, OF_DIALOGUE, field, prediction)

    def _add_prediction(self, row: Row, prefix: str, field: str, prediction: Any) -> None:
        key = f"{prefix}{PREDICTED}{field}"
        if key in row:  # a column of the user's has that name
            row[f"{key}_"] = row[key]
        is_tag = isinstance(prediction, dict) and "value" in prediction
        if key not in self.predictions:
            self.predictions[key] = f"{prefix}{field}" if is_tag or field == "summary" else None
        if not is_tag:
            row[key] = prediction
            return
        row[key] = prediction["value"]
        for ending, value in self._details(prediction).items():
            row[key + ending] = value
            self.predictions[key + ending] = None

    def _details(self, tag: dict[str, Any]) -> dict[str, Any]:
        """What stands beside a tag's value, by the endings of the columns' names."""
        details = {"_probability": self._rounded(tag.get("probability"))}
        if tag.get("seen") is not None:
            details["_seen"] = tag["seen"]
        # Bare, a marker such as NA or a code such as None would be an empty cell to pandas.
        if tag.get("missing") is not None:
            details[f"_missing{SEVERAL}"] = json.dumps(tag["missing"], ensure_ascii=False)
        if tag.get("blank") is not None:
            details["_blank"] = cells.quoted(str(tag["blank"]))
        if isinstance(tag.get("probabilities"), dict):
            for label, probability in tag["probabilities"].items():
                details[f"{EACH_LABEL}{label}"] = self._rounded(probability)
        return details

    def _add_recorded_replies(self, rows: list[Row], dialogue: Dialogue) -> None:
        for index in dialogue.recorded_replies():
            rows[index][REPLY] = rows[index].pop("reply_to")
        for index in dialogue.recorded_threads():
            rows[index][OPENER] = rows[index].pop("thread")

    def _add_gold_links(self, rows: list[Row], dialogue: Dialogue) -> None:
        for index in dialogue.links_annotated:
            rows[index][GOLD_LINKS] = []
        for link in dialogue.links or ():
            rows[link.target][GOLD_LINKS].append(link)

    def _add_predicted_links(self, rows: list[Row], dialogue: Dialogue) -> None:
        links = dialogue.predicted_links()
        if links is not None:
            self.predictions |= {LINKS: GOLD_LINKS, LINK_PROBABILITY: None}
            for row in rows:
                row[LINKS] = []
            for link in links:
                rows[link.target][LINKS].append(link)
            for row in rows:
                self._add_link_probabilities(row)
        seen = dialogue.predicted.get("links_seen")
        if isinstance(seen, list | tuple):
            self.predictions[LINKS_SEEN] = None
            for row, entry in zip(rows, seen, strict=False):
                row[LINKS_SEEN] = entry

    def _add_link_probabilities(self, row: Row) -> None:
        probabilities = [self._rounded(link.get("probability")) for link in row[LINKS]]
        known = [probability for probability in probabilities if probability is not None]
        row[LINK_PROBABILITY] = max(known, default=None)
        if known and len(probabilities) > 1:
            row[LINK_PROBABILITIES] = probabilities
            self.predictions[LINK_PROBABILITIES] = None

    def _rounded(self, probability: Any) -> Any:
        if isinstance(probability, list):
            return [self._rounded(each) for each in probability]
        if isinstance(probability, float) and not self.exact:
            return round(probability, DECIMALS)
        return probability

    def columns(self) -> dict[str, str]:
        """The names by key: the user's columns, the other fields, then the predictions.

        Before each prediction stands a column for its gold value, unless the user has one.
        """
        self.list_keys |= {GOLD_LINKS, LINKS}
        columns = self._leading_columns() | self.own_names
        speaker_keys = [key for key in ("speaker", "role") if key in self.keys]
        for key in [*speaker_keys, "text", *self.keys]:
            if key not in self.predictions and key != NUMBER:
                columns.setdefault(key, _OUR_NAMES.get(key, key))

        named_as_lists = set(self.list_keys)
        for key, gold in self.predictions.items():
            if gold is not None:
                if gold.removeprefix(OF_DIALOGUE) in columns:  # a dialogue's, given on its rows
                    gold = gold.removeprefix(OF_DIALOGUE)
                columns.setdefault(gold, gold)
                if key in self.list_keys:
                    named_as_lists.add(gold)
            columns.setdefault(key, key)
        if not self.predictions:
            columns.setdefault("label", "label")
        return _distinct_names(columns, named_as_lists)

    def _leading_columns(self) -> dict[str, str]:
        """The dialogue and the turn, as far as the user's columns lack them."""
        leading = {ID: "dialogue_id"}
        if self.own_turns:
            leading["turn"] = "turn"
        elif "turn" in self.keys or "turn" in self.own_names:
            leading[NUMBER] = ORDER
        else:
            leading[NUMBER] = "turn"
        return {key: name for key, name in leading.items() if key not in self.own_names}

    def numbered(self, rows: list[Row]) -> list[Row]:
        """A dialogue's rows with numbers for turns, and with links as their parents' turns."""
        if self.own_turns:
            for row in rows:
                turn = cells.number(row["turn"]) or 0.0
                row[NUMBER] = row["turn"] = int(turn) if turn.is_integer() else turn
        turns = [row[NUMBER] for row in rows]
        for key in self.keys.keys() & {GOLD_LINKS, LINKS}:
            for row in rows:
                if key in row:
                    row[key] = [cells.parent(Link(link), turns) for link in row[key]]
        for key in self.keys.keys() & {REPLY, OPENER}:
            for row in rows:
                if key in row:
                    row[key] = turns[row[key]]
        return rows


def _has_rising_turns(dialogue: Dialogue) -> bool:
    turns = []
    for utterance in dialogue.utterances:
        turn = cells.number(utterance.get("turn"))
        if turn is None:
            return False
        turns.append(turn)
    return all(earlier < later for earlier, later in pairwise(turns))


def _distinct_names(columns: dict[str, str], list_keys: set[str]) -> dict[str, str]:
    """The names, with `[]` after those of lists and `_` after any that is taken."""
    names = {}
    taken = set()
    for key, name in columns.items():
        name = str(name)
        if key in list_keys and not name.endswith(SEVERAL):
            name += SEVERAL
        while name in taken:
            name += "_"
        taken.add(name)
        names[key] = name
    return names


def _are_labels(values: Iterable[Any]) -> bool:
    return all(isinstance(value, Label | None) for value in values)


def _typed_cell(value: Any, holds_lists: bool) -> Any:
    if value is None or value == "":
        return None
    if holds_lists and not isinstance(value, dict):
        return cells.joined(value if isinstance(value, list) else [value])
    return value


def _file_cell(value: Any, holds_lists: bool) -> Cell:
    if value is None:
        return ""
    if holds_lists:
        value = _typed_cell(value, holds_lists) or ""
    if isinstance(value, str):
        return value
    if type(value) in (int, float) and abs(value) < 1e15:  # Excel keeps 15 digits
        return value
    return msgspec.json.encode(value).decode()
