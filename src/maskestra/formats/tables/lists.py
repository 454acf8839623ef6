"""Find the columns whose cells hold several labels, although their names do not end in `[]`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from maskestra.dialogue import name_key
from maskestra.formats.tables import cells
from maskestra.formats.tables.cells import Row
from maskestra.formats.tables.header import GoldColumn, Header

JOINERS = "+|"
MOST_VALUES = 2000  # a column is judged by about this many distinct cells
BATCH = 500  # rows

_LABEL = re.compile(r"[^\W\d_].{0,60}")


class ListFinder:
    """Collects each column's distinct cells while the rows pass, and then judges the columns."""

    def __init__(self, header: Header) -> None:
        self.header = header
        # Where there are predictions for a field, they have already shown whether it has lists.
        settled = {tag.field for tag in header.tags} | {"turn", "summary"}
        self.values: dict[int, set[str]] = {
            column.place: set()
            for column in header.gold
            if not column.several and column.field not in settled
        }

    def watch(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows, unchanged."""
        remaining = iter(rows)
        while batch := list(islice(remaining, BATCH)):
            for place, values in self.values.items():
                if len(values) < MOST_VALUES:
                    values.update(row[place] for _, row in batch if type(row[place]) is str)
            yield from batch

    def judged(self) -> Header:
        """The header, in which the columns of lists are marked."""
        return replace(self.header, gold=list(map(self._judged_column, self.header.gold)))

    def _judged_column(self, column: GoldColumn) -> GoldColumn:
        values = {value.strip() for value in self.values.get(column.place, ())} - {""}
        if _are_printed_lists(values):
            return replace(column, several=True)
        for joiner in JOINERS:
            if _are_joined_labels(values, joiner):
                return replace(column, several=True, separator=joiner)
        return column


def _are_printed_lists(values: set[str]) -> bool:
    """Such as `['a', 'b']`. A coder may have typed a bare label among them.

    A few notes such as `[1]` do not make a column one of lists.
    """
    lists = [labels for labels in map(cells.printed_list, values) if labels is not None]
    has_words = any(isinstance(label, str) for labels in lists for label in labels)
    return has_words or 2 * len(lists) > len(values)


def _are_joined_labels(values: set[str], joiner: str) -> bool:
    """Such as `Inform+Request`, if at least half of the joined labels also occur otherwise."""
    if not any(joiner in value for value in values):
        return False
    combinations = {frozenset(map(name_key, value.split(joiner))) for value in values}
    joined = {label for labels in combinations if len(labels) > 1 for label in labels}
    if not joined or not all(map(_LABEL.fullmatch, joined)):  # such as C+ or 1+1
        return False
    occurrences = Counter(label for labels in combinations for label in labels)
    recurring = [label for label in joined if occurrences[label] > 1]
    return 2 * len(recurring) >= len(joined)
