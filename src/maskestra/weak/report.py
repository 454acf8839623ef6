"""The table of rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maskestra.weak.decoding import Array
from maskestra.weak.rules import Rule
from maskestra.weak.votes import Votes


class RuleTable:
    """Each rule's coverage, overlaps and conflicts and, given gold links, how right it is."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.names = [rule.name for rule in rules]
        self._candidates = 0
        self._counts = {
            name: np.zeros(len(rules)) for name in ("coverage", "overlaps", "conflicts")
        }
        self._outcomes: list[dict[str, Any]] = [{} for _ in rules]

    def add(self, votes: Votes) -> None:
        """Count on how many more candidates each rule votes, overlaps and conflicts."""
        yes = votes.patterns == 1  # (patterns, rules)
        no = votes.patterns == -1
        voted = yes | no
        several_vote = voted.sum(1, keepdims=True) > 1
        disagree = yes.any(1, keepdims=True) & no.any(1, keepdims=True)
        self._counts["coverage"] += votes.counts @ voted
        self._counts["overlaps"] += votes.counts @ (voted & several_vote)
        self._counts["conflicts"] += votes.counts @ (voted & disagree)
        self._candidates += int(votes.valid.sum())

    def judge(self, votes: Votes, gold: Array, gold_links: int) -> None:
        """Compare each rule's votes with the gold links."""
        linked = votes.count(gold)  # (patterns,)
        unlinked = votes.count(~gold)
        for column, outcomes in zip(votes.patterns.T, self._outcomes, strict=True):
            true_pos = int(linked[column == 1].sum())
            true_neg = int(unlinked[column == -1].sum())
            false_pos = int(unlinked[column == 1].sum())
            false_neg = int(linked[column == -1].sum())
            right = true_pos + true_neg
            positives = true_pos + false_pos
            outcomes |= {
                "true pos": true_pos,
                "true neg": true_neg,
                "false pos": false_pos,
                "false neg": false_neg,
                "accuracy": _share(right, right + false_pos + false_neg),
                "precision": _share(true_pos, positives),
                "recall": true_pos / gold_links if positives else None,
            }

    def rows(self, strengths: Sequence[float]) -> list[dict[str, Any]]:
        """Return a row for each rule, given the label model's weight for each."""
        candidates = max(self._candidates, 1)
        rows = []
        for number, name in enumerate(self.names):
            shares = {key: float(own[number]) / candidates for key, own in self._counts.items()}
            rows.append(
                {"rule": name, **shares, "weight": strengths[number], **self._outcomes[number]}
            )
        return rows


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
