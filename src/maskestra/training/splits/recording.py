"""Write down what a run trains on, and keep what a model has seen out of its scores."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from maskestra.data.ragged import Array
from maskestra.data.schema import GOLD_LINKS, WEAK_LINKS, Field
from maskestra.data.store import VERSION
from maskestra.dialogue import Dialogue
from maskestra.files import cached, digest
from maskestra.formats import jsonl
from maskestra.identity.record import Record, Side
from maskestra.identity.search import identities
from maskestra.identity.versions import MOST_SEARCHED
from maskestra.scoring.seen import SeenCounts
from maskestra.training.splits.subset import Subset

Seen = dict[Field, list[int]]  # the utterances of one dialogue whose labels are left out


def record_of(subset: Subset, side: Side, stock: Array) -> Record:
    """The record of one subset. Of text that gave no label, a digest a dialogue is enough."""
    prints, fields, unknown = subset.prints, subset.fields_on(), frozenset[str]()
    if not subset.supervised and side == Side.TRAIN and prints.offsets[-1] > MOST_SEARCHED:
        fields, unknown = [], frozenset(field.key for field in fields)

    labelled: dict[str, Array] = {}
    kept = subset.dialogues & (side != Side.TRAIN)
    for field in fields:
        labelled[field.key] = subset.sentences_with(field) | labelled.get(field.key, False)
        kept |= subset.dialogues & subset.metadata.any(subset.metadata.labelled(field))
    rows = prints.spread(kept)
    return Record(
        prints.select(kept),
        np.full(kept.sum(), side, np.int8),
        {name: flags[rows] for name, flags in labelled.items()},
        np.unique(identities(prints, stock)[subset.dialogues & ~kept]),
        stock,
        unknown,
    )


def on_side(subset: Subset, record: Record, side: Side) -> Array:
    """(dialogues,): which of a source's dialogues a run had on this side."""
    found = np.zeros_like(subset.dialogues)
    for match in record.matches(subset.prints):
        found[match.query] |= record.sides[match.known] == side
    return found


def with_unseen_labels(subset: Subset, record: Record) -> Array:
    """(dialogues,): all but those whose every label the recorded model was trained on."""
    found = np.ones_like(subset.dialogues)
    tasks = [task for task in subset.tasks.values() if task.supervised]
    fields = [field for task in tasks for field in task.fields if field.key in record.labelled]
    if fields:
        usable = subset.only(subset.usable)
        for number, (seen, unseen) in _exposed(usable, fields, record, SeenCounts()).items():
            found[number] = unseen > 0 or not seen
    return found


def for_scoring(subset: Subset, split: str, record: Record, counts: SeenCounts) -> Subset:
    """The subset as a file of its own, without the labels that the model has been trained on."""
    if split == "test":  # links from rules can pick a model, but only a person's can test it
        wanted = [GOLD_LINKS if f.level == "link" else f for f in _fields_of(subset)]
    else:
        wanted = _fields_of(subset)
    fields = list(dict.fromkeys(wanted))
    seen = {number: own for number, (own, _) in _exposed(subset, fields, record, counts).items()}
    by_rules = split == "test" and WEAK_LINKS in _fields_of(subset)

    def fill(folder: Path) -> None:
        numbered = compress(enumerate(subset.files.dialogues()), subset.dialogues)
        dialogues = (_scorable(one, seen.get(number, {}), by_rules) for number, one in numbered)
        with (folder / "dialogues.jsonl").open("wb") as file:
            jsonl.write(dialogues, file)

    left_out = [(number, [*own.items()]) for number, own in seen.items() if own]
    key = digest(VERSION, subset.signature(), subset.files.view, left_out, by_rules)
    files = subset.files.derived(cached("scored", key, fill) / "dialogues.jsonl")
    return Subset.whole(files, subset.tasks, subset.name)


def _fields_of(subset: Subset) -> list[Field]:
    return [field for head in subset.feeding for field in subset.tasks[head].fields[:1]]


def _exposed(
    subset: Subset, fields: Sequence[Field], record: Record, counts: SeenCounts
) -> dict[int, tuple[Seen, int]]:
    """For each dialogue, the labels that were trained on, and the number of the others."""
    if not fields:
        return {}
    prints = subset.prints
    labelled = {field: subset.sentences_with(field) for field in fields}
    exposures = record.exposures(prints.select(subset.dialogues))
    found = {}
    for number, exposure in zip(np.flatnonzero(subset.dialogues).tolist(), exposures, strict=True):
        rows = prints.rows_of(number)
        seen: Seen = {}
        unseen = 0
        for field in fields:
            items = np.unique(prints.arrays["utterances"][rows][labelled[field][rows]]).tolist()
            if field.level == "dialogue":
                items, marks = [0][: len(items)], [exposure.of_dialogue(field.key)]
            else:
                marks = exposure.of_utterances(field.key, max(items, default=-1) + 1)
            name = field.name.removeprefix("predicted.")
            trained = [item for item in items if not counts.admits(name, marks[item])]
            unseen += len(items) - len(trained)
            if trained:
                seen[field] = trained
        found[number] = seen, unseen
    return found


def _scorable(dialogue: Dialogue, seen: Seen, by_rules: bool) -> Dialogue:
    """Take the seen labels out. With `by_rules`, gold links stand where the rules' links did."""
    for field, utterances in seen.items():
        if field == GOLD_LINKS:
            annotated = set(dialogue.links_annotated) - set(utterances)
            dialogue["links"] = [x for x in dialogue.links or () if x.target in annotated]
            dialogue["links_annotated"] = sorted(annotated)
        elif field.level == "link":
            dialogue.pop("predicted", None)
        elif field.level == "dialogue":
            dialogue.pop(field.name, None)
        else:
            for index in utterances:
                dialogue.utterances[index].pop(field.name, None)
    if by_rules:
        gold = dialogue.links if dialogue.links_annotated else None
        dialogue["predicted"] = {"links": gold, "candidates": gold}
    return dialogue


def before_this_split(record: Record, split: str) -> Record:
    """Validation data need not be told that it is validation data."""
    if split != "val":
        return record
    return replace(record, sides=np.where(record.sides == Side.VAL, Side.TEST, record.sides))
