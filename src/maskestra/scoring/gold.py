"""Reading a gold value: what counts as a label, and what only looks like one."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from maskestra.dialogue import Dialogue, label_key, labels_in
from maskestra.errors import InputError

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


def marker_error(where: str, field: str, marker: str) -> InputError:
    """The error for a label that is one of the `SOFTWARE_MARKERS`."""
    return InputError(
        f'{where}: "{field}" has the label {marker}, which is how some programs write '
        f"an empty cell. Give --missing='[{marker}]' to leave those rows unscored, or "
        "--missing='[]' if it is a real label."
    )


def check_not_lists(field: str, values: Collection[str]) -> None:
    """Refuse a label such as `a; b`, if its parts also occur in another of the distinct values."""
    parts = {value: {label_key(part) for part in value.split(";")} - {""} for value in values}
    occurrences = Counter(part for own in parts.values() for part in own)
    for value, own in parts.items():
        if len(own) > 1 and all(occurrences[part] > 1 for part in own):
            raise InputError(
                f'"{field}" has the label "{value:.60}", which looks like several. Name its '
                f"column {field}[] to read such cells as lists, or rename the label."
            )


def is_coded(dialogue: Dialogue, field: str, missing: Sequence[str]) -> bool:
    """Whether somebody has given any of its utterances a label in this field."""
    values = (without_markers(utterance.get(field), missing) for utterance in dialogue.utterances)
    return any(labels_in(value) is not None for value in values)
