"""Each utterance's parents, as arrays in an metadata."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maskestra.data.ragged import Array, counted
from maskestra.data.schema import ABSENT, Field
from maskestra.data.store import Arrays
from maskestra.dialogue import Dialogue, Label, labels_in

Parent = tuple[int, Label | None, float]  # how far back it lies, the relation, the probability


class LinkColumn:
    """Reads like a `Column` whose labels are relations."""

    def __init__(self, arrays: Arrays, name: str, values: list[Any]) -> None:
        self.values = values
        self.codes = arrays[name]  # (utterances,): ABSENT where the links are not known
        self._ends, self._gaps, self._relations, self._chances = (
            arrays[f"{name}_{part}"] for part in ("ends", "gaps", "relations", "chances")
        )

    def __getitem__(self, items: slice) -> list[list[Parent] | None]:
        """Each utterance's parents, or None where they are not known."""
        first = int(self._ends[items.start - 1]) if items.start else 0
        bounds = [0, *(self._ends[items] - first).tolist()]
        own, names = slice(first, first + bounds[-1]), [*self.values, None]
        relations = [names[code] for code in self._relations[own].tolist()]
        gaps, chances = self._gaps[own].tolist(), self._chances[own].tolist()
        parents = list(zip(gaps, relations, chances, strict=True))
        return [
            None if code == ABSENT else parents[start:stop]
            for code, start, stop in zip(self.codes[items], bounds, bounds[1:], strict=False)
        ]

    def counted(self, chosen: Array) -> list[tuple[Any, int]]:
        """The relations of the links into the chosen utterances, and how often each occurs."""
        edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False))  # of its runs
        bounds = np.where(edges > 0, self._ends[edges - 1], 0)
        lengths = np.diff(bounds, prepend=0, append=len(self._relations))
        return counted(
            self.values, self._relations, np.repeat(np.arange(len(lengths)) % 2 > 0, lengths)
        )


class LinkCoder:
    """Makes the arrays of a `LinkColumn`, a chunk of dialogues at a time."""

    def __init__(self, field: Field) -> None:
        self._key, self._end = field.name.partition("predicted.")[2], 0
        self._codes: dict[Label, int] = {}

    @property
    def values(self) -> list[Any]:
        return list(self._codes)

    def arrays(self, chunk: Sequence[Dialogue], name: str) -> Arrays:
        given = [d.predicted_links(self._key) if self._key else d.links for d in chunk]
        sizes = [len(dialogue.utterances) for dialogue in chunk]
        starts = np.cumsum([0, *sizes]).tolist()
        links = [(s, link) for s, own in zip(starts, given, strict=False) for link in own or ()]
        links.sort(key=lambda placed: placed[0] + placed[1].target)
        children = np.array([start + link.target for start, link in links], np.int64)
        ends = self._end + np.bincount(children, minlength=starts[-1]).cumsum()
        self._end += len(links)
        codes = np.full(starts[-1], ABSENT, np.int32)
        for dialogue, own, start in zip(chunk, given, starts, strict=False):
            if own is not None:
                known = range(len(dialogue.utterances)) if self._key else dialogue.links_annotated
                codes[start + np.array(known, np.int64)] = 0
        chances = [link.probability if self._key else 1 for _, link in links]
        return {
            name: codes,
            f"{name}_ends": ends,
            f"{name}_gaps": np.array([link.target - link.source for _, link in links], np.int32),
            f"{name}_relations": np.array([self._code(x.relation) for _, x in links], np.int32),
            f"{name}_chances": np.array(chances, np.float32),
        }

    def _code(self, relation: Label | None) -> int:
        labels = labels_in(relation)
        return self._codes.setdefault(labels[0], len(self._codes)) if labels else ABSENT
