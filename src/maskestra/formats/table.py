"""CSV and TSV: one utterance a row."""

import csv
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from math import isfinite
from pathlib import Path
from unicodedata import normalize

from maskestra.dialogue import Dialogue, Utterance, label_key
from maskestra.errors import InputError
from maskestra.formats.header import USUAL_NAMES, Header, find_column, no_column, parse_header
from maskestra.formats.settings import Columns, Reading
from maskestra.formats.text import lines

log = logging.getLogger(__name__)

SEPARATORS = ",;\t|"
TITLE_LINES = 20  # the header is looked for this far down
csv.field_size_limit(max(csv.field_size_limit(), 2**24))

Row = tuple[int, list[str]]  # the line that it starts on, and its cells


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    opening = list(islice(lines(path, reading.encoding), TITLE_LINES))
    if not any(line.strip() for line in opening):
        return
    skipped, separator = _find_header(opening, reading.columns, path)
    rows = _rows(islice(lines(path, reading.encoding), skipped, None), separator, skipped, path)
    number, cells = next(rows)
    header = parse_header(cells, reading.columns, f"{path}, line {number}")
    if "dialogue" not in header.places:
        log.warning(
            f"{path} is read as one dialogue. If it holds several, name the column that tells "
            "them apart with --columns.dialogue (data.columns.dialogue in fit)."
        )

    missing = {label_key(marker) for marker in reading.missing}
    dialogues: dict[str, tuple[str, list[tuple[int, Utterance]]]] = {}
    rows = (row for row in rows if row[1] != cells)  # tables pasted together repeat the header
    for number, row in _fitted(rows, header, path):
        name = row[header.places["dialogue"]].strip() if "dialogue" in header.places else path.stem
        if not name:
            raise InputError(f"{path}, line {number}: the row names no dialogue. Fill in its id.")
        first_name, numbered = dialogues.setdefault(label_key(name), (name, []))
        if name != first_name and normalize("NFKC", name) != normalize("NFKC", first_name):
            raise InputError(
                f'{path}, line {number}: the dialogue "{name:.60}" differs only in letter case '
                f"from that of line {numbered[0][0]}. Make the ids the same, or clearly different."
            )
        numbered.append((number, _utterance(row, header, missing)))

    for name, numbered in dialogues.values():
        if "turn" in header.places:
            numbered = _in_turn_order(numbered, path)
        dialogue = Dialogue(id=name, utterances=[utterance for _, utterance in numbered])
        dialogue.origin = f"{path}, the dialogue from line {numbered[0][0]}"
        yield dialogue


def _find_header(opening: list[str], columns: Columns, path: Path) -> tuple[int, str]:
    """How many lines stand above the header, and its separator."""
    splits = []
    for number, line in enumerate(opening):
        for separator in SEPARATORS:
            with suppress(csv.Error):  # then this is not the separator
                splits.append(
                    (number, separator, next(csv.reader([line], delimiter=separator), []))
                )

    def width(cells: list[str]) -> int:
        return sum(bool(cell.strip()) for cell in cells)

    def known(cells: list[str]) -> int:
        """A title such as "Transcript" can look like a text column, but like nothing else."""
        found = {find_column(cells, name, getattr(columns, name, None)) for name in USUAL_NAMES}
        return min(len(found - {None}), 2)

    headers = [split for split in splits if find_column(split[2], "text", columns.text) is not None]
    if not headers:
        number, _, cells = max(splits, key=lambda split: min(width(split[2]), 2))
        raise no_column("text", columns.text, cells, f"{path}, line {number + 1}")
    number, separator, _ = max(headers, key=lambda split: known(split[2]))
    return number, separator


def _rows(text: Iterable[str], separator: str, skipped: int, path: Path) -> Iterator[Row]:
    reader = csv.reader(text, delimiter=separator, strict=True, skipinitialspace=True)
    number = skipped + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: {error}. A cell that opens with a quote must close with "
            "one, and a quote inside it is written twice."
        ) from None


def _fitted(rows: Iterable[Row], header: Header, path: Path) -> Iterator[Row]:
    """The rows at the header's width.

    Some programs leave out empty cells at the end, and some end every row with a separator. One
    row that is wider than the rest has a separator in its text, even if its last cell is empty.
    """
    width, first = len(header.names), None
    for number, cells in rows:
        first = first or (number, cells)
        if len(cells) < len(first[1]) > width:
            number, cells = first
        elif (
            header.places["text"] < len(cells) <= max(width, len(first[1]))
            and not "".join(cells[width:]).strip()
        ):
            yield number, cells + [""] * (width - len(cells))
            continue
        raise InputError(
            f"{path}, line {number}: the row has {len(cells)} cells and the header {width}. "
            "A cell that holds a separator or a line break must be in double quotes."
        )


def _utterance(row: list[str], header: Header, missing: set[str]) -> Utterance:
    utterance = Utterance()
    for key in ("speaker", "role"):
        if key in header.places and (cell := row[header.places[key]].strip()):
            utterance[key] = cell
    utterance["text"] = row[header.places["text"]].strip()
    for field, place in header.fields.items():
        if (cell := row[place].strip()) and label_key(cell) not in missing:
            utterance[field] = cell
    return utterance


def _in_turn_order(rows: list[tuple[int, Utterance]], path: Path) -> list[tuple[int, Utterance]]:
    """Adjacent rows may share a turn, as the sentences of one turn do."""
    turns: dict[float, list[tuple[int, Utterance]]] = {}
    previous = None
    for number, utterance in rows:
        cell, turn = utterance.get("turn", ""), float("nan")
        with suppress(ValueError):
            turn = float(cell)
        if not isfinite(turn):
            raise InputError(
                f'{path}, line {number}: the turn "{cell:.40}" is not a number. '
                "Correct it, or rename the column if it does not order the rows."
            )
        if turn in turns and turn != previous:
            raise InputError(
                f"{path}, line {number}: turn {cell} is also on line {turns[turn][0][0]}. If these "
                "are two dialogues, name the column that tells them apart with --columns.dialogue."
            )
        turns.setdefault(turn, []).append((number, utterance))
        previous = turn
    return [row for turn in sorted(turns) for row in turns[turn]]
