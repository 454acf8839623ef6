"""Reader settings, which have the same names in every command."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self, get_args

from maskestra.dialogue import Label
from maskestra.errors import InputError, listed

Unit = Literal["sentence", "turn", "none"]


class WherePresent(str):
    """The name of a column that a model was trained with. Other tables need not have it."""


@dataclass(frozen=True)
class Columns:
    """A table's columns, where their names are not the usual ones.

    Args:
        dialogue: The column that says which dialogue a row belongs to.
        turn: The column that numbers a dialogue's rows.
        speaker: The column that says who talks.
        role: The column that says in what capacity.
        text: The column of what is said.
    """

    dialogue: str | None = None
    turn: str | None = None
    speaker: str | None = None
    role: str | None = None
    text: str | None = None

    @classmethod
    def of(cls, names: Mapping[str, str | None]) -> Self:
        """The columns that a caller named. A DataFrame's may be named by numbers."""
        if not isinstance(names, Mapping):
            raise InputError(
                f'columns: expected a dict such as {{"text": "said"}}, not {names!r:.60}.'
            )
        meanings = vars(cls())
        unknown = names.keys() - meanings.keys()
        if unknown:
            raise InputError(f"columns: {listed(unknown)} is not one of {listed(meanings)}.")
        given = {meaning: name for meaning, name in names.items() if name is not None}
        for meaning, name in given.items():
            if not isinstance(name, Label):
                raise InputError(f"columns: {meaning} must name one column, not {name!r:.60}.")
        return cls(**{meaning: str(name) for meaning, name in given.items()})


@dataclass(frozen=True)
class Reading:
    """How the user's files are to be read."""

    columns: Columns = field(default_factory=Columns)
    missing: tuple[str, ...] = ("n/a",)  # the cells that mean unlabelled, besides the empty one
    encoding: str = "utf-8"
    drop_event_only: bool = False
    unit: Unit | None = None  # None is "not given", and neither it nor "none" cuts anything
    roles: tuple[tuple[str, Label], ...] = ()  # each speaker's key and role
    format: str | None = None  # None lets each file's signature decide
    speakers: tuple[str, ...] = ()  # of typed transcripts and captions, if the user names them

    def __post_init__(self) -> None:
        if not isinstance(self.format, str | None):
            raise InputError(f'format: expected a name such as "otter", not {self.format!r:.60}.')
        if not isinstance(self.unit, str | None) or self.unit not in (None, *get_args(Unit)):
            raise InputError(f"--unit is sentence, turn or none, not {self.unit}.")
