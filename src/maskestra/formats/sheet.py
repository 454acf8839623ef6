"""Dialogues as a sheet, one utterance a row, which reads back as the same dialogues."""

import csv
import io
import logging
from collections.abc import Iterable, Iterator
from itertools import pairwise
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import msgspec

from maskestra.dialogue import Dialogue, Label, Link, label_key
from maskestra.errors import InputError
from maskestra.formats import cells
from maskestra.formats.cells import OF_DIALOGUE, ORDER, PARENTS, PREDICTED, PROBABILITY, SEVERAL
from maskestra.formats.jsonl import encoded

log = logging.getLogger(__name__)

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
ID, NUMBER = " id", " number"  # keys of a row that no field has
Cell = str | int | float


def write_csv(dialogues: Iterable[Dialogue], file: BinaryIO, separator: str = ",") -> None:
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")  # Excel needs the mark to see UTF-8
    # Every cell is quoted, since a spreadsheet may also split at a semicolon within one.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    for row in _table(dialogues):
        writer.writerow([cells.guarded(x) if isinstance(x, str) else x for x in row])
    text.detach()


def write_xlsx(dialogues: Iterable[Dialogue], file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True}) as book:
        sheet, number, row = book.add_worksheet("utterances"), 0, list[Cell]()
        as_text = {"num_format": "@", "valign": "top"}  # what is typed there stays text too
        text, bold = (book.add_format(as_text | x) for x in ({"text_wrap": True}, {"bold": True}))
        numeric = book.add_format({"valign": "top"})
        for number, row in enumerate(_table(dialogues)):
            longest = max(len(str(cell)) for cell in row)
            if number >= EXCEL_ROWS or len(row) > EXCEL_COLUMNS or longest > EXCEL_CHARACTERS:
                raise InputError(
                    f"Row {number + 1:,} is beyond what Excel holds: {EXCEL_ROWS:,} rows, and "
                    f"{EXCEL_CHARACTERS:,} characters a cell. End the name in .csv or .jsonl."
                )
            for place, cell in enumerate(row):
                if not number:
                    wide = label_key(cell) == "text" or "summary" in str(cell)
                    sheet.set_column(
                        place, place, 70 if wide else max(len(str(cell)) + 4, 14), text
                    )
                if not isinstance(cell, str):
                    sheet.write_number(number, place, cell, numeric)
                elif cell.startswith("<r>") and cell.endswith("</r>"):  # else it is written as XML
                    sheet.write_rich_string(number, place, cell[:1], text, cell[1:], text)
                elif cell:
                    sheet.write_string(number, place, cell, text if number else bold)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, number, len(row) - 1)


def _table(dialogues: Iterable[Dialogue]) -> Iterator[list[Cell]]:
    """The header and then the rows, which wait on disk until all the columns are known."""
    names: dict[str, str] = {}  # by key: the user's name for the column
    keys: dict[str, bool] = {}  # whether it holds lists
    ids: set[str] = set()
    own_turns, any_turns = True, False
    with TemporaryFile() as spool:
        for dialogue in dialogues:
            if not dialogue.utterances:
                log.warning(f"{dialogue.origin} has no utterance, so it has no row.")
                continue
            names = names | {k: x for k, x in dialogue.source.columns.items() if k not in names}
            own_turns = own_turns and _is_numbered(dialogue)
            any_turns |= any("turn" in utterance for utterance in dialogue.utterances)
            rows = _rows(dialogue, _new_id(dialogue, ids))
            for key, value in (item for row in rows for item in row.items()):
                keys[key] = keys.get(key, False) or _is_list(value)
            spool.write(encoded(rows, dialogue.origin) + b"\n")

        own_turns &= any_turns
        columns = _columns(names, keys, own_turns, any_turns)
        yield list(columns.values())
        spool.seek(0)
        for line in spool:
            rows = msgspec.json.decode(line)
            turns = [
                _whole(cells.number(row["turn"])) if own_turns else row[NUMBER] for row in rows
            ]
            for row, turn in zip(rows, turns, strict=True):
                row["turn" if own_turns else NUMBER] = turn
                for key in row.keys() & {PARENTS + SEVERAL, PREDICTED + PARENTS + SEVERAL}:
                    row[key] = [cells.parent(Link(link), turns) for link in row[key]]
                yield [_cell(row.get(key), name.endswith(SEVERAL)) for key, name in columns.items()]


def _is_numbered(dialogue: Dialogue) -> bool:
    """Whether its own turn numbers can put its rows in order again."""
    turns = [x for u in dialogue.utterances if (x := cells.number(u.get("turn"))) is not None]
    return len(turns) == len(dialogue.utterances) and all(a < b for a, b in pairwise(turns))


def _new_id(dialogue: Dialogue, taken: set[str]) -> str:
    """Rows with one id would be read back as one dialogue."""
    given = "" if dialogue.id is None else str(dialogue.id).strip()
    name = given or f"dialogue-{len(taken) + 1}"
    while label_key(name) in taken:
        name += f" ({len(taken) + 1})"
    taken.add(label_key(name))
    return name


def _rows(dialogue: Dialogue, id: str) -> list[dict[str, Any]]:
    rows = []
    for number, utterance in enumerate(dialogue.utterances):
        fields = {key: x for key, x in utterance.items() if key != "predicted"}
        rows.append({ID: id, NUMBER: number + 1, **fields})
        _add_predictions(rows[-1], utterance.predicted, "")
    for (number, field), marker in dialogue.source.markers.items():
        if number < len(rows) and rows[number].get(field) is None:
            rows[number][field] = marker
    own = ("id", "utterances", "links", "predicted")
    rows[0] |= {OF_DIALOGUE + key: x for key, x in dialogue.items() if key not in own}
    predicted = {k: x for k, x in dialogue.predicted.items() if k not in ("links", "candidates")}
    if isinstance(cited := predicted.get("references"), list):
        parts = (
            [x.get(key) for x in cited if isinstance(x, dict)] for key in ("id", "probability")
        )
        predicted["references"] = dict(zip(("value", "probability"), parts, strict=True))
    _add_predictions(rows[0], predicted, OF_DIALOGUE)
    for key, links in (
        (PARENTS, dialogue.links),
        (PREDICTED + PARENTS, dialogue.predicted_links()),
    ):
        if links is not None:
            rows[0].setdefault(key + SEVERAL, [])
            for link in links:
                rows[link.target].setdefault(key + SEVERAL, []).append(link)
    return rows


def _add_predictions(row: dict[str, Any], predicted: dict[str, Any], prefix: str) -> None:
    for field, prediction in predicted.items():
        key = prefix + PREDICTED + field
        if not isinstance(prediction, dict) or "value" not in prediction:
            row[key] = prediction
            continue
        chance = prediction.get("probability")
        row[key] = prediction["value"]
        row[key + PROBABILITY] = (
            [_short(x) for x in chance] if isinstance(chance, list) else _short(chance)
        )
        for label, chance in dict(prediction.get("probabilities") or {}).items():
            row[f"{key}: {label}"] = _short(chance)


def _short(chance: Any) -> Any:
    return round(chance, 6) if isinstance(chance, float) else chance


def _columns(
    names: dict[str, str], keys: dict[str, bool], own_turns: bool, any_turns: bool
) -> dict[str, str]:
    """Each column's name by its key: the user's columns, the other fields, then the predictions,
    each after the column for correcting it."""
    columns = {ID if key == "id" else key: name for key, name in names.items()}
    lacking = {ID: "dialogue_id"} | (
        {"turn": "turn"}
        if own_turns
        else {NUMBER: ORDER if any_turns or "turn" in names else "turn"}
    )
    columns = {key: name for key, name in lacking.items() if key not in columns} | columns
    guesses = [
        key
        for key in keys
        if key.removeprefix(OF_DIALOGUE).startswith(PREDICTED) and key not in columns
    ]
    for key in ["speaker", "role", "text", *keys]:
        if (key in keys or key == "text") and key not in guesses and key != NUMBER:
            columns.setdefault(key, key)
    for key in guesses:
        gold = key.replace(PREDICTED, "", 1)
        if key + PROBABILITY in keys or gold in (OF_DIALOGUE + "summary", PARENTS + SEVERAL):
            gold = (
                gold.removeprefix(OF_DIALOGUE)
                if gold.removeprefix(OF_DIALOGUE) in columns
                else gold
            )
            columns.setdefault(gold, gold)
            keys[gold] = keys.get(gold, False) or keys[key]
        columns[key] = key
    if not guesses:
        columns.setdefault("label", "label")
    taken: set[str] = set()
    for key, name in columns.items():
        name += SEVERAL * (keys.get(key, False) and not name.endswith(SEVERAL))
        while name in taken:
            name += "_"
        taken.add(name)
        columns[key] = name
    return columns


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(x, Label | None) for x in value)


def _whole(number: Any) -> Any:
    return int(number) if number == int(number) else number


def _cell(value: Any, several: bool) -> Cell:
    if value is None or (isinstance(value, str) and not several):
        return value or ""
    if several and not isinstance(value, dict):
        return cells.joined(value if isinstance(value, list) else [value])
    exact = type(value) in (int, float) and abs(value) < 1e15  # Excel keeps 15 digits
    return value if exact else msgspec.json.encode(value).decode()
