"""Reading a gold value: what counts as a label, and what only looks like one."""

from collections.abc import Collection, Sequence
from typing import Any

from maskestra.dialogue import Dialogue, label_key, labels_in

# What R, pandas, Excel and databases write for an empty cell. Case counts: "na" is a dialogue act.
SOFTWARE_MARKERS = frozenset({"NA", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "\\N"})


class Assumed(str):
    """A label that stands in for an empty cell. It never replaces one that somebody typed."""

    __slots__ = ()


def without_markers(value: Any, missing: Collection[str]) -> Any:
    """The value, or None if it is one of the markers that mean "unlabelled"."""
    labels = labels_in(value) if missing else None
    if labels and {*map(label_key, labels)} <= {*map(label_key, missing)}:
        return None
    return value


def is_coded(dialogue: Dialogue, field: str, missing: Sequence[str]) -> bool:
    """Whether somebody has given any of its utterances a label in this field."""
    values = (without_markers(utterance.get(field), missing) for utterance in dialogue.utterances)
    return any(labels_in(value) is not None for value in values)
