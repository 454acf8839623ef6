"""Accuracy, F1 and Cohen's κ, for one label an item or several."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from maskestra.dialogue import Label, label_key
from maskestra.scoring import Tally, share


@dataclass
class Items:
    """The gold and the predicted labels of one dialogue's items, in their order."""

    gold: list[list[Label]] = field(default_factory=list)
    predicted: list[list[Label]] = field(default_factory=list)
    several: bool = False  # whether an item may have several labels, even if none of these has

    def __len__(self) -> int:
        return len(self.gold)

    def stretch(self, start: int, stop: int) -> "Items":
        """The items from `start` up to `stop`."""
        return Items(self.gold[start:stop], self.predicted[start:stop], self.several)

    def tally(self) -> Tally:
        """Count them."""
        counts = tally(self.gold, self.predicted)
        if self.several:
            counts["several"] = len(self)
        return counts


def tally(gold: Iterable[Iterable[Label]], predicted: Iterable[Iterable[Label]]) -> Tally:
    """Count each item's gold labels against its predicted ones."""
    counts: Tally = Counter()
    for truth, guess in zip(gold, predicted, strict=True):
        true = {label_key(label): label for label in truth}
        guessed = {label_key(label): label for label in guess}
        counts["items"] += 1
        counts["exact"] += int(true.keys() == guessed.keys())
        if len(true) != 1 or len(guessed) != 1:
            counts["several"] += 1
        for key, label in true.items():
            outcome = "hit" if key in guessed else "missed"
            counts[outcome, str(label)] += 1
        for key in guessed.keys() - true.keys():
            counts["false", str(guessed[key])] += 1
    return counts


def outcomes_by_label(counts: Tally) -> dict[str, Tally]:
    """How often each label was hit, missed and false. Its spellings count as one."""
    spellings: dict[str, str] = {}
    outcomes: dict[str, Tally] = {}
    for outcome, label in sorted(key for key in counts if isinstance(key, tuple)):
        name = spellings.setdefault(label_key(label), label)
        outcomes.setdefault(name, Counter())[outcome] += counts[outcome, label]
    return outcomes


def per_label(counts: Tally) -> dict[str, dict[str, Any]]:
    """Precision, recall, F1 and support of each gold or predicted label, commonest first."""
    table = {name: _figures(outcome) for name, outcome in outcomes_by_label(counts).items()}
    return dict(sorted(table.items(), key=lambda row: (-row[1]["support"], row[0])))


def pooled(counts: Tally) -> Tally:
    """The hit, missed and false labels, summed over labels."""
    outcomes: Tally = Counter()
    for key, count in counts.items():
        if isinstance(key, tuple):
            outcomes[key[0]] += count
    return outcomes


def tag_metrics(counts: Tally) -> dict[str, float]:
    """Micro and macro F1, κ, and accuracy: the share of items whose labels are all right."""
    rows = per_label(counts).values()
    return {
        "accuracy": share(counts["exact"], counts["items"]),
        "micro_f1": _figures(pooled(counts))["f1"],
        "macro_f1": share(sum(row["f1"] for row in rows), len(rows)),
        "kappa": kappa(counts),
    }


def kappa(counts: Tally) -> float:
    """Cohen's κ. With several labels an item, it is the mean of each label's yes/no κ.

    Where chance alone gives full agreement, κ is undefined, and counts as 0.
    """
    terms = _kappa_terms(counts)
    if counts["several"]:
        return share(sum(share(gained, possible) for gained, possible in terms), len(terms))
    return share(sum(gained for gained, _ in terms), sum(possible for _, possible in terms))


def has_kappa(counts: Tally) -> bool:
    """Whether κ is defined. It is not if both sides give every item the same labels."""
    return any(possible for _, possible in _kappa_terms(counts))


def beyond_chance(hit: Any, missed: Any, false: Any, items: Any) -> tuple[Any, Any]:
    """One label's agreement beyond chance, and the most that it could be, from numbers or arrays.

    Their ratio is the label's yes/no κ. With one label an item, the ratio of their sums over the
    labels is Cohen's κ.
    """
    gold = hit + missed
    predicted = hit + false
    gained = 2 * (hit * items - gold * predicted)
    possible = gold * (items - predicted) + predicted * (items - gold)
    return gained, possible


def _kappa_terms(counts: Tally) -> list[tuple[float, float]]:
    return [
        beyond_chance(outcome["hit"], outcome["missed"], outcome["false"], counts["items"])
        for outcome in outcomes_by_label(counts).values()
    ]


def set_metrics(counts: Tally) -> dict[str, float]:
    """Micro-averaged precision, recall and F1."""
    figures = _figures(pooled(counts))
    return {name: figures[name] for name in ("precision", "recall", "f1")}


def _figures(outcomes: Tally) -> dict[str, Any]:
    hit = outcomes["hit"]
    missed = outcomes["missed"]
    false = outcomes["false"]
    return {
        "precision": share(hit, hit + false),
        "recall": share(hit, hit + missed),
        "f1": share(2 * hit, 2 * hit + missed + false),
        "support": hit + missed,
    }
