"""The rows below a header, without those that are no utterances: totals and repeated headers."""

import logging
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from maskestra.errors import InputError, counted
from maskestra.formats.tables import cells
from maskestra.formats.tables.cells import Row, Rows
from maskestra.formats.tables.header import Header, column_key

log = logging.getLogger(__name__)

LONGEST_NAME = 60  # characters, of a text cell that is tried as a column's name or as a total

_TOTAL_WORDS = "totals?|totale|totaal|totaux|sum|summe|gesamt|итого|всего|合计|总计|合計"
_TOTAL = re.compile(rf"(?i)(grand |sub-?)?({_TOTAL_WORDS}) ?:?")
_ABOUT_A_TOTAL = re.compile(rf"(?i)\b(sub)?({_TOTAL_WORDS}|count|average|mean)\b")
_FIGURE = re.compile(r"[-+]?\d[\d.,: ]*%?|=[A-Z]+\(.*\)")  # the latter if it was never worked out


class Body:
    """Gives a table's rows of utterances, as often as it is called."""

    def __init__(self, header: Header, rows: Rows) -> None:
        self.header = header
        self.rows = rows
        self.names = {column_key(name) for name in header.names} - {""}
        self.totals: dict[str, None] = {}  # where the rows of totals stand
        self.is_pasted = False  # whether the header is repeated

    def __call__(self) -> Iterator[Row]:
        return filter(None, self._rows_and_breaks())

    def _rows_and_breaks(self) -> Iterator[Row | None]:
        """None stands for a repeated header."""
        place = self.header.places["text"]
        initials = {name[0] for name in self.names}
        for where, row in self.rows():
            text = cells.text_of(row[place])
            if len(text) > LONGEST_NAME:
                yield where, row
            elif text[:1].casefold() in initials and self._repeats_header(text, row, where):
                self.is_pasted = True
                yield None
            elif self._is_total(text, row):
                self.totals[where] = None
            elif text or not self._is_only_a_row_number(row):
                yield where, row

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
        elif text and not _FIGURE.fullmatch(text):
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
        deque(self(), maxlen=0)
        return bool(self.totals)

    def note_totals(self) -> None:
        """Say which rows were left out. Call it after a full pass."""
        if self.totals:
            rows = counted(len(self.totals), "row")
            log.warning(f"{next(iter(self.totals))}: left out {rows} of totals, from here on.")

    def check_pasted(
        self, with_ids: Callable[[Iterable[Row]], Iterable[tuple[str, str, list[Any]]]]
    ) -> None:
        """Refuse a dialogue on both sides of a repeated header, unless its turn numbers go on.

        Two exports may each have a call 1. Call it after a full pass.
        """
        if not self.is_pasted:
            return
        last_turns: dict[str, float | None] = {}
        for _, part in groupby(self._rows_and_breaks(), bool):
            turns: dict[str, float | None] = {}
            for id, where, row in with_ids(filter(None, part)):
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
