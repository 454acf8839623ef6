"""Everything about a corpus but its words: its dialogues, speakers, roles and labels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from maskestra.data.links import LinkCoder, LinkColumn
from maskestra.data.ragged import Array, any_within, counted
from maskestra.data.schema import ABSENT, Field
from maskestra.data.store import Arrays, as_array, from_array
from maskestra.dialogue import Dialogue, Utterance, label_key, labels_in, name_key, runs
from maskestra.errors import InputError
from maskestra.files import draw

_CHUNK_UTTERANCES = 8192  # about this many are read and coded at a time


class Column:
    """A field's distinct values, and each item's index into them."""

    def __init__(self, codes: Array, values: list[Any]) -> None:
        self.codes = codes  # (items,) into `values`, or ABSENT
        self.values = values
        self.labels = [labels_in(value) for value in values]

    def __getitem__(self, items: slice) -> list[Any]:
        """Each item's list of labels, or None where it is unlabelled."""
        return [None if code < 0 else self.labels[code] for code in self.codes[items].tolist()]

    def counted(self, chosen: Array) -> list[tuple[Any, int]]:
        """The values among the chosen items, and how often each occurs."""
        return counted(self.values, self.codes, chosen)


class Metadata:
    """A corpus's dialogues, speakers, roles and labels, over the arrays of `metadata_chunks`."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        about = from_array(arrays["about"])
        self.offsets = np.concatenate([[0], arrays["ends"]])  # of each dialogue's utterances
        self.sizes = np.diff(self.offsets)
        self.draws = arrays["draws"]  # (dialogues,) in [0, 1): by `group_by`, else by id
        self.speakers = arrays["speakers"]  # (utterances,), numbered within the dialogue
        self.keys: dict[str, list[str]] = about["keys"]  # all that occur, by level
        self.roles = Column(arrays["column0"], about["values"][0])
        self.columns: dict[Field, Column | LinkColumn] = {}
        fields = msgspec.convert(about["fields"], list[Field])
        for number, field in enumerate(fields, 1):
            name = f"column{number}"
            values = about["values"][number]
            if field.level == "link":
                self.columns[field] = LinkColumn(arrays, name, values)
            else:
                self.columns[field] = Column(arrays[name], values)

    @property
    def arrays(self) -> Arrays:
        """All that it was made from, with whatever was stored beside it."""
        return self._arrays

    def __reduce__(self) -> tuple[Any, ...]:
        return Metadata, (self._arrays,)

    def spread(self, by_dialogue: Array) -> Array:
        """(dialogues,) -> (utterances,): give each utterance its dialogue's value."""
        return np.repeat(by_dialogue, self.sizes)

    def any(self, by_utterance: Array) -> Array:
        """(utterances,) -> (dialogues,): which dialogues have a true one."""
        return any_within(by_utterance, self.offsets[:-1], self.offsets[1:])

    def labelled(self, field: Field) -> Array:
        """(utterances,): which have the field, themselves or through their dialogue."""
        present = self.columns[field].codes != ABSENT
        return self.spread(present) if field.level == "dialogue" else present

    def counted(self, field: Field, dialogues: Array) -> list[tuple[Any, int]]:
        """A field's values in the chosen dialogues, and how often each occurs."""
        chosen = dialogues if field.level == "dialogue" else self.spread(dialogues)
        return self.columns[field].counted(chosen)


def metadata_chunks(
    dialogues: Iterable[Dialogue], role_field: str, fields: Sequence[Field], group_by: str | None
) -> Iterator[Arrays]:
    """Make the arrays of a `Metadata`, a chunk of dialogues at a time."""
    role_coder = _LabelCoder(Field(role_field), role_field, allows_lists=False)
    coders = [_coder_for(field, role_field) for field in fields]
    keys: dict[str, set[str]] = {"utterance": set(), "dialogue": set()}
    utterances_so_far = 0
    for chunk in runs(dialogues, _CHUNK_UTTERANCES):
        roles = [role_coder.codes(dialogue) for dialogue in chunk]
        speakers = list(map(_speakers, chunk, roles))
        ends = utterances_so_far + np.cumsum([len(dialogue.utterances) for dialogue in chunk])
        utterances_so_far = ends[-1]
        for dialogue in chunk:
            keys["dialogue"].update(dialogue)
            keys["utterance"].update(*dialogue.utterances)
        yield {
            "ends": ends,
            "draws": np.array([draw(_group(dialogue, group_by)) for dialogue in chunk]),
            "speakers": np.concatenate(speakers),
            "column0": np.concatenate(roles),
        }
        for number, coder in enumerate(coders, 1):
            yield coder.arrays(chunk, f"column{number}")

    sorted_keys = {level: sorted(map(str, names)) for level, names in keys.items()}
    values = [coder.values for coder in (role_coder, *coders)]
    yield {"about": as_array({"keys": sorted_keys, "fields": fields, "values": values})}


class _LabelCoder:
    """Makes the codes of a `Column`, by numbering a field's distinct values."""

    def __init__(self, field: Field, role_field: str, allows_lists: bool) -> None:
        self.field = field
        self.role_field = role_field
        self.allows_lists = allows_lists
        self.roles = {label_key(role) for role in field.roles}
        self.values: list[Any] = []
        self._codes: dict[object, int] = {}

    def arrays(self, chunk: Sequence[Dialogue], name: str) -> Arrays:
        """The next stretch of the column called `name`."""
        return {name: np.concatenate([self.codes(dialogue) for dialogue in chunk])}

    def codes(self, dialogue: Dialogue) -> Array:
        """A code for each utterance, or a single one if the field belongs to the dialogue."""
        try:
            codes = [self._code(value) for value in self._values_in(dialogue)]
        except InputError as error:
            raise InputError(f'{dialogue.origin}, field "{self.field.name}": {error}.') from None
        return np.array(codes, np.int32)

    def _values_in(self, dialogue: Dialogue) -> list[Any]:
        name = self.field.name
        if self.field.level == "dialogue":
            return [dialogue.value(name)]
        return [
            utterance.get(name) if self._applies_to(utterance) else None
            for utterance in dialogue.utterances
        ]

    def _applies_to(self, utterance: Utterance) -> bool:
        return not self.roles or label_key(utterance.get(self.role_field, "")) in self.roles

    def _code(self, value: Any) -> int:
        if value is None:
            return ABSENT
        # A list cannot be a key, and the number 1 must not share one with the text "1".
        key = value if isinstance(value, str) else (repr(value),)
        if key not in self._codes:
            self._codes[key] = self._new_code(value)
        return self._codes[key]

    def _new_code(self, value: Any) -> int:
        labels = labels_in(value)
        is_list = isinstance(value, list | tuple)
        if is_list and not self.allows_lists:
            raise InputError("an utterance has one role, not a list")
        if labels is None:
            return ABSENT
        self.values.append(labels if is_list else labels[0])
        return len(self.values) - 1


def _coder_for(field: Field, role_field: str) -> LinkCoder | _LabelCoder:
    if field.level == "link":
        return LinkCoder(field)
    return _LabelCoder(field, role_field, allows_lists=True)


def _speakers(dialogue: Dialogue, roles: Array) -> Array:
    """Number the speakers as they first appear. Where none is named, the role stands in for one."""
    numbers: dict[object, int] = {("", ABSENT): ABSENT}  # neither a name nor a role
    speakers = []
    for utterance, role in zip(dialogue.utterances, roles.tolist(), strict=True):
        name = utterance.speaker
        is_nan = name != name  # as pandas gives for an empty cell
        spelling = "" if name is None or is_nan else name_key(name)
        speaker = spelling or ("", role)
        speakers.append(numbers.setdefault(speaker, len(numbers) - 1))
    return np.array(speakers, np.int32)


def _group(dialogue: Dialogue, group_by: str | None) -> str:
    """The group that the dialogue belongs to: `group_by`, else its id, else its words."""
    if group_by is not None:
        for item in (dialogue, *dialogue.utterances):
            if item.get(group_by) is not None:
                return str(item[group_by])
        raise InputError(f'{dialogue.origin}: no "{group_by}", which data.group_by names.')
    if dialogue.id is not None:
        return str(dialogue.id)
    texts = [utterance.text for utterance in dialogue.utterances]
    return msgspec.json.encode(texts).decode()
