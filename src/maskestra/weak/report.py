"""The table of rules."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from maskestra.dialogue import Dialogue
from maskestra.weak.decoding import Array
from maskestra.weak.rules import Rule
from maskestra.weak.votes import Votes


def gold_grid(dialogues: Iterable[Dialogue], votes: Votes) -> tuple[Array, int]:
    """Which candidates are gold links, and how many there are, beyond the candidates too."""
    grid, links = np.zeros(votes.cells.shape, bool), 0
    for dialogue, start in zip(dialogues, votes.starts, strict=True):
        for source, target in {(link.source, link.target) for link in dialogue.links or ()}:
            links += 1
            if 0 < target - source <= votes.cells.shape[1]:
                grid[start + target, target - source - 1] = True
    return grid, links


class RuleTable:
    """Each rule's coverage, overlaps and conflicts and, given gold links, how right it is."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.names = [rule.name for rule in rules]
        self._candidates, self._counts = 0, np.zeros((3, len(rules)))
        self._outcomes: list[dict[str, Any]] = [{} for _ in rules]

    def add(self, votes: Votes) -> None:
        yes, no = votes.patterns == 1, votes.patterns == -1
        overlaps = (yes | no) & ((yes | no).sum(1, keepdims=True) > 1)
        conflicts = (yes | no) & yes.any(1, keepdims=True) & no.any(1, keepdims=True)
        self._counts += [votes.counts @ which for which in (yes | no, overlaps, conflicts)]
        self._candidates += int(votes.valid.sum())

    def judge(self, votes: Votes, gold: Array, gold_links: int) -> None:
        true, false = votes.count(gold), votes.count(~gold)
        yes, no = votes.patterns == 1, votes.patterns == -1
        counts = np.stack([true @ yes, false @ no, false @ yes, true @ no], 1).astype(int).tolist()
        self._outcomes = [
            {"true pos": tp, "true neg": tn, "false pos": fp, "false neg": fn}
            | {"accuracy": _share(tp + tn, tp + tn + fp + fn), "precision": _share(tp, tp + fp)}
            | {"recall": tp / gold_links if tp + fp else None}
            for tp, tn, fp, fn in counts
        ]

    def rows(self, strengths: Sequence[float]) -> list[dict[str, Any]]:
        shares = (self._counts.T / max(self._candidates, 1)).tolist()
        return [
            {"rule": name, "coverage": own[0], "overlaps": own[1], "conflicts": own[2]}
            | {"weight": strength, **outcomes}
            for name, own, strength, outcomes in zip(
                self.names, shares, strengths, self._outcomes, strict=True
            )
        ]


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
