"""What a header's names leave open, and only the cells below them can settle."""

import logging
import re
from dataclasses import replace
from itertools import islice

from maskestra.errors import InputError
from maskestra.formats.settings import Columns
from maskestra.formats.tables import cells
from maskestra.formats.tables.cells import Rows
from maskestra.formats.tables.header import Header, column_key, find_column, parse_header

log = logging.getLogger(__name__)

# The columns that may say whose session it is, as `column_key` has their names.
PARTICIPANT_NAMES = {"participant", "patient", "client", "dyad"}
PARTICIPANT_NAMES |= {f"{name}id" for name in [*PARTICIPANT_NAMES, "subject"]}
ROWS_TRIED = 1000  # to tell a column of numbers from one of texts

_UNNAMED = re.compile(r"(Unnamed: 0(\.\d+)?)?")  # how pandas heads its index, saved once or again
_NUMBERING = re.compile(r"[A-Za-z]{0,3}[-_]?\d+([-_.]\d+)*[.)]?")  # such as 7, 7.2 or U07


def with_true_text(header: Header, rows: Rows, named: Columns) -> Header:
    """A column such as `sentence` may only number the texts, which then stand in another."""
    place = header.places["text"]
    name = header.names[place]
    if named.text or column_key(name) == "text" or not _is_numbering(place, rows):
        return header
    others = list(header.names)
    while _is_numbering(place, rows):
        others[place] = ""
        found = find_column(others, "text", None)
        if found is None:
            raise InputError(
                f'{header.where}: the column "{name}" holds only numbers. Name the column of what '
                "is said with --columns.text (data.columns.text in fit)."
            )
        place = found
    return parse_header(header.names, replace(named, text=header.names[place]), header.where)


def _is_numbering(place: int, rows: Rows) -> bool:
    column = (cells.text_of(row[place]) for _, row in islice(rows(), ROWS_TRIED))
    numbers = 0
    for cell in filter(None, column):
        if not _NUMBERING.fullmatch(cell):
            return False
        numbers += 1
    return numbers > 1


def with_participants_apart(header: Header, rows: Rows, named: Columns) -> Header:
    """Where each participant has a session 1, a dialogue is known by participant and session.

    The session and the participant both stay fields, and the id is made of the two.
    """
    session = header.places.get("dialogue")
    has_own_ids = session is not None and column_key(header.names[session]).startswith("dialog")
    if named.dialogue or has_own_ids:
        return header
    for place, name in enumerate(header.names):
        if column_key(name) not in PARTICIPANT_NAMES or name == named.speaker:
            continue
        if _divides_sessions(place, header, rows):
            id_places = [place] if session is None else [place, session]
            names = " and ".join(f'"{header.names[each]}"' for each in id_places)
            log.warning(f"{header.where}: its dialogues are told apart by {names}.")
            return parse_header(header.names, named, header.where, id_places)
    return header


def _divides_sessions(place: int, header: Header, rows: Rows) -> bool:
    """Whether a session has several participants, each with one run of rows in which two talk.

    A column that only names the speaker has one voice for each of its values.
    """
    voice_places = [header.places.get(key, place) for key in ("speaker", "role")]
    session_place = header.places.get("dialogue")
    current: dict[str, str] = {}  # each session's latest participant
    voices: dict[tuple[str, str], set[tuple[str, ...]]] = {}
    for _, row in rows():
        session = "" if session_place is None else cells.text_of(row[session_place])
        participant = cells.text_of(row[place])
        comes_back = (session, participant) in voices and current[session] != participant
        if comes_back:
            return False
        if not participant:  # if the column does divide the sessions, this row is refused later
            continue
        current[session] = participant
        voice = tuple(cells.text_of(row[each]) for each in voice_places)
        voices.setdefault((session, participant), set()).add(voice)
    return len(voices) > len(current) and any(len(own) > 1 for own in voices.values())


def without_saved_index(header: Header, rows: Rows) -> Header:
    """Leave out the row numbers that pandas and R save in an unnamed first column."""
    unnamed = []
    for place, name in enumerate(header.names):
        if not _UNNAMED.fullmatch(name):
            break
        unnamed.append(place)
    index = {place for place in unnamed if _numbers_the_rows(place, rows)}
    return replace(header, gold=[column for column in header.gold if column.place not in index])


def _numbers_the_rows(place: int, rows: Rows) -> bool:
    numbers = set()
    for _, row in rows():
        number = cells.text_of(row[place])
        if not number:  # a coder has inserted this row
            continue
        if not number.isdecimal() or number in numbers:
            return False
        numbers.add(number)
    return True
