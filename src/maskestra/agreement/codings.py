"""The items that two coders or more have labelled, with what each of them gave."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from maskestra.agreement.coders import Coder, coders_of
from maskestra.agreement.matching import side_by_side
from maskestra.agreement.sources import CodedSource
from maskestra.dialogue import Dialogue, Label, label_key, labels_in
from maskestra.errors import InputError, counted, listed
from maskestra.formats.tables.cells import split
from maskestra.scoring.gold import check_not_lists

log = logging.getLogger(__name__)

Level = Literal["utterance", "dialogue"]
_Values = tuple[int, int | None, dict[Coder, Any]]  # an `Item` before its cells are read as labels


@dataclass(frozen=True)
class Item:
    """An utterance or a whole dialogue, and the labels of each coder who has coded it."""

    dialogue: int
    utterance: int | None
    labels: dict[Coder, list[Label]]

    @property
    def choices(self) -> list[frozenset[str]]:
        """Each coder's labels, without their order or their spelling."""
        return [frozenset(map(label_key, given)) for given in self.labels.values()]

    @property
    def is_disputed(self) -> bool:
        """Whether any two of its coders differ."""
        return len(set(self.choices)) > 1


@dataclass(frozen=True)
class Codings:
    """What there is to compare."""

    coders: list[Coder]
    dialogues: list[Dialogue]
    level: Level
    several: bool  # whether an item may have several labels
    items: list[Item]  # those with two coders or more, in order


def codings_of(sources: Sequence[CodedSource], fields: Sequence[str]) -> Codings:
    """Find the coders and the items that they share. It is an error if there are none."""
    coders = coders_of(sources, fields)
    dialogues = side_by_side(sources, coders)
    level = _level_of(dialogues, coders)
    values = list(_values(dialogues, coders, level))
    cells = [cell for *_, by_coder in values for cell in by_coder.values()]
    several = any(isinstance(cell, list | tuple) for cell in cells)
    if not several:
        check_not_lists(coders[0].field, dict.fromkeys(map(str, cells)))

    items = []
    for dialogue, utterance, by_coder in values:
        labels = {coder: _labels(cell, several) for coder, cell in by_coder.items()}
        items.append(Item(dialogue, utterance, labels))
    shared = [item for item in items if len(item.labels) > 1]
    _check_shared(shared, coders, level, len(sources))
    _report_unshared(items, level)
    return Codings(coders, dialogues, level, several, shared)


def _labels(cell: Any, several: bool) -> list[Label]:
    """If one coder gives lists, another's `a; b` is a list too."""
    is_joined = several and isinstance(cell, str)
    return labels_in(split(cell) if is_joined else cell) or []


def _level_of(dialogues: Sequence[Dialogue], coders: Sequence[Coder]) -> Level:
    if any(coder.of_dialogue for coder in coders):
        return "dialogue"
    if any(coder.column in dialogue for dialogue in dialogues for coder in coders):
        return "dialogue"
    longer = [dialogue for dialogue in dialogues if len(dialogue.utterances) > 1]
    columns = [
        [utterance.get(coder.column) for utterance in dialogue.utterances]
        for dialogue in longer
        for coder in coders
    ]
    coded = [column for column in columns if any(cell is not None for cell in column)]
    if len(coded) > len(coders) and all(map(_is_one_for_the_dialogue, coded)):
        return "dialogue"
    return "utterance"


def _is_one_for_the_dialogue(column: list[Any]) -> bool:
    """A table gives a dialogue's label on its first row, or repeats it on every row."""
    first, *others = column
    return all(cell is None for cell in others) or all(cell == first for cell in others)


def _values(
    dialogues: Sequence[Dialogue], coders: Sequence[Coder], level: Level
) -> Iterator[_Values]:
    for number, dialogue in enumerate(dialogues):
        if level == "dialogue":
            yield number, None, _values_of_whole(dialogue, coders)
            continue
        for index, utterance in enumerate(dialogue.utterances):
            yield number, index, {x: utterance[x.column] for x in coders if x.column in utterance}


def _values_of_whole(dialogue: Dialogue, coders: Sequence[Coder]) -> dict[Coder, Any]:
    values = {}
    for coder in coders:
        try:
            value = dialogue.value(coder.column)
        except InputError as error:
            raise InputError(f'{dialogue.origin}, "{coder.column}": {error}.') from None
        if value is not None:
            values[coder] = value
    return values


def _check_shared(
    shared: Sequence[Item], coders: Sequence[Coder], level: Level, sources: int
) -> None:
    """Refuse a coder who cannot be compared with any other."""
    compared = {coder for item in shared for coder in item.labels}
    alone = [coder.name for coder in coders if coder not in compared]
    if not alone:
        return
    problem = f"No {level} that {listed(alone)} labelled has a label from another coder."
    if sources > 1:
        problem += (
            " Dialogues are matched by their text, so a sheet that was sorted or filtered needs "
            "its dialogue and turn columns."
        )
    raise InputError(problem)


def _report_unshared(items: Sequence[Item], level: Level) -> None:
    alone = Counter(coder.name for item in items if len(item.labels) == 1 for coder in item.labels)
    for name, count in alone.items():
        log.warning(f"Left out {counted(count, level)} that only {name} has labelled.")
