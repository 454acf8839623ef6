"""Refuse data that would train without complaint and give a useless or a misleading model."""

from collections import Counter
from collections.abc import Mapping, Sequence

from maskestra.data.schema import Field
from maskestra.data.task import Task
from maskestra.dialogue import labels_in
from maskestra.errors import InputError, listed
from maskestra.scoring.gold import SOFTWARE_MARKERS, check_not_lists
from maskestra.training.splits.subset import Subset, labels_of


def lacks_targets(train: Sequence[Subset], head: str) -> bool:
    """Whether the training data gives a head nothing to learn."""
    fed = any(subset.status(head) == "on" for subset in train)
    return not (fed and all(len(labels_of(train, f)) for f in _label_fields(train[0].tasks[head])))


def check_targets(train: Sequence[Subset]) -> None:
    """A supervised head without any target is a mistake, and so is a model without any."""
    tasks = train[0].tasks
    lacking = [head for head in tasks if lacks_targets(train, head)]
    for head in lacking:
        task = tasks[head]
        if task.supervised:
            levels = {"utterance", *(f.level.replace("link", "dialogue") for f in task.fields)}
            found = {key for x in train for level in levels for key in x.metadata.keys[level]}
            raise InputError(
                f"The head {head} has no target: no training dialogue that it is on for has a "
                f'"{task.needs}". The fields found are {listed(sorted(found))}. '
                f"{task.advice(head)}".strip()
            )
    if len(lacking) == len(tasks):
        needs = listed(f"{head} needs {task.needs}" for head, task in tasks.items())
        raise InputError(f"No head has a target in data.train: {needs}.")


def check_head_names(sides: Mapping[str, Sequence[Subset]], known: Sequence[str]) -> None:
    """A source may only name heads that the model has."""
    for subset in (subset for subsets in sides.values() for subset in subsets):
        unknown = sorted(set(subset.files.source.heads or ()) - set(known))
        if unknown:
            raise InputError(
                f"{subset.name}: its heads name {listed(unknown)}, but the model's heads are "
                f"{listed(known)}."
            )


def check_markers(subsets: Sequence[Subset]) -> None:
    """Refuse a label such as NA, unless the source is read without any marker for "unlabelled"."""
    for subset in (subset for subset in subsets if subset.files.reading.missing):
        for field in _supervised_fields(subset):
            counts = _label_counts([subset], field)
            for marker in sorted(SOFTWARE_MARKERS & counts.keys()):
                raise InputError(
                    f'{subset.name}: "{field.name}" has the label {marker} {counts[marker]:,} '
                    "times, which is how R, pandas and spreadsheets write an empty cell. To leave "
                    f"those rows unlabelled, give --data.missing='[{marker}]' (--missing in other "
                    "commands). If it is a real label, give --data.missing='[]'."
                )


def check_labels(train: Sequence[Subset]) -> None:
    """Refuse labels that leave nothing to choose, or that are lists written as text."""
    for field in dict.fromkeys(field for subset in train for field in _supervised_fields(subset)):
        counts = _label_counts(train, field)
        check_not_lists(field.name, counts)
        labels = labels_of(train, field)
        values = (
            x for subset in train for x, _ in subset.metadata.counted(field, subset.dialogues)
        )
        if len(labels) == 1 and [] not in values:
            advice = "Label some that have another, too."
            if field.level == "utterance":
                advice += " If a blank cell means that none applies, give --data.blank=none."
            raise InputError(
                f'Every label in "{field.name}" of the training data is {labels.names[0]}, so the '
                f"model would give it to everything. {advice}"
            )


def _label_fields(task: Task) -> list[Field]:
    return [field for field in task.fields if field.closed and field.level != "link"]


def _supervised_fields(subset: Subset) -> list[Field]:
    tasks = (task for task in subset.tasks.values() if task.supervised)
    return [f for task in tasks for f in _label_fields(task) if f in subset.fields_on()]


def _label_counts(subsets: Sequence[Subset], field: Field) -> Counter[str]:
    counts: Counter[str] = Counter()
    for subset in subsets:
        for value, count in subset.metadata.counted(field, subset.dialogues):
            for label in labels_in(value) or ():
                counts[str(label).strip()] += count
    return counts
