"""The report that ends a run: how good the model is, and whether more labels would help."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from rich.console import Console

from maskestra import terminal
from maskestra.errors import printable
from maskestra.scoring.report import print_report
from maskestra.scoring.results import Scores
from maskestra.training.totals import Results

WORTH_LABELLING = 0.01  # of κ, gained from twice the labels
FEWEST_FOR_A_PLATEAU = 1000  # with fewer labels, a flat curve is more likely chance


def print_results(out: Console, results: Results) -> None:
    """One side's figures, and then the report of each tag head."""
    others = {name: x for name, x in results.per_label.items() if name not in results.tags}
    terminal.print_scores(out, results.metrics, others)
    out.print()
    confusions = {
        name: Counter({(gold, guess): count for gold, guess, count in about["confusions"]})
        for name, about in results.tags.items()
    }
    items = {name: about["items"] for name, about in results.tags.items()}
    print_report(out, Scores(results.metrics, results.per_label, confusions, items))


def print_run(out: Console, metrics: Mapping[str, Any]) -> None:
    """The report of a run, from all of its `metrics.json`."""
    validation, test = (Results.of_metrics(metrics, side) for side in ("val", "test"))
    if test.metrics:
        terminal.print_scores(out, validation.metrics, {})
        out.print()
    print_results(out, test if test.metrics else validation)
    for head, about in metrics.get("cross_validation", {}).items():
        if "val" not in metrics["dialogues"]:
            out.print(
                f"The val figures come from {about['folds']}-fold cross-validation, and the model "
                f"is then trained on all {about['labels']:,} labels."
            )
        out.print(printable(_advice(head, about["gain_from_doubling"], about["labels"])))


def _advice(head: str, gain: float, labels: int) -> str:
    curve = f'From half the labels to all of them, κ for "{head}" changes by {gain:+.2f}'
    if gain >= WORTH_LABELLING:
        return f"{curve}, so more labels should still help."
    if labels < FEWEST_FOR_A_PLATEAU:
        return f"{curve}. With so few labels that may be chance, and more usually help."
    return f"{curve}, so more labels will add little. Look at the labels most confused."
