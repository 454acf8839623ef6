"""The columns that hold predictions, and how they are read. None of them is ever a gold field."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from maskestra.formats.tables import cells
from maskestra.formats.tables.cells import (
    EACH_LABEL,
    OF_DIALOGUE,
    PARENTS,
    PREDICTED,
    SEVERAL,
    TAG_DETAILS,
)

LINKS = PREDICTED + PARENTS + SEVERAL
LINK_PROBABILITY = f"{PREDICTED}{PARENTS}_probability"  # that of the likeliest parent, to sort by
LINK_PROBABILITIES = f"{PREDICTED}{PARENTS}_probabilities{SEVERAL}"  # if it has several parents
LINKS_SEEN = f"{PREDICTED}{PARENTS}_seen"
LINK_COLUMNS = (LINKS, LINK_PROBABILITY, LINK_PROBABILITIES, LINKS_SEEN)

# The predictions for a whole dialogue that take one cell each, by their columns.
SINGLE_CELLS = {
    OF_DIALOGUE + PREDICTED + key: key
    for key in ("summary", "summary_seen", "references_seen", "reference_probabilities")
}

_IN_ANY_CASE = re.compile(
    r"(?is)(?P<owner>(?:dialogue\.)?)predicted_(?P<field>.+?)"
    rf"(?P<detail>(?:_(?:{'|'.join(TAG_DETAILS)}|probabilities))?(?:\[\])?)(?P<label>(?:: .*)?)"
)


@dataclass(frozen=True)
class TagColumns:
    """The columns of one tag's predictions."""

    field: str
    of_dialogue: bool
    value: str | None  # None if a user has deleted this column and left the others
    details: dict[str, str]  # the columns of the probability, `seen` and so on, by those keys
    labels: dict[str, str]  # the column of each label's probability, by label

    @property
    def several(self) -> bool:
        """Whether each prediction is a list of labels."""
        return self.value is not None and self.value.endswith(SEVERAL)

    @property
    def columns(self) -> list[str]:
        """The names of all the columns."""
        return [*filter(None, [self.value]), *self.details.values(), *self.labels.values()]

    def read(self, row: dict[str, Any]) -> dict[str, Any] | None:
        """The prediction in a row's cells, if it has one."""
        if self.value not in row:
            return None
        value = row[self.value]
        prediction = {"value": cells.split(value) if self.several else value}
        for key, column in self.details.items():
            if column in row:
                prediction[key] = self._detail(key, row[column])
        if self.labels:
            probabilities = {
                label: cells.number(row[column])
                for label, column in self.labels.items()
                if column in row
            }
            if probabilities:
                prediction["probabilities"] = probabilities
        return prediction

    def _detail(self, key: str, cell: Any) -> Any:
        if key == "probability":
            return [*map(cells.number, cells.split(cell))] if self.several else cells.number(cell)
        if key == "missing":
            return [str(marker) for marker in cells.split(cell)]
        return cells.unquoted(cell)


def find_predictions(fields: dict[str, int]) -> tuple[dict[str, int], list[TagColumns]]:
    """The places of the columns of predictions, by the names that we write, and their tags.

    `fields` has the places of all columns that might be such.
    """
    spellings = {name.removesuffix(SEVERAL).lower(): name.removesuffix(SEVERAL) for name in fields}
    columns = {_as_written(name, spellings): place for name, place in fields.items()} | fields
    tags = _find_tags(columns)
    predicted = {*LINK_COLUMNS, *SINGLE_CELLS}.union(*(tag.columns for tag in tags))
    return {name: place for name, place in columns.items() if name in predicted}, tags


def _as_written(name: str, spellings: dict[str, str]) -> str:
    """Undo a change of case, as in `PREDICTED_ACT_SEEN`. The field is spelt as its gold column."""
    match = _IN_ANY_CASE.fullmatch(name)
    if match is None or name.removeprefix(OF_DIALOGUE).startswith(PREDICTED):
        return name
    owner, field, detail = (match[part].lower() for part in ("owner", "field", "detail"))
    in_lower_case = f"{owner}{PREDICTED}{field}{detail}"
    if in_lower_case in (*LINK_COLUMNS, *SINGLE_CELLS):
        return in_lower_case
    gold = spellings.get(owner + field) or spellings.get(field, field)
    return f"{owner}{PREDICTED}{gold.removeprefix(OF_DIALOGUE)}{detail}{match['label']}"


def _find_tags(columns: Iterable[str]) -> list[TagColumns]:
    """The tags that a table has predictions for.

    A lone `predicted_x` is a column of the user's own. Ours come in a group, which has a
    probability or `seen` among it.
    """
    candidates = [
        column
        for column in columns
        if column.removeprefix(OF_DIALOGUE).startswith(PREDICTED)
        and column not in LINK_COLUMNS
        and column not in SINGLE_CELLS
    ]
    details: dict[str, dict[str, str]] = defaultdict(dict)  # by the name of the value's column
    for column in candidates:
        name, _, key = column.removesuffix(SEVERAL).rpartition("_")
        if key in TAG_DETAILS and name.removeprefix(OF_DIALOGUE).startswith(PREDICTED):
            details[name][key] = column
    values = {column.removesuffix(SEVERAL): column for column in candidates}
    labels: dict[str, dict[str, str]] = defaultdict(dict)
    for column in candidates:
        for name, label in _splits(column):
            labels[name][label] = column

    tags = []
    for name, found in details.items():
        field = name.removeprefix(OF_DIALOGUE).removeprefix(PREDICTED)
        tag = TagColumns(field, name.startswith(OF_DIALOGUE), values.get(name), found, labels[name])
        if len(tag.columns) > 1 and ("probability" in found or "seen" in found):
            tags.append(tag)
    return tags


def _splits(column: str) -> Iterator[tuple[str, str]]:
    """Each way to read `predicted_FIELD: LABEL`, since a field may have a colon in it too."""
    parts = column.split(EACH_LABEL, 4)
    for cut in range(1, len(parts)):
        yield EACH_LABEL.join(parts[:cut]), EACH_LABEL.join(parts[cut:])


def read_single_cell(key: str, cell: Any) -> Any:
    """One of the `SINGLE_CELLS`. The references' probabilities are an object in JSON."""
    if key == "reference_probabilities" and isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell
