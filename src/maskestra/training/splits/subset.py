"""The dialogues that one source gives to one side of the split, and the heads that they feed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from maskestra.data.corpus import Selection
from maskestra.data.metadata import Metadata
from maskestra.data.ragged import Array, offsets, ranges
from maskestra.data.schema import Field, Labels
from maskestra.data.task import Task
from maskestra.identity.fingerprints import Fingerprints
from maskestra.training.splits.sources import SourceFiles


@dataclass(frozen=True)
class Subset:
    """Some of a source's dialogues. Every array has an entry for each dialogue of the source."""

    name: str
    files: SourceFiles
    metadata: Metadata
    tasks: Mapping[str, Task]  # by head
    dialogues: Array  # of bool: which ones belong to the subset
    families: Array  # dialogues that share most of their text have the same number
    draws: Array  # in [0, 1): these decide what is held out

    @classmethod
    def whole(cls, files: SourceFiles, tasks: Mapping[str, Task], name: str = "") -> Subset:
        """All of a source, with each dialogue a family of its own."""
        metadata = files.metadata()
        count = len(metadata.sizes)
        everything, apart = np.ones(count, bool), np.arange(count)
        name = name or files.source.path
        return cls(name, files, metadata, tasks, everything, apart, metadata.draws)

    def only(self, chosen: Array) -> Subset:
        """Those of its dialogues that are also chosen."""
        return replace(self, dialogues=self.dialogues & chosen)

    def held_out(self, chosen: Array) -> Subset:
        """The same, under a name that says where they come from."""
        return replace(self.only(chosen), name=f"{self.name} (held out)")

    @cached_property
    def prints(self) -> Fingerprints:
        """The fingerprints of all the source's dialogues."""
        return Fingerprints(self.metadata.arrays)

    def sentences_with(self, field: Field) -> Array:
        """(sentences,): which of the fingerprints' sentences have a label in this field."""
        rows = self.metadata.arrays["rows"] + self.prints.spread(self.metadata.offsets[:-1])
        return self.metadata.labelled(field)[rows]

    @cached_property
    def feeding(self) -> dict[str, Array]:
        """For each head that is switched on, the dialogues that can give it a target."""
        named = self.files.source.heads
        return {
            head: self.metadata.any(task.candidates(self.metadata)) & self.dialogues
            for head, task in self.tasks.items()
            if named is None or head in named
        }

    @property
    def supervised(self) -> bool:
        """Whether the run learns from labels, and not only by masking."""
        return any(task.supervised for task in self.tasks.values())

    @property
    def _leading_heads(self) -> list[str]:
        """The supervised heads that are on or, in a run without any, all that are on."""
        return [h for h in self.feeding if self.tasks[h].supervised or not self.supervised]

    @cached_property
    def usable(self) -> Array:
        """The dialogues that can give a target to a supervised head or, without one, to any."""
        fed = [self.feeding[head] for head in self._leading_heads]
        return np.any([np.zeros_like(self.dialogues), *fed], axis=0)

    def count_labels(self, dialogues: Array) -> Array:
        """How many targets each of the numbered dialogues has, for the head that has most."""
        counts = np.zeros(len(dialogues), np.int64)
        sizes = self.metadata.sizes[dialogues]
        starts = offsets(sizes)[:-1]
        rows = ranges(self.metadata.offsets[dialogues], sizes)
        for task in (self.tasks[head] for head in self._leading_heads if len(dialogues)):
            own = np.add.reduceat(task.candidates(self.metadata)[rows], starts, dtype=np.int64)
            counts = np.maximum(counts, np.minimum(own, 1) if task.scope == "dialogue" else own)
        return counts

    def status(self, head: str) -> str:
        """On, off, or what the subset lacks for the head."""
        if head not in self.feeding:
            return "off"
        return "on" if self.feeding[head].any() else f"no {self.tasks[head].needs}"

    def fields_on(self) -> list[Field]:
        """The fields of the heads that it feeds."""
        tasks = (task for head, task in self.tasks.items() if self.status(head) == "on")
        return list(dict.fromkeys(field for task in tasks for field in task.fields))

    def selection(self, heads: Sequence[str]) -> Selection:
        """Its dialogues, and those of these heads that it feeds."""
        on = tuple(head for head in heads if self.status(head) == "on")
        return Selection(self.metadata, self.dialogues, on)

    def signature(self) -> object:
        """All that decides what it gives, to be digested."""
        source = self.files.source
        return self.files.digest, np.packbits(self.dialogues).tobytes(), source.weight, source.heads


def count_dialogues(subsets: Sequence[Subset]) -> int:
    """The dialogues of all the subsets."""
    return sum(int(subset.dialogues.sum()) for subset in subsets)


def count_usable(subsets: Sequence[Subset]) -> int:
    """Those that give a target."""
    return sum(int(subset.usable.sum()) for subset in subsets)


def count_labels(subsets: Sequence[Subset]) -> int:
    """Their targets."""
    return sum(int(x.count_labels(np.flatnonzero(x.usable)).sum()) for x in subsets)


def labels_of(subsets: Sequence[Subset], field: Field) -> Labels:
    """A field's labels, from the subsets that feed a head which reads it."""
    feeding = (subset for subset in subsets if field in subset.fields_on())
    return Labels.of(chain.from_iterable(x.metadata.counted(field, x.dialogues) for x in feeding))


def roles_of(subsets: Sequence[Subset], field: Field | None = None) -> Labels:
    """The roles of all utterances or, given a field, of those that have a label in it."""
    counted = []
    for subset in subsets:
        metadata = subset.metadata
        chosen = metadata.spread(subset.dialogues)
        if field is not None:
            chosen &= metadata.labelled(field)
        counted += metadata.roles.counted(chosen)
    return Labels.of(counted)
