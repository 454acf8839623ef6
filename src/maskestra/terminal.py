"""Tables for a terminal. Users' text is shown as text, never as markup or escape codes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from maskestra.errors import printable


def console(stderr: bool) -> Console:
    """A console, on standard error or standard output, that prints text exactly as it is given."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A table under these headings. A float gets four decimals, and None is an empty cell."""
    result = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in columns:
        result.add_column(printable(column), overflow="fold")
    for row in rows:
        result.add_row(*map(_cell, row))
    return result


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.4f}"
    return printable(value)


def print_whole(out: Console, wide: Table) -> None:
    """Print a table at its full width, since folding it would cut numbers in two."""
    unconfined = out.options.update_width(1000)
    wide.width = out.measure(wide, options=unconfined).maximum
    out.print(wide, crop=False, width=None)


def print_scores(
    out: Console, metrics: Mapping[str, float], per_label: Mapping[str, Mapping[str, Any]]
) -> None:
    """Print a table of figures by label for each entry of `per_label`, then one of the metrics."""
    for name, figures_by_label in per_label.items():
        print_per_label(out, name, figures_by_label)
    out.print(table(["metric", "value"], metrics.items()))


def print_per_label(out: Console, name: str, figures_by_label: Mapping[str, Any]) -> None:
    """Print each label's precision, recall, F1 and support."""
    columns = ["precision", "recall", "f1", "support"]
    rows = []
    for label, figures in figures_by_label.items():
        rows.append([label, *(figures[column] for column in columns)])
    out.print(table([name, *columns], rows), "")
