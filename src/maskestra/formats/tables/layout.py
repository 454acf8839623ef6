"""Dialogues as rows and columns, which read back as the same dialogues in any order of rows."""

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
    OF_DIALOGUE,
    ORDER,
    PARENTS,
    PREDICTED,
    PROBABILITY,
    SEVERAL,
)

log = logging.getLogger(__name__)

ID, NUMBER = " id", " number"  # keys of a row that no field has
GOLD_LINKS, PREDICTED_LINKS = PARENTS + SEVERAL, PREDICTED + PARENTS + SEVERAL
Cell = str | int | float
Row = dict[str, Any]


def table_of(dialogues: Iterable[Dialogue]) -> Iterator[list[Cell]]:
    """The header and then the rows, which wait on disk until all the columns are known."""
    layout = _Layout()
    with TemporaryFile() as spool:
        for dialogue in dialogues:
            if dialogue.utterances:
                spool.write(encoded(layout.add(dialogue), dialogue.origin) + b"\n")
            else:
                log.warning(f"{dialogue.origin} has no utterance, so it has no row.")
        columns = layout.columns()
        yield list(columns.values())
        spool.seek(0)
        for line in spool:
            for row in layout.numbered(msgspec.json.decode(line)):
                yield [_cell(row.get(key), name.endswith(SEVERAL)) for key, name in columns.items()]


class _Layout:
    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # the user's columns, by key
        self.several: dict[str, bool] = {}  # every key, and whether it holds lists
        self.guesses: dict[str, str | None] = {}  # predictions' keys, and where each is corrected
        self.ids: set[str] = set()
        self.own_turns = True  # whether the user's turn numbers can put the rows in order again

    def add(self, dialogue: Dialogue) -> list[Row]:
        for key, name in dialogue.source.columns.items():
            self.names.setdefault(ID if key == "id" else key, name)
        turns = [x for u in dialogue.utterances if (x := cells.number(u.get("turn"))) is not None]
        rising = all(a < b for a, b in pairwise(turns))
        self.own_turns &= rising and len(turns) == len(dialogue.utterances)

        id, rows = self._new_id(dialogue), []
        for number, utterance in enumerate(dialogue.utterances, 1):
            rows.append({ID: id, NUMBER: number, **utterance})
            self._add_predictions(rows[-1], rows[-1].pop("predicted", None) or {}, "")
        for (number, field), marker in dialogue.source.markers.items():
            if number < len(rows) and rows[number].get(field) is None:
                rows[number][field] = marker
        own = ("id", "utterances", "links", "predicted")
        rows[0] |= {OF_DIALOGUE + key: x for key, x in dialogue.items() if key not in own}
        self._add_predictions(rows[0], _without_links(dialogue.predicted), OF_DIALOGUE)
        self._add_links(rows, dialogue)
        for key, value in (item for row in rows for item in row.items()):
            self.several[key] = self.several.get(key, False) or _is_list(value)
        return rows

    def _new_id(self, dialogue: Dialogue) -> str:
        """Rows with one id would be read back as one dialogue."""
        name = ("" if dialogue.id is None else str(dialogue.id).strip()) or "dialogue"
        while name_key(name) in self.ids:
            name += f" ({len(self.ids) + 1})"
        self.ids.add(name_key(name))
        return name

    def _add_predictions(self, row: Row, predicted: dict[str, Any], prefix: str) -> None:
        for field, prediction in predicted.items():
            key, tag = (
                prefix + PREDICTED + field,
                isinstance(prediction, dict) and "value" in prediction,
            )
            if key in row:  # a column of the user's has that name
                row[f"{key}_"] = row[key]
            self.guesses.setdefault(key, prefix + field if tag or field == "summary" else None)
            row[key] = prediction["value"] if tag else prediction
            if tag:
                chances = {key + PROBABILITY: prediction.get("probability")}
                chances |= {
                    f"{key}: {x}": p for x, p in dict(prediction.get("probabilities") or {}).items()
                }
                self.guesses |= dict.fromkeys(chances)
                row |= {name: _rounded(chance) for name, chance in chances.items()}

    def _add_links(self, rows: list[Row], dialogue: Dialogue) -> None:
        given = {GOLD_LINKS: dialogue.links, PREDICTED_LINKS: dialogue.predicted_links()}
        for key, links in given.items():
            if links is not None:
                rows[0].setdefault(key, [])
                for link in links:
                    rows[link.target].setdefault(key, []).append(link)
        if given[PREDICTED_LINKS] is not None:
            key = PREDICTED + PARENTS + PROBABILITY
            self.guesses |= {PREDICTED_LINKS: GOLD_LINKS, key: None}
            for row in rows:  # that of the likeliest, to sort by
                chances = [
                    x["probability"] for x in row.get(PREDICTED_LINKS, ()) if "probability" in x
                ]
                row[key] = _rounded(max(chances, default=None))

    def columns(self) -> dict[str, str]:
        """By key: the user's columns, the other fields, then each prediction after its gold."""
        first = {ID: "dialogue_id"}
        if self.own_turns:
            first["turn"] = "turn"
        else:
            first[NUMBER] = ORDER if "turn" in self.several or "turn" in self.names else "turn"
        columns = {key: name for key, name in first.items() if key not in self.names} | self.names
        for key in [*(k for k in ("speaker", "role") if k in self.several), "text", *self.several]:
            if key not in self.guesses and key != NUMBER:
                columns.setdefault(key, key)
        for key, gold in (self.guesses or {"label": None}).items():
            if gold and gold.removeprefix(OF_DIALOGUE) not in columns:
                columns.setdefault(gold, gold)
                self.several[gold] = self.several.get(gold) or self.several[key]
            columns.setdefault(key, key)
        taken: set[str] = set()
        for key, name in columns.items():
            name += SEVERAL * (self.several.get(key, False) and not name.endswith(SEVERAL))
            while name in taken:
                name += "_"
            taken.add(name)
            columns[key] = name
        return columns

    def numbered(self, rows: list[Row]) -> list[Row]:
        """With numbers for turns, and with links as their parents' turns."""
        if self.own_turns:
            for row in rows:
                turn = cells.number(row["turn"]) or 0.0
                row[NUMBER] = row["turn"] = int(turn) if turn.is_integer() else turn
        turns = [row[NUMBER] for row in rows]
        for row in rows:
            for key in row.keys() & {GOLD_LINKS, PREDICTED_LINKS}:
                row[key] = [cells.parent(Link(link), turns) for link in row[key]]
        return rows


def _without_links(predicted: dict[str, Any]) -> dict[str, Any]:
    rest = {key: x for key, x in predicted.items() if key not in ("links", "candidates")}
    if isinstance(rest.get("references"), list):
        rest["references"] = cells.as_tag(rest["references"])
    return rest


def _rounded(chance: Any) -> Any:
    if isinstance(chance, list):
        return [*map(_rounded, chance)]
    return round(chance, 6) if isinstance(chance, float) else chance


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(x, Label | None) for x in value)


def _cell(value: Any, several: bool) -> Cell:
    if value is None or (isinstance(value, str) and not several):
        return value or ""
    if several and not isinstance(value, dict):
        return cells.joined(value if isinstance(value, list) else [value])
    exact = type(value) in (int, float) and abs(value) < 1e15  # Excel keeps 15 digits
    return value if exact else msgspec.json.encode(value).decode()
