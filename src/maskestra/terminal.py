"""Tables for a terminal. Users' text is shown as text, never as markup or escape codes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from maskestra.errors import printable


def console(stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    result = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in columns:
        result.add_column(printable(column), overflow="fold")
    for row in rows:
        cells = ("" if x is None else x for x in row)
        result.add_row(*(f"{x:.4f}" if isinstance(x, float) else printable(x) for x in cells))
    return result


def print_whole(out: Console, wide: Table) -> None:
    """At its full width, where folding would cut numbers in two."""
    wide.width = out.measure(wide, options=out.options.update_width(1000)).maximum
    out.print(wide, crop=False, width=None)


def print_scores(
    out: Console, metrics: Mapping[str, float], per_label: Mapping[str, Mapping[str, Any]]
) -> None:
    columns = ["precision", "recall", "f1", "support"]
    for name, labels in per_label.items():
        rows = ([label, *(row[column] for column in columns)] for label, row in labels.items())
        out.print(table([name, *columns], rows), "")
    out.print(table(["metric", "value"], metrics.items()))
