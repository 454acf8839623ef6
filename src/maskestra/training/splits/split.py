"""The split of a run: what it trains on, and what it is scored on."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from maskestra.data.coding import Coding
from maskestra.data.ragged import Array
from maskestra.data.schema import GOLD_LINKS, REFERENCES, Schema
from maskestra.data.task import Task
from maskestra.errors import InputError, listed
from maskestra.files import digest
from maskestra.identity.record import Record, Side
from maskestra.scoring.seen import SeenCounts
from maskestra.training.config import DataConfig
from maskestra.training.splits import holdout
from maskestra.training.splits.checks import check_markers, check_targets
from maskestra.training.splits.recording import (
    before_this_split,
    for_scoring,
    record_of,
    with_unseen_labels,
)
from maskestra.training.splits.sources import SourceFiles, View
from maskestra.training.splits.subset import Subset, count_dialogues, count_labels, count_usable
from maskestra.training.splits.versions import merged, with_families

log = logging.getLogger(__name__)


@dataclass
class Split:
    """The subsets of each side, as they were chosen and as they are used."""

    chosen: dict[str, list[Subset]]  # by side: "train", "val" or "test"
    record: Record  # of this run, and of the model that it starts from
    whole_val: bool = False  # whether validation keeps labels that are also trained on
    solved: bool = False  # whether the heads are solved and cross-validated on the training side
    used: dict[str, list[Subset]] = field(init=False)  # without labels that the model has seen
    left_out: dict[str, int] = field(init=False)  # how many those are, by side and field

    def __post_init__(self) -> None:
        self.used, self.left_out = {}, {}
        for side, subsets in self.chosen.items():
            self.used[side] = subsets if side == "train" else self._scorable(side, subsets)

    def _scorable(self, side: str, subsets: Sequence[Subset]) -> list[Subset]:
        counts, record = SeenCounts(), before_this_split(self.record, side)
        if side == "val" and self.whole_val:
            record = Record.blank()
        filled = [subset for subset in subsets if subset.dialogues.any()]
        used = [for_scoring(subset, side, record, counts) for subset in filled]
        self.left_out |= {f"{side}/{name}": count for name, count in counts.left_out.items()}
        if count_usable(used):
            counts.report(f"data.{side}")
            return used
        if counts.left_out:
            raise InputError(
                f"data.{side}: the model is trained on all its {sum(counts.left_out.values()):,} "
                "labels, so they are left out and nothing can be scored. Name other dialogues."
            )
        tasks = subsets[0].tasks.values()
        needs = listed(task.needs.replace("predicted.", "") for task in tasks)
        advice = (
            " Raise data.test_holdout." if side == "test" and "held out" in subsets[0].name else ""
        )
        raise InputError(f"data.{side} has nothing that the heads need ({needs}).{advice}")

    def digests(self) -> dict[str, str]:
        """Of what is trained and validated on: by source, and under "" of everything together."""
        subsets = [subset for side in ("train", "val") for subset in self.chosen.get(side, [])]
        whole = digest([subset.signature() for subset in subsets])
        return {"": whole} | {x.name.removesuffix(" (held out)"): x.files.digest for x in subsets}


class Survey:
    """Reads all but the words of the sources that a config names, for a model's tasks."""

    def __init__(self, data: DataConfig, tasks: Mapping[str, Task], schema: Schema) -> None:
        self.data, self.tasks, self.schema = data, tasks, schema
        self.reading = data.reading()
        fields = {REFERENCES, *(field for task in tasks.values() for field in task.fields)}
        if any(field.level == "link" for field in fields):
            fields.add(GOLD_LINKS)  # which only the test reads, if the targets come from rules
        if data.blank is not None and not any(field.level == "utterance" for field in fields):
            raise InputError("data.blank is a label for utterances, and no head learns any.")
        self.coding = Coding(sorted(fields, key=str), tuple(data.missing or ()), data.blank)

    def read(self, side: str) -> list[Subset]:
        """All the dialogues that are named for one side."""
        group_by = self.data.group_by if side == "train" else None
        view = View(self.coding, self.schema.role_field, self.schema.reads_gaps, group_by)
        sources = (SourceFiles(source, self.reading, view) for source in self.data.sources(side))
        subsets = [Subset.whole(files, self.tasks) for files in sources]
        if self.data.missing is None:
            check_markers(subsets)
        gaps = sum(np.count_nonzero(subset.metadata.arrays["gaps"]) for subset in subsets)
        if gaps:
            log.warning(
                f"data.{side}: the turn numbers of {gaps:,} dialogues have gaps. Each joins its "
                "whole dialogue if that is given too. Otherwise the model is told of the gaps."
            )
        return subsets

    def required(self, side: str) -> list[Subset]:
        """The same, where there must be some."""
        if not self.data.sources(side):
            raise InputError(f"There is no data. Name a file or a folder with --data.{side}.")
        return self.read(side)


def distinct(subsets: Sequence[Subset], side: str) -> list[Subset]:
    """One side's dialogues, each of them once."""
    return merged(with_families(subsets)[0], side) if subsets else []


def split_for_fit(survey: Survey, seed: int, inherited: Record, solve_up_to: int = 0) -> Split:
    """Merge versions, and keep each dialogue on one side.

    Args:
        survey: The sources.
        seed: The run's seed, which draws `data.fraction`.
        inherited: What the model that the run starts from was trained on.
        solve_up_to: The most labels that are cross-validated, with nothing held out unasked.
    """
    data = survey.data
    train, val = survey.required("train"), survey.read("val")
    check_targets(train)  # a missing field is the likeliest mistake, so it is named first
    related, stock = with_families([*train, *val])
    train, val = merged(related[: len(train)], "train"), merged(related[len(train) :], "val")

    test = distinct(survey.read("test"), "test")
    held_out_test: list[Subset] = []
    if not test and data.test_holdout:
        train, held_out_test = holdout.hold_out_test(train, data.test_holdout)
    apart = _apart_from(train, val) if val else []
    validates_on_train = not count_usable(apart)
    if not validates_on_train:
        _report_overlap(count_dialogues(train) - count_dialogues(apart))
        train = apart

    fewest = 2 if validates_on_train else 1
    train = [holdout.sampled(subset, data.fraction, seed, fewest) for subset in train]
    solved = solve_up_to > 0 and count_labels(train) <= solve_up_to
    if validates_on_train:
        eligible = [with_unseen_labels(subset, inherited) for subset in train]
        holdout.check_unseen(train, eligible)
    if validates_on_train and (val or data.holdout is not None or not solved):
        train, held_out = holdout.hold_out(train, data.holdout, eligible)
        val = _untrained(val, train) if val else held_out

    chosen = {"train": train, "val": val, "test": test or held_out_test}
    record = run_record(inherited, train, val, held_out_test, stock)
    return Split(
        {side: subsets for side, subsets in chosen.items() if subsets}, record, solved=solved
    )


def run_record(
    inherited: Record,
    train: Sequence[Subset],
    val: Sequence[Subset],
    test: Sequence[Subset],
    stock: Array,
) -> Record:
    """What a run's model keeps of its data."""
    sides = zip(Side, (train, val, test), strict=True)
    own = [record_of(subset, side, stock) for side, subsets in sides for subset in subsets]
    return Record.joined([inherited, *own])


def _apart_from(subsets: Sequence[Subset], others: Sequence[Subset]) -> list[Subset]:
    """Without the dialogues whose family has a member among the others."""
    taken = np.concatenate([other.families[other.dialogues] for other in others])
    return [subset.only(~np.isin(subset.families, taken)) for subset in subsets]


def _report_overlap(count: int) -> None:
    if count:
        log.warning(f"data.train: {count:,} dialogues are also in data.val, and are left out.")


def _untrained(val: Sequence[Subset], train: Sequence[Subset]) -> list[Subset]:
    """For a `data.val` that has all the training data: only what was held out of it is scored."""
    untrained = _apart_from(val, train)
    count = count_dialogues(val) - count_dialogues(untrained)
    log.warning(
        f"data.val has every usable dialogue of data.train. The {count:,} that are trained on are "
        f"left out of it, and the other {count_dialogues(untrained):,} are scored."
    )
    return untrained
