"""Accuracy and F1, for one label an item or several."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from maskestra.dialogue import Label, label_key
from maskestra.scoring import Tally, share


def tally(gold: Iterable[Iterable[Label]], predicted: Iterable[Iterable[Label]]) -> Tally:
    """Count each item's gold labels against its predicted ones."""
    counts: Tally = Counter()
    for truth, guess in zip(gold, predicted, strict=True):
        true = {label_key(label): label for label in truth}
        guessed = {label_key(label): label for label in guess}
        counts["items"] += 1
        counts["exact"] += int(true.keys() == guessed.keys())
        for key, label in true.items():
            outcome = "hit" if key in guessed else "missed"
            counts[outcome, str(label)] += 1
        for key in guessed.keys() - true.keys():
            counts["false", str(guessed[key])] += 1
    return counts


def per_label(counts: Tally) -> dict[str, dict[str, Any]]:
    """Precision, recall, F1 and support of each gold or predicted label, commonest first."""
    spellings: dict[str, str] = {}
    outcomes: dict[str, Tally] = {}
    for outcome, label in sorted(key for key in counts if isinstance(key, tuple)):
        name = spellings.setdefault(label_key(label), label)
        outcomes.setdefault(name, Counter())[outcome] += counts[outcome, label]
    table = {name: _figures(outcome) for name, outcome in outcomes.items()}
    return dict(sorted(table.items(), key=lambda row: (-row[1]["support"], row[0])))


def pooled(counts: Tally) -> Tally:
    """The hit, missed and false labels, summed over labels."""
    outcomes: Tally = Counter()
    for key, count in counts.items():
        if isinstance(key, tuple):
            outcomes[key[0]] += count
    return outcomes


def tag_metrics(counts: Tally) -> dict[str, float]:
    """Micro and macro F1, and accuracy: the share of items whose labels are all right."""
    rows = per_label(counts).values()
    return {
        "accuracy": share(counts["exact"], counts["items"]),
        "micro_f1": _figures(pooled(counts))["f1"],
        "macro_f1": share(sum(row["f1"] for row in rows), len(rows)),
    }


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
