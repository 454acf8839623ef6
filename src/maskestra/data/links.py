"""Each utterance's parents, as arrays in a corpus's metadata."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from maskestra.data.ragged import Array, counted
from maskestra.data.schema import ABSENT, Field
from maskestra.data.store import Arrays
from maskestra.dialogue import Dialogue, Label, Link, labels_in

Parent = tuple[int, Label | None, float]  # how far back it lies, the relation, the probability


class LinkColumn:
    """The links into each utterance. It reads like a `Column` whose labels are relations."""

    def __init__(self, arrays: Arrays, name: str, values: list[Any]) -> None:
        self.values = values
        self.codes = arrays[name]  # (utterances,): ABSENT where the links are not known
        self._ends = arrays[f"{name}_ends"]  # (utterances,): where the links into each one end
        self._distances = arrays[f"{name}_gaps"]  # (links,)
        self._relations = arrays[f"{name}_relations"]  # (links,) into `values`, or ABSENT
        self._probabilities = arrays[f"{name}_chances"]  # (links,)

    def __getitem__(self, items: slice) -> list[list[Parent] | None]:
        """Each utterance's parents, or None where they are not known."""
        first_link = int(self._ends[items.start - 1]) if items.start else 0
        bounds = [0, *(self._ends[items] - first_link).tolist()]
        parents = self._parents(slice(first_link, first_link + bounds[-1]))
        return [
            None if code == ABSENT else parents[start:stop]
            for code, (start, stop) in zip(self.codes[items], pairwise(bounds), strict=True)
        ]

    def _parents(self, links: slice) -> list[Parent]:
        names = [*self.values, None]  # the code ABSENT picks the last
        relations = [names[code] for code in self._relations[links].tolist()]
        distances = self._distances[links].tolist()
        probabilities = self._probabilities[links].tolist()
        return list(zip(distances, relations, probabilities, strict=True))

    def counted(self, chosen: Array) -> list[tuple[Any, int]]:
        """The relations of the links into the chosen utterances, and how often each occurs."""
        # Runs of utterances are left out and chosen by turns, and so are the runs of their links.
        run_starts = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
        first_links = np.where(run_starts > 0, self._ends[run_starts - 1], 0)
        links_in_run = np.diff(first_links, prepend=0, append=len(self._relations))
        run_is_chosen = np.arange(len(links_in_run)) % 2 == 1
        chosen_links = np.repeat(run_is_chosen, links_in_run)
        return counted(self.values, self._relations, chosen_links)


class LinkCoder:
    """Makes the arrays of a `LinkColumn`, a chunk of dialogues at a time."""

    def __init__(self, field: Field) -> None:
        self._prediction = field.name.partition("predicted.")[2]  # empty for the gold links
        self._links_so_far = 0
        self._codes: dict[Label, int] = {}

    @property
    def values(self) -> list[Any]:
        """The relations seen so far, in the order of their codes."""
        return list(self._codes)

    def arrays(self, chunk: Sequence[Dialogue], name: str) -> Arrays:
        """The next stretch of each array of the column called `name`."""
        utterances = sum(len(dialogue.utterances) for dialogue in chunk)
        codes = np.full(utterances, ABSENT, np.int32)
        links: list[Link] = []
        children: list[int] = []  # each link's target, counted from the start of the chunk
        start = 0
        for dialogue in chunk:
            dialogue_links = self._links_of(dialogue)
            if dialogue_links is not None:
                codes[start + self._annotated(dialogue)] = 0
                for link in sorted(dialogue_links, key=lambda link: link.target):
                    links.append(link)
                    children.append(start + link.target)
            start += len(dialogue.utterances)

        parent_counts = np.bincount(np.array(children, np.int64), minlength=utterances)
        ends = self._links_so_far + parent_counts.cumsum()
        self._links_so_far += len(links)
        distances = [link.target - link.source for link in links]
        relations = [self._code(link.relation) for link in links]
        probabilities = [link.probability if self._prediction else 1 for link in links]
        return {
            name: codes,
            f"{name}_ends": ends,
            f"{name}_gaps": np.array(distances, np.int32),
            f"{name}_relations": np.array(relations, np.int32),
            f"{name}_chances": np.array(probabilities, np.float32),
        }

    def _links_of(self, dialogue: Dialogue) -> Sequence[Link] | None:
        return dialogue.predicted_links(self._prediction) if self._prediction else dialogue.links

    def _annotated(self, dialogue: Dialogue) -> Array:
        """The utterances whose links are known. A prediction covers them all."""
        if self._prediction:
            return np.arange(len(dialogue.utterances))
        return np.array(dialogue.links_annotated, np.int64)

    def _code(self, relation: Label | None) -> int:
        labels = labels_in(relation)
        if not labels:
            return ABSENT
        return self._codes.setdefault(labels[0], len(self._codes))
