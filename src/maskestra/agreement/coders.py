"""Who the coders are: one for each source, or one for each of several fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from maskestra.agreement.sources import CodedSource
from maskestra.errors import InputError, listed
from maskestra.formats.tables.cells import OF_DIALOGUE, SEVERAL

USUAL_FIELD = "label"


@dataclass(frozen=True)
class Coder:
    """One person's labels: a field of some of the sources."""

    name: str
    field: str
    sources: tuple[int, ...]  # their numbers
    column: str  # where the labels stand beside the other coders'
    of_dialogue: bool  # whether the user has said that they label whole dialogues


def coders_of(sources: Sequence[CodedSource], fields: Sequence[str]) -> list[Coder]:
    """Several fields are the coders. With one field or none, the sources are."""
    names = [field.removesuffix(SEVERAL) for field in fields]
    of_dialogue = any(name.startswith(OF_DIALOGUE) for name in names)
    names = list(dict.fromkeys(name.removeprefix(OF_DIALOGUE) for name in names))
    if len(names) > 1:
        return _one_for_each_field(sources, names, of_dialogue)
    if len(sources) == 1:
        raise InputError(
            f"{sources[0].name}: give another coder's file, or name two or more coders' columns "
            f"with --fields. It has values in: {listed(sources[0].fields)}."
        )
    field = names[0] if names else _shared_field(sources)
    return _one_for_each_source(sources, field, of_dialogue)


def _one_for_each_field(
    sources: Sequence[CodedSource], fields: Sequence[str], of_dialogue: bool
) -> list[Coder]:
    coders = []
    for field in fields:
        holders = tuple(number for number, source in enumerate(sources) if field in source.fields)
        if not holders:
            raise _no_labels(sources, field)
        coders.append(Coder(field, field, holders, field, of_dialogue))
    for source in sources:
        if set(fields).isdisjoint(source.fields):
            raise _no_labels([source], '" or "'.join(fields))
    return coders


def _one_for_each_source(
    sources: Sequence[CodedSource], field: str, of_dialogue: bool
) -> list[Coder]:
    """Each is called by its file's name, or by its whole path if two files have one name."""
    for source in sources:
        if field not in source.fields:
            raise _no_labels([source], field)
    names = [PurePath(source.name).stem for source in sources]
    if len(set(names)) < len(names):
        names = [source.name for source in sources]
    return [
        Coder(name, field, (number,), f"{field} by {name}", of_dialogue)
        for number, name in enumerate(names)
    ]


def _shared_field(sources: Sequence[CodedSource]) -> str:
    """The field to compare when none is named."""
    if any(USUAL_FIELD in source.fields for source in sources):
        return USUAL_FIELD
    shared = [field for field in sources[0].fields if all(field in x.fields for x in sources)]
    if len(shared) == 1:
        return shared[0]
    if shared:
        raise InputError(
            f"{listed(source.name for source in sources)} all have values in {listed(shared)}. "
            "Name the one to compare with --fields."
        )
    raise InputError(
        f"No field has labels in every file. {_contents(sources)} "
        "Name each coder's field with --fields."
    )


def _no_labels(sources: Sequence[CodedSource], field: str) -> InputError:
    return InputError(
        f'There are no labels in "{field}". {_contents(sources)} '
        "Name the field, or each coder's field, with --fields."
    )


def _contents(sources: Sequence[CodedSource]) -> str:
    return " ".join(f"{source.name} has values in: {listed(source.fields)}." for source in sources)
