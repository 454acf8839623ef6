"""Which column of a table holds what."""

import re
from dataclasses import asdict, dataclass

from maskestra.errors import InputError, listed
from maskestra.formats.settings import Columns

# In order of preference, and as `_plain` leaves them.
USUAL_NAMES = {
    "text": "text utterance utterancetext message content sentence transcript",
    "dialogue": "dialogueid dialogid conversationid convid callid meetingid sessionid chatid "
    "hearingid transcriptid dialogue dialog conversation call meeting session chat hearing",
    "turn": "turn turnid turnnumber turnindex turnno",
    "speaker": "speaker speakerid speakername author participant",
    "role": "role speakerrole",
    "label": "label",
    "summary": "summary",
}
_STAY_FIELDS = ("turn", "label", "summary")
_RESERVED = {"text", "speaker", "role", "predicted"}


@dataclass(frozen=True)
class Header:
    names: list[str]
    places: dict[str, int]  # the columns with a meaning of their own, by that meaning
    fields: dict[str, int]  # the other columns, by the field that each becomes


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


def parse_header(cells: list[str], columns: Columns, where: str) -> Header:
    names = [cell.strip() for cell in cells]
    if repeated := {name for name in names if name and names.count(name) > 1}:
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
    return Header(names, places, fields)
