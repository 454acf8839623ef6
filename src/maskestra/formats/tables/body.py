"""The rows below a header, without those that are no utterances: totals and repeated headers."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from maskestra.errors import InputError, counted
from maskestra.formats.tables import cells
from maskestra.formats.tables.cells import Row, Rows
from maskestra.formats.tables.header import Header, column_key

log = logging.getLogger(__name__)

LONGEST_TOTAL = 24  # characters, in the text column of a row of totals

_TOTAL_WORDS = "totals?|totale|totaal|totaux|sum|summe|gesamt|итого|всего|合计|总计|合計"
_TOTAL = re.compile(rf"(?i)(grand |sub-?)?({_TOTAL_WORDS}) ?:?")
_ABOUT_A_TOTAL = re.compile(rf"(?i)\b(sub)?({_TOTAL_WORDS}|count|average|mean)\b")
_FIGURE = re.compile(r"[-+]?\d[\d.,: ]*%?|=[A-Z]+\(.*\)")  # the latter if it was never worked out
_TEXT_OF_TOTAL = re.compile(rf"{_TOTAL.pattern}|{_FIGURE.pattern}|")  # it may also be empty


class Body:
    """Gives a table's rows of utterances, as often as it is called."""

    def __init__(self, header: Header, rows: Rows) -> None:
        self.header = header
        self.rows = rows
        self.names = {column_key(name) for name in header.names} - {""}
        # The rows that are left out, by where they stand.
        self.totals: list[str] = []
        self.headers: set[str] = set()
        self.left_out: set[str] | None = None  # all of them, once a pass has reached the end

    def __call__(self) -> Iterable[Row]:
        left_out = self.left_out
        if left_out is None:
            return self._first_pass()
        if not left_out:
            return self.rows()
        return (row for row in self.rows() if row[0] not in left_out)

    def _first_pass(self) -> Iterator[Row]:
        place = self.header.places["text"]
        longest = max(LONGEST_TOTAL, *map(len, self.header.names))
        totals, headers, numbers = [], set(), set()
        for where, row in self.rows():
            text = cells.text_of(row[place])
            if len(text) > longest:
                yield where, row
            elif self._repeats_header(text, row, where):
                headers.add(where)
            elif _TEXT_OF_TOTAL.fullmatch(text) and self._is_total(text, row):
                totals.append(where)
            elif not text and self._is_only_a_row_number(row):
                numbers.add(where)
            else:
                yield where, row
        self.totals, self.headers = totals, headers
        self.left_out = {*totals, *headers, *numbers}

    def _repeats_header(self, text: str, row: list[Any], where: str) -> bool:
        if column_key(text) not in self.names:
            return False
        keys = [column_key(cells.text_of(cell)) for cell in row]
        if 2 * len(self.names.intersection(keys)) <= len(self.names):
            return False
        pairs = zip(keys, map(column_key, self.header.names), strict=False)
        if any(key and key != name for key, name in pairs):
            raise InputError(
                f"{where}: this looks like a second header, with other columns than the first. "
                "Save each table as a file of its own."
            )
        return True

    def _is_total(self, text: str, row: list[Any]) -> bool:
        """Whether the row has a word such as Total, and otherwise only figures."""
        if _TOTAL.fullmatch(text):
            # Somebody may say "Total", but then the row says who, where or when.
            places = self.header.places
            own = [row[places[key]] for key in ("dialogue", "turn", "speaker") if key in places]
            if not own or any(map(cells.text_of, own)):
                return False
        filled = [cell for cell in map(cells.text_of, row) if cell and cell not in cells.ERRORS]
        words = [cell for cell in filled if not _FIGURE.fullmatch(cell)]
        if len(words) != 1:
            return False
        return bool(_TOTAL.fullmatch(words[0]) if text else _ABOUT_A_TOTAL.search(words[0]))

    def _is_only_a_row_number(self, row: list[Any]) -> bool:
        is_numbered = not self.header.names[0] and cells.text_of(row[0]).isdecimal()
        return is_numbered and cells.is_empty_row(row[1:])

    def has_totals(self) -> bool:
        """Whether any row is one of totals."""
        for _ in self():
            pass
        return bool(self.totals)

    def note_totals(self) -> None:
        """Say which rows were left out. Call it after a full pass."""
        if self.totals:
            rows = counted(len(self.totals), "row")
            log.warning(f"{self.totals[0]}: left out {rows} of totals, from here on.")

    def check_pasted(
        self, with_ids: Callable[[Iterable[Row]], Iterable[tuple[str, str, list[Any]]]]
    ) -> None:
        """Refuse a dialogue on both sides of a repeated header, unless its turn numbers go on.

        Two exports may each have a call 1. Call it after a full pass.
        """
        if not self.headers:
            return
        left_out = self.left_out or set()
        last_turns: dict[str, float | None] = {}
        for _, part in groupby(self.rows(), lambda row: row[0] in self.headers):
            turns: dict[str, float | None] = {}
            for id, where, row in with_ids(row for row in part if row[0] not in left_out):
                turn = self._turn(row)
                if id in last_turns and id not in turns:
                    last = last_turns[id]
                    if turn is None or last is None or turn <= last:
                        raise _pasted(id, where)
                turns[id] = turns.get(id) if turn is None else turn
            last_turns |= turns

    def _turn(self, row: list[Any]) -> float | None:
        place = self.header.turn_place
        return None if place is None else cells.number(cells.bare_turn(row[place]))


def _pasted(id: str, where: str) -> InputError:
    return InputError(
        f'{where}: the header is repeated above, and the dialogue "{id:.60}" is on both sides of '
        "it. If two exports were pasted together, save each as a file of its own. If it is one "
        "dialogue, delete the repeated header."
    )
