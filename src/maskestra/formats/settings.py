"""Reader settings, which have the same names in every command."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self, get_args

from maskestra.dialogue import Label
from maskestra.errors import InputError, listed

Unit = Literal["sentence", "turn"]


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
        if unknown := names.keys() - vars(cls()).keys():
            raise InputError(f"columns: {listed(unknown)} is not one of {listed(vars(cls()))}.")
        return cls(**names)


@dataclass(frozen=True)
class Reading:
    columns: Columns = field(default_factory=Columns)
    missing: tuple[str, ...] = ("n/a",)  # besides the empty cell
    encoding: str = "utf-8"
    drop_event_only: bool = False
    unit: Unit | None = None
    roles: tuple[tuple[str, Label], ...] = ()  # each speaker's key and role

    def __post_init__(self) -> None:
        if self.unit not in (None, *get_args(Unit)):
            raise InputError(f"--unit is sentence or turn, not {self.unit}.")
