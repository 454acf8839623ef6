"""Which column of a table holds what."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from maskestra import limits
from maskestra.errors import InputError, listed
from maskestra.formats.chats.messages import LIST_KEYS
from maskestra.formats.settings import Columns, WherePresent
from maskestra.formats.tables.cells import (
    OF_DIALOGUE,
    ORDER,
    PARENTS,
    REPLY_TO,
    SEVERAL,
    THREAD,
    cell_name,
)
from maskestra.formats.tables.predictions import TagColumns, find_predictions

# For each meaning, the names of its column: in order of preference, and as `column_key` has them.
USUAL_NAMES = {
    "text": "text utterance utterancetext message content sentence transcript body",
    "dialogue": "dialogueid dialogid conversationid convid callid meetingid sessionid chatid "
    "hearingid transcriptid dialogue dialog conversation call meeting session chat hearing "
    "sessionnumber sessionno",
    "turn": "turn turnid turnnumber turnindex turnno turnnum turnidx",
    "order": ORDER.replace("_", ""),
    REPLY_TO: REPLY_TO.replace("_", ""),
    THREAD: THREAD.replace("_", ""),
    "speaker": "speaker speakerid speakername author participant sender",
    "role": "role speakerrole",
    "label": "label",
    "summary": "summary",
}
TITLE_ROWS = 20  # the header is looked for this far down
GOLD_LINKS = PARENTS + SEVERAL
DIALOGUE_ID = OF_DIALOGUE + "id"  # the dialogue column's key; an utterance may have an id too

_SPACING = re.compile(r"[\s_.-]")
_SEEN_COLUMN = re.compile(r"(?i)(dialogue\.)?predicted_[^,;\t|]+_seen")
_ROW_OF_SHEET = re.compile(r'(?s).*, sheet ".*", row (\d+)')
_MESSAGE_ID_NAMES = ("messageid", "utteranceid", "id")
_ALSO_FIELDS = ("turn", "label", "summary")  # meanings that are fields of the utterance, too
_RESERVED_IN_UTTERANCE = {"text", "speaker", "role", "predicted"}
_RESERVED_IN_DIALOGUE = {"utterances", "links", "links_annotated", "predicted"}


class NoTextColumn(InputError):
    """A table holds no speech. A workbook may have such sheets beside its transcripts."""


@dataclass(frozen=True)
class GoldColumn:
    """A column of the user's own values."""

    name: str
    place: int
    field: str
    several: bool  # whether each cell is a list
    of_dialogue: bool
    separator: str = ";"  # between the labels of a list

    @property
    def key(self) -> str:
        """What the column is known by when a sheet is written."""
        return OF_DIALOGUE + self.field if self.of_dialogue else self.field


@dataclass(frozen=True)
class Header:
    """What each of a table's columns holds."""

    names: list[str]
    where: str
    id_places: Sequence[int]  # the columns whose cells make a dialogue's id
    places: dict[str, int]  # the columns with a meaning of their own, by that meaning
    gold: list[GoldColumn]
    parents: int | None  # the place of the gold links
    predictions: dict[str, int]  # the places of all the columns of predictions, by name
    tags: list[TagColumns]

    @property
    def turn_place(self) -> int | None:
        """The column that orders the rows."""
        return self.places.get("order", self.places.get("turn"))

    @cached_property
    def message_id(self) -> str | None:
        """The field of the messages' own ids, if the table has one."""
        return _message_id_among([column.field for column in self.gold])

    @property
    def is_channel(self) -> bool:
        """Whether the dialogues are channels, which may be longer than others."""
        return any(column.key == f"{OF_DIALOGUE}channel" for column in self.gold)

    def cell(self, where: str, place: int) -> str:
        """Where a row's cell stands. A workbook's cells have names, such as C35."""
        in_sheet = _ROW_OF_SHEET.fullmatch(where)
        if in_sheet is None:
            return where
        return f"{where}, cell {cell_name(int(in_sheet[1]) - 1, place)}"

    def own_columns(self) -> dict[str, str]:
        """The names of the user's own columns, in their order, by the key of what each holds."""
        own = self.places.keys() - {"order", REPLY_TO, THREAD}
        keys = {self.places[meaning]: meaning for meaning in own}
        if "dialogue" in self.places:
            keys[self.places["dialogue"]] = DIALOGUE_ID
        names = {place: self.names[place] for place in keys}
        for column in self.gold:
            keys[column.place] = column.key
            names[column.place] = column.name
        return {keys[place]: names[place] for place in sorted(keys)}


def column_key(name: str) -> str:
    """What makes two names of a column one: case and spacing do not count."""
    return _SPACING.sub("", name).casefold()


def find_column(cells: list[str], meaning: str, given: str | None) -> int | None:
    """The place of the column that is named as `given`, or else as usual for its meaning."""
    if given in cells:
        return cells.index(given)
    keys = [column_key(cell) for cell in cells]
    if isinstance(given, WherePresent) and column_key(given) not in keys:
        given = None
    wanted = USUAL_NAMES[meaning].split() if given is None else [column_key(given)]
    if meaning == "label":
        wanted.append("label" + SEVERAL)
    return next((keys.index(name) for name in wanted if name in keys), None)


def find_speech(cells: list[str], given: str | None) -> int | None:
    """The place of the text column, or else of a column that may hold whole dialogues."""
    place = find_column(cells, "text", given)
    if place is not None:
        return place
    keys = [column_key(cell) for cell in cells]
    return next((keys.index(name) for name in LIST_KEYS if name in keys), None)


def no_column(meaning: str, given: str | None, cells: list[str], where: str) -> InputError:
    """The error for a column that is needed, and is not among the header's cells."""
    wanted = f"{meaning} column" if given is None else f'column "{given}"'
    kind = NoTextColumn if meaning == "text" else InputError
    return kind(
        f"{where}: no {wanted} among {listed(filter(None, cells))}. "
        f"Name it with --columns.{meaning} (data.columns.{meaning} in fit)."
    )


def find_header(rows: Sequence[tuple[str, list[str]]], columns: Columns) -> int:
    """Which of a table's first rows is its header."""

    def known_names(number: int) -> tuple[int, bool]:
        """A title such as "Transcript" can look like a text column, but like nothing else."""
        cells = rows[number][1]
        found = {find_column(cells, name, getattr(columns, name, None)) for name in USUAL_NAMES}
        has_text = find_column(cells, "text", columns.text) is not None
        return min(len(found - {None}), 2), has_text

    def filled_cells(row: tuple[str, list[str]]) -> int:
        return min(sum(1 for cell in row[1] if cell.strip()), 2)

    # Below a column of `seen`, a cell may say "text" without being the name of a column.
    ours = [n for n, (_, cells) in enumerate(rows) if any(map(_SEEN_COLUMN.fullmatch, cells))]
    numbers = ours or range(len(rows))
    candidates = [n for n in numbers if find_speech(rows[n][1], columns.text) is not None]
    if not candidates:
        where, cells = max((rows[number] for number in numbers), key=filled_cells)
        raise no_column("text", columns.text, cells, where)
    return max(candidates, key=known_names)


def parse_header(
    cells: list[str], columns: Columns, where: str, id_places: Sequence[int] = ()
) -> Header:
    """Work out from the columns' names what each of them holds.

    `id_places` are columns that make a dialogue's id together. They stay fields.
    """
    names = [cell.strip() for cell in cells]
    if len(names) > limits.COLUMNS:
        raise InputError(f"{where}: {len(names):,} columns, but the limit is {limits.COLUMNS:,}.")
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise InputError(f"{where}: two columns are called {listed(repeated)}. Rename one.")
    free_names = ["" if place in id_places else name for place, name in enumerate(names)]
    places = _find_meanings(free_names, columns, where)
    if id_places:
        places.pop("dialogue", None)
    elif "dialogue" in places:
        id_places = [places["dialogue"]]
    fields = _name_fields(names, places)

    predictions, tags = find_predictions(fields)
    predicted = set(predictions.values())
    parents = fields.pop(GOLD_LINKS, None)
    list_fields = {tag.field for tag in tags if tag.several}
    gold = [
        _gold_column(field, names[place], place, list_fields)
        for field, place in fields.items()
        if place not in predicted
    ]
    return Header(names, where, id_places, places, gold, parents, predictions, tags)


def _find_meanings(names: list[str], columns: Columns, where: str) -> dict[str, int]:
    """The columns that the user named come first, and the others are found by their names."""
    places: dict[str, int] = {}
    whole = find_speech(names, columns.text)
    if whole is not None and find_column(names, "text", columns.text) is None:
        places["text"] = whole
        columns = Columns(dialogue=columns.dialogue)  # the others name keys of the messages
    for meaning, name in asdict(columns).items():
        if name is not None:
            place = find_column(names, meaning, str(name))
            if place is not None:
                places[meaning] = place
            elif not isinstance(name, WherePresent):
                raise no_column(meaning, name, names, where)
    for meaning in USUAL_NAMES:
        if meaning not in places:
            free = ["" if place in places.values() else name for place, name in enumerate(names)]
            place = find_column(free, meaning, None)
            if place is not None:
                places[meaning] = place
    if "text" not in places:
        raise no_column("text", None, names, where)
    return places


def _name_fields(names: list[str], places: dict[str, int]) -> dict[str, int]:
    """The places of the remaining columns, by names that clash with nothing."""
    meanings = {place: meaning for meaning, place in places.items()}
    has_message_ids = _message_id_among(names) is not None
    fields: dict[str, int] = {}
    for place, name in enumerate(names):
        meaning = meanings.get(place)
        if meaning is not None and meaning not in _ALSO_FIELDS:
            continue
        field = meaning or _with_our_spelling(name) or f"column_{place + 1}"
        if column_key(field) == "replyto" and has_message_ids:
            field = "reply_to_id"  # since `reply_to` is an index
        if meaning == "label" and name.endswith(SEVERAL):
            field += SEVERAL
        while field in _RESERVED_IN_UTTERANCE or field in fields:
            field += "_"
        fields[field] = place
    return fields


def _message_id_among(names: list[str]) -> str | None:
    by_key = {column_key(name): name for name in names}
    return next((by_key[key] for key in _MESSAGE_ID_NAMES if key in by_key), None)


def _with_our_spelling(name: str) -> str:
    """`PARENTS[]` and `Dialogue.outcome` keep their meaning in any case."""
    if name.lower() == GOLD_LINKS:
        return GOLD_LINKS
    if name.lower().startswith(OF_DIALOGUE):
        return OF_DIALOGUE + name[len(OF_DIALOGUE) :]
    return name


def _gold_column(column: str, spelling: str, place: int, list_fields: set[str]) -> GoldColumn:
    """A column holds lists if its name says so, or if the predictions beside it are lists."""
    key = column.removesuffix(SEVERAL)
    field = key.removeprefix(OF_DIALOGUE)
    of_dialogue = field != key
    if field in (_RESERVED_IN_DIALOGUE if of_dialogue else _RESERVED_IN_UTTERANCE):
        return GoldColumn(spelling or column, place, column, several=False, of_dialogue=False)
    several = key != column or field in list_fields
    return GoldColumn(spelling or column, place, field, several, of_dialogue)
