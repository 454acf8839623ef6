"""A short report of how good the tags are, for a terminal."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from rich.console import Console

from maskestra import terminal
from maskestra.dialogue import label_key
from maskestra.errors import counted, printable
from maskestra.scoring import Tally
from maskestra.scoring.results import Scores

MOST_CONFUSIONS = 3


def print_report(out: Console, scores: Scores) -> None:
    """For each field of tags, print each label's figures, the labels most confused, and κ."""
    for field, items in scores.items.items():
        table = scores.per_label[field]
        terminal.print_per_label(out, field, table)
        for line in _confusion_lines(scores.confusions.get(field, Counter()), table):
            out.print(printable(line))
        out.print(printable(_kappa_sentence(field, items, scores.metrics)))
        out.print()


def _kappa_sentence(field: str, items: int, metrics: Mapping[str, float]) -> str:
    kappa, low, high = (metrics[f"{field}/kappa{end}"] for end in ("", "_low", "_high"))
    return (
        f'Cohen\'s κ for "{field}" is {kappa:.2f} on {counted(items, "labelled item")}. '
        f"On new dialogues, expect {low:.2f} to {high:.2f} (95% interval)."
    )


def _confusion_lines(confusion: Tally, table: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The commonest mistakes, with each label spelt as it is in the table."""
    spelling = {label_key(label): label for label in table}
    mistakes: Tally = Counter()
    for pair, count in confusion.items():
        gold, predicted = (spelling[label_key(label)] for label in pair)
        if gold != predicted:
            mistakes[gold, predicted] += count
    lines = [
        f'  "{gold}" was taken for "{predicted}" in {count:,} of {table[gold]["support"]:,} cases.'
        for (gold, predicted), count in mistakes.most_common(MOST_CONFUSIONS)
    ]
    return ["The labels most confused:", *lines] if lines else []
