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


class Column:
    """A field's distinct values, and each item's index into them."""

    def __init__(self, codes: Array, values: list[Any]) -> None:
        self.codes, self.values = codes, values
        self.labels = [labels_in(value) for value in values]

    def __getitem__(self, items: slice) -> list[Any]:
        """Each item's list of labels, or None where it is unlabelled."""
        return [None if code < 0 else self.labels[code] for code in self.codes[items].tolist()]

    def counted(self, chosen: Array) -> list[tuple[Any, int]]:
        """The values among the chosen items, and how often each occurs."""
        return counted(self.values, self.codes, chosen)


class Metadata:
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
        for number, field in enumerate(msgspec.convert(about["fields"], list[Field]), 1):
            name, values = f"column{number}", about["values"][number]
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
        """(dialogues,) -> (utterances,)."""
        return np.repeat(by_dialogue, self.sizes)

    def any(self, by_utterance: Array) -> Array:
        """(utterances,) -> (dialogues,): which dialogues have a true one."""
        return any_within(by_utterance, self.offsets[:-1], self.offsets[1:])

    def labelled(self, field: Field) -> Array:
        """(utterances,): which have the field, themselves or through their dialogue."""
        present = self.columns[field].codes != ABSENT
        return self.spread(present) if field.level == "dialogue" else present

    def counted(self, field: Field, dialogues: Array) -> list[tuple[Any, int]]:
        chosen = dialogues if field.level == "dialogue" else self.spread(dialogues)
        return self.columns[field].counted(chosen)


def metadata_chunks(
    dialogues: Iterable[Dialogue], role_field: str, fields: Sequence[Field], group_by: str | None
) -> Iterator[Arrays]:
    """The arrays of an `Metadata`."""
    roles = _Coder(None, role_field)
    coders = [LinkCoder(f) if f.level == "link" else _Coder(f, role_field) for f in fields]
    keys: dict[str, set[str]] = {"utterance": set(), "dialogue": set()}
    end = 0
    for chunk in runs(dialogues, 8192):
        codes = [roles.codes(dialogue) for dialogue in chunk]
        speakers = [_speakers(*pair) for pair in zip(chunk, codes, strict=True)]
        ends = end + np.cumsum([len(dialogue.utterances) for dialogue in chunk])
        end = ends[-1]
        for dialogue in chunk:
            keys["dialogue"].update(dialogue)
            keys["utterance"].update(*dialogue.utterances)
        yield {
            "ends": ends,
            "draws": np.array([draw(_group(dialogue, group_by)) for dialogue in chunk]),
            "speakers": np.concatenate(speakers),
            "column0": np.concatenate(codes),
        }
        for number, coder in enumerate(coders, 1):
            yield coder.arrays(chunk, f"column{number}")
    found = {level: sorted(map(str, names)) for level, names in keys.items()}
    values = [roles.values, *(coder.values for coder in coders)]
    yield {"about": as_array({"keys": found, "fields": fields, "values": values})}


class _Coder:
    """Numbers a field's distinct values; without a field, the roles."""

    def __init__(self, field: Field | None, role_field: str) -> None:
        self.field, self.several = field or Field(role_field), field is not None
        self.role_field, self.roles = role_field, set(map(label_key, self.field.roles))
        self.values: list[Any] = []
        self._codes: dict[object, int] = {}

    def arrays(self, chunk: Sequence[Dialogue], name: str) -> Arrays:
        return {name: np.concatenate([self.codes(dialogue) for dialogue in chunk])}

    def codes(self, dialogue: Dialogue) -> Array:
        name = self.field.name
        try:
            if self.field.level == "dialogue":
                return np.array([self._code(dialogue.value(name))], np.int32)
            values = (u.get(name) if self._applies(u) else None for u in dialogue.utterances)
            return np.array([self._code(value) for value in values], np.int32)
        except InputError as error:
            raise InputError(f'{dialogue.origin}, field "{name}": {error}.') from None

    def _applies(self, utterance: Utterance) -> bool:
        return not self.roles or label_key(utterance.get(self.role_field, "")) in self.roles

    def _code(self, value: Any) -> int:
        if value is None:
            return ABSENT
        key = value if isinstance(value, str) else (repr(value),)
        if key not in self._codes:
            labels = labels_in(value)
            several = isinstance(value, list | tuple)
            if several and not self.several:
                raise InputError("an utterance has one role, not a list")
            self._codes[key] = ABSENT if labels is None else len(self.values)
            if labels is not None:
                self.values.append(labels if several else labels[0])
        return self._codes[key]


def _speakers(dialogue: Dialogue, roles: Array) -> Array:
    """Anonymous indices. Where no speaker is named, the role stands in for one."""
    indices: dict[object, int] = {("", ABSENT): ABSENT}
    speakers = []
    for utterance, role in zip(dialogue.utterances, roles.tolist(), strict=True):
        name = utterance.speaker
        key = "" if name is None or name != name else name_key(name)
        speakers.append(indices.setdefault(key or ("", role), len(indices) - 1))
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
    return msgspec.json.encode([utterance.text for utterance in dialogue.utterances]).decode()
