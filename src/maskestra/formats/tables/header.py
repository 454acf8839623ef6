"""Which column of a table holds what."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from maskestra import limits
from maskestra.errors import InputError, listed
from maskestra.formats.settings import Columns
from maskestra.formats.tables.cells import (
    OF_DIALOGUE,
    ORDER,
    PARENTS,
    PREDICTED,
    PROBABILITY,
    SEVERAL,
)

# In order of preference, and as `_plain` leaves them.
USUAL_NAMES = {
    "text": "text utterance utterancetext message content sentence transcript body",
    "dialogue": "dialogueid dialogid conversationid convid callid meetingid sessionid chatid "
    "hearingid transcriptid dialogue dialog conversation call meeting session chat hearing",
    "turn": "turn turnid turnnumber turnindex turnno turnnum turnidx",
    "order": ORDER.replace("_", ""),
    "speaker": "speaker speakerid speakername author participant sender",
    "role": "role speakerrole",
    "label": "label",
    "summary": "summary",
}
TITLE_ROWS = 20  # the header is looked for this far down
_STAY_FIELDS = ("turn", "label", "summary")
_OF_NO_ROW = ("utterances", "links", "predicted")
_RESERVED = {"text", "speaker", "role", "predicted"}


@dataclass(frozen=True)
class Mark:
    """What a column's name says of its cells."""

    field: str
    several: bool
    of_dialogue: bool
    predicted: bool
    links: bool
    probability: str | None  # the column that holds a prediction's


@dataclass(frozen=True)
class Header:
    names: list[str]
    places: dict[str, int]  # the columns with a meaning of their own, by that meaning
    fields: dict[str, int]  # the other columns, by the field that each becomes
    marked: dict[str, Mark]  # those of the fields that are more than text
    columns: dict[str, str]  # the name of each column that is the user's own, by its key


def _plain(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def find_column(cells: list[str], meaning: str, given: str | None) -> int | None:
    if given in cells:
        return cells.index(given)
    plain = [_plain(cell) for cell in cells]
    wanted = USUAL_NAMES[meaning].split() if given is None else [_plain(given)]
    return next((plain.index(name) for name in wanted if name in plain), None)


def no_column(meaning: str, given: str | None, cells: list[str], where: str) -> InputError:
    wanted = f"{meaning} column" if given is None else f'column "{given}"'
    return InputError(
        f"{where}: no {wanted} among {listed(filter(None, cells))}. "
        f"Name it with --columns.{meaning} (data.columns.{meaning} in fit)."
    )


def find_header(rows: Sequence[tuple[str, list[str]]], columns: Columns) -> int:
    """Which of a table's first rows is its header."""

    def known(number: int) -> int:
        """A title such as "Transcript" can look like a text column, but like nothing else."""
        cells = rows[number][1]
        found = {find_column(cells, name, getattr(columns, name, None)) for name in USUAL_NAMES}
        return min(len(found - {None}), 2)

    found = (find_column(cells, "text", columns.text) for _, cells in rows)
    if not (headers := [number for number, place in enumerate(found) if place is not None]):
        where, cells = max(rows, key=lambda row: min(sum(bool(x.strip()) for x in row[1]), 2))
        raise no_column("text", columns.text, cells, where)
    return max(headers, key=known)


def parse_header(cells: list[str], columns: Columns, where: str) -> Header:
    names = [cell.strip() for cell in cells]
    if len(names) > limits.COLUMNS:
        raise InputError(f"{where}: {len(names):,} columns, but the limit is {limits.COLUMNS:,}.")
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{where}: two columns are called {listed(repeated)}. Rename one.")
    places: dict[str, int] = {}
    given = {meaning: name for meaning, name in asdict(columns).items() if name is not None}
    for meaning, name in given.items():
        if (place := find_column(names, meaning, name)) is None:
            raise no_column(meaning, name, names, where)
        places[meaning] = place
    for meaning in USUAL_NAMES:
        free = ["" if place in places.values() else name for place, name in enumerate(names)]
        if meaning not in given and (place := find_column(free, meaning, None)) is not None:
            places[meaning] = place
    if "text" not in places:
        raise no_column("text", None, names, where)

    taken = {place for meaning, place in places.items() if meaning not in _STAY_FIELDS}
    renamed = {places[meaning]: meaning for meaning in _STAY_FIELDS if meaning in places}
    fields: dict[str, int] = {}
    for place, name in enumerate(names):
        if place not in taken:
            field = renamed.get(place) or name or f"column_{place + 1}"
            while field in _RESERVED or field in fields:
                field += "_"
            fields[field] = place
    marked = {field: mark for field in fields if (mark := _mark(field, fields))}
    keys = {place: meaning for meaning, place in places.items() if meaning != "order"}
    keys = {place: "id" if key == "dialogue" else key for place, key in keys.items()}
    keys |= {place: field for field, place in fields.items()}
    ours = {name for field, mark in marked.items() for name in (field, mark.probability)}
    own = {key: names[place] or key for place, key in sorted(keys.items()) if key not in ours}
    return Header(names, places, fields, marked, own)


def _mark(column: str, fields: dict[str, int]) -> Mark | None:
    name = column.removesuffix(SEVERAL)
    own = name.removeprefix(OF_DIALOGUE)
    field = own.removeprefix(PREDICTED)
    several, of_dialogue = name != column, own != name
    if (field != own and name.endswith(PROBABILITY)) or (of_dialogue and own in _OF_NO_ROW):
        return None
    links = several and field == PARENTS
    chances = min(fields.keys() & {name + PROBABILITY, name + PROBABILITY + SEVERAL}, default=None)
    if field != own and (chances or links or (of_dialogue and field == "summary")):
        return Mark(field, several, of_dialogue, True, links, chances)
    return Mark(own, several, of_dialogue, False, links, None) if several or of_dialogue else None
