"""Labels that are given as a row of 0s and 1s, with a place for each class."""

import logging
from collections.abc import Iterator
from itertools import chain
from typing import Any

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError

log = logging.getLogger(__name__)

FIELDS = ("label", "labels")  # under another name, such a list may be votes or a mask


def with_class_numbers(dialogues: Iterator[Dialogue]) -> Iterator[Dialogue]:
    """One file's dialogues. If their labels are multi-hot, `[1, 0, 1]` becomes `[0, 2]`."""
    for field in FIELDS:
        dialogues = _with_class_numbers(dialogues, field)
    return dialogues


def _with_class_numbers(dialogues: Iterator[Dialogue], field: str) -> Iterator[Dialogue]:
    """The first labels decide.

    A list of classes names none twice. So only `[0, 1]` and `[1, 0]` leave it open, and their
    dialogues wait.
    """
    waiting: list[Dialogue] = []
    rows: set[tuple[int, ...]] = set()
    for dialogue in dialogues:
        values = [item[field] for item in _labelled(dialogue, field)]
        if not values and not waiting:
            yield dialogue
            continue
        waiting.append(dialogue)
        if not all(map(_is_row, values)) or len({len(row) for row in [*values, *rows]}) > 1:
            rows.clear()
            break
        rows.update(map(tuple, values))
        if not rows <= {(0, 1), (1, 0)}:
            break
    if rows <= {(0, 1)}:
        yield from chain(waiting, dialogues)
        return
    log.warning(
        f'{waiting[0].origin}: the 0s and 1s in "{field}" are read as multi-hot labels. '
        "Each 1 stands for the class whose number is its place, counted from zero."
    )
    width = len(rows.pop())
    for dialogue in chain(waiting, dialogues):
        _convert(dialogue, field, width)
        yield dialogue


def _labelled(dialogue: Dialogue, field: str) -> list[dict[str, Any]]:
    """The utterances that have the field, or else the dialogue if it has."""
    utterances: list[dict[str, Any]] = [u for u in dialogue.utterances if u.get(field) is not None]
    return utterances or ([] if dialogue.get(field) is None else [dialogue])


def _is_row(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 1 and all(each in (0, 1) for each in value)


def _convert(dialogue: Dialogue, field: str, width: int) -> None:
    for item in _labelled(dialogue, field):
        row = item[field]
        if not _is_row(row) or len(row) != width:
            raise InputError(
                f'{dialogue.origin}: "{field}" is {row!r:.60}, but the earlier ones are multi-hot, '
                f"with {width} places of 0 or 1. Give all the labels in one way."
            )
        item[field] = [place for place, is_set in enumerate(row) if is_set]
