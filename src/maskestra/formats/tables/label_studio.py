"""Label Studio's exports: JSON, and the flat JSON-MIN and CSV, which have a row an annotation.

A task is a dialogue, as the Paragraphs tag shows one, or else a single utterance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.chats.messages import TEXT_KEYS, utterances_of
from maskestra.formats.format import JSON, File, Format
from maskestra.formats.tables import cells, whole
from maskestra.formats.tables.cells import Rows
from maskestra.formats.tables.header import Header, parse_header
from maskestra.formats.values import as_shape

# What the flat exports say about an annotation itself.
_ABOUT = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_ANSWERS = ("paragraphlabels", "choices", "taxonomy", "rating", "number", "text")

Fields = dict[str, Any]


class _Result(Struct):
    type: str = ""
    from_name: str = ""  # the name of the control, which becomes the field
    value: Fields = msgspec.field(default_factory=dict)


class _Annotation(Struct):
    result: tuple[_Result, ...] = ()
    completed_by: int | str | Fields | None = None
    was_cancelled: bool = False
    ground_truth: bool = False


class _ExportedTask(Struct):
    data: Fields
    id: int | str | None = None
    annotations: tuple[_Annotation, ...] = ()
    predictions: tuple[Any, ...] = ()
    drafts: tuple[Any, ...] = ()


@dataclass
class _Task:
    where: str
    id: Any
    versions: dict[str, Fields] = field(default_factory=dict)  # data and answers, by annotator


def fits(file: File) -> bool:
    """Whether the first object is a task with its `data` and `annotations`."""
    first = file.first_object
    is_full = isinstance(first.get("data"), dict) and isinstance(first.get("annotations"), list)
    return is_full or is_flat_export(list(first))


def is_flat_export(names: list[str]) -> bool:
    """Whether these are the keys of JSON-MIN, or the columns of the CSV export."""
    return {"id", "annotator", "annotation_id"}.issubset(names)


def read(file: File) -> Iterator[Dialogue]:
    """The dialogues of an export in JSON or JSON-MIN."""
    if is_flat_export(list(file.first_object)):
        records = [(as_shape(record, Fields, where), where) for record, where in file.records()]
        tasks = _flat_tasks(records, file)
    else:
        tasks = [_task(record, where, file) for record, where in file.records()]
    return _dialogues(tasks, file.stem, file)


def read_flat(header: Header, rows: Rows, stem: str, file: File) -> Iterator[Dialogue]:
    """The dialogues of the CSV export, in whose cells lists and objects are JSON."""

    def value_of(cell: Any) -> Any:
        is_nested = isinstance(cell, str) and cell.startswith(("[{", '{"'))
        return cells.printed_value(cell) or cell if is_nested else cell

    records = [
        (dict(zip(header.names, map(value_of, row), strict=False)), where) for where, row in rows()
    ]
    return _dialogues(_flat_tasks(records, file), stem, file)


def _flat_tasks(records: list[tuple[Fields, str]], file: File) -> list[_Task]:
    tasks: dict[str, _Task] = {}
    for record, where in records:
        id = cells.text_of(record.get("id"))
        task = tasks.setdefault(id or where, _Task(where, id))
        own = {key: x for key, x in record.items() if key not in _ABOUT and x not in (None, "")}
        own.pop("id", None)
        _add_version(task, record.get("annotator"), own, file)
    return list(tasks.values())


def _task(record: Any, where: str, file: File) -> _Task:
    """Only submitted annotations count. If some are marked as the ground truth, only those do."""
    exported = as_shape(record, _ExportedTask, where)
    submitted = [each for each in exported.annotations if not each.was_cancelled]
    counting = [each for each in submitted if each.ground_truth] or submitted
    file.leave_out("prediction", len(exported.predictions))
    file.leave_out("draft", len(exported.drafts))
    file.leave_out("skipped or overruled annotation", len(exported.annotations) - len(counting))

    task = _Task(where, cells.text_of(exported.id))
    for annotation in counting or [_Annotation()]:
        answers: dict[str, list[Fields]] = {}
        for result in annotation.result:
            if result.type == "relation":
                file.leave_out("relation")
            else:
                answers.setdefault(result.from_name, []).append(result.value)
        data = {f"{key}_" if key in answers else key: x for key, x in exported.data.items()}
        _add_version(task, annotation.completed_by, data | answers, file)
    return task


def _add_version(task: _Task, annotator: Any, fields: Fields, file: File) -> None:
    if isinstance(annotator, dict):
        annotator = annotator.get("email") or annotator.get("id")
    name = cells.text_of(annotator)
    file.leave_out("annotator's earlier annotation", name in task.versions)
    task.versions[name] = fields


def _dialogues(tasks: list[_Task], stem: str, file: File) -> Iterator[Dialogue]:
    """Each task becomes a list of items: the fields of the task, then those of each paragraph."""
    if not tasks:
        return
    versions = [
        {name: _items(fields, task.where, file) for name, fields in task.versions.items()}
        for task in tasks
    ]
    disputed = {key for own in versions for key in _disputed_keys(own)}
    merged = [_merged(own, disputed, task.where) for own, task in zip(versions, tasks, strict=True)]
    if any(len(items) > 1 for items in merged):
        for task, (fields, *utterances) in zip(tasks, merged, strict=True):
            yield Dialogue.parse({"id": task.id, **fields, "utterances": utterances}, task.where)
        return
    records = [{"id": task.id, **items[0]} for task, items in zip(tasks, merged, strict=True)]
    names = list(dict.fromkeys(key for record in records for key in record))
    rows = [
        (task.where, [record.get(name) for name in names])
        for task, record in zip(tasks, records, strict=True)
    ]
    header = parse_header(names, file.reading.columns, tasks[0].where)
    yield from whole.dialogues_or_utterances(header, rows.copy, stem, file)


def _items(given: Fields, where: str, file: File) -> list[Fields]:
    lists = {key: _objects_in(value) for key, value in given.items()}
    answers = {key: values for key, values in lists.items() if values and _is_answer(values[0])}
    shown = next((key for key, values in lists.items() if _are_paragraphs(values, file)), None)
    paragraphs = utterances_of(lists[shown], file.reading.columns, where) if shown else []
    own = {key: value for key, value in given.items() if key not in answers and key != shown}

    found: dict[tuple[int, str], list[Any]] = {}
    for key, values in answers.items():
        for value in values:
            is_region = "startOffset" in value
            for place in _places(value, len(paragraphs), where) if is_region else [0]:
                labels = found.setdefault((place, key), [])
                labels += [label for label in _labels(value) if label not in labels]
    items = [own, *paragraphs]
    for (place, key), labels in found.items():
        name = f"{key}_" if place and key in ("text", "speaker") else key
        items[place][name] = labels[0] if len(labels) == 1 else labels
    return items


def _objects_in(value: Any) -> list[Fields]:
    values = value if isinstance(value, list) else [value]
    return values if all(isinstance(each, dict) for each in values) else []


def _is_answer(value: Fields) -> bool:
    """A paragraph has a `text` too, but a typed answer is a list of them."""
    has_typed_answer = isinstance(value.get("text"), list)
    return has_typed_answer or not value.keys().isdisjoint({*_ANSWERS, "labels"} - {"text"})


def _are_paragraphs(values: list[Fields], file: File) -> bool:
    if not values or _is_answer(values[0]):
        return False
    return any(key in values[0] for key in (file.reading.columns.text, *TEXT_KEYS))


def _labels(value: Fields) -> list[Any]:
    """A span within one text is no label of the utterance, so it is kept as it is."""
    kind = next((kind for kind in _ANSWERS if kind in value and "labels" not in value), None)
    if kind is None:
        return [value]
    labels = value[kind] if isinstance(value[kind], list) else [value[kind]]
    # A taxonomy gives each label as its path from the root.
    return ["/".join(map(str, label)) if isinstance(label, list) else label for label in labels]


def _places(region: Fields, paragraphs: int, where: str) -> range:
    """The paragraphs that a region touches, counted from one."""
    first, last = cells.number(region.get("start")), cells.number(region.get("end"))
    if first is None or last is None or not 0 <= first <= last < paragraphs:
        raise InputError(f"{where}: a region lies outside the task's {paragraphs} paragraphs.")
    if last > first and region.get("endOffset") == 0:  # it stops before that paragraph's text
        last -= 1
    return range(int(first) + 1, int(last) + 2)


def _disputed_keys(versions: dict[str, list[Fields]]) -> set[str]:
    first, *others = versions.values()
    return {
        key
        for items in others
        for one, other in zip(first, items, strict=False)
        for key in one | other
        if one.get(key) != other.get(key)
    }


def _merged(versions: dict[str, list[Fields]], disputed: set[str], where: str) -> list[Fields]:
    """A field has the answer on which the annotators agree, and is empty where they do not.

    If they differ anywhere in the file, each one's own answers are in `FIELD_ANNOTATOR` as well.
    """
    if len(set(map(len, versions.values()))) > 1:
        raise InputError(f"{where}: the rows of this task have different paragraphs.")
    merged = []
    for items in zip(*versions.values(), strict=True):
        fields = {}
        for key in dict.fromkeys(key for item in items for key in item):
            given = {
                name: item[key] for name, item in zip(versions, items, strict=True) if key in item
            }
            first, *others = given.values()
            if all(other == first for other in others):
                fields[key] = first
            if key in disputed:
                fields |= {f"{key}_{name}": value for name, value in given.items()}
        merged.append(fields)
    return merged


FORMAT = Format("label-studio", JSON, fits, read)
