"""Figures as the cells of a table, and tables as Markdown."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from maskestra.errors import printable
from maskestra.studies.figures import Figure


class Grid(NamedTuple):
    """A table's text."""

    columns: list[str]
    rows: list[list[str]]


def by_row(figures: Iterable[Figure]) -> list[list[Figure]]:
    """Gather the figures of one table by its rows. Each row has one for each metric."""
    rows: dict[tuple[str, str], list[Figure]] = {}
    for figure in figures:
        rows.setdefault((figure.group, figure.row), []).append(figure)
    return list(rows.values())


def grid_of(figures: Sequence[Figure], by_labels: bool) -> Grid:
    """Lay out the figures of one table. Gain and p are those of its first metric."""
    rows = by_row(figures)
    metrics = [figure.metric for figure in rows[0]]
    if all(metric.startswith("test/") for metric in metrics):
        metrics = [metric.removeprefix("test/") for metric in metrics]
    sizes_differ = len({figure.labelled for figure in figures if figure.labelled}) > 1
    sizes = "Labelled dialogues (train + val)" if by_labels else "Dialogues (train + val)"
    columns = ["", "", sizes, *metrics, "Gain", "p", "Paper", "Runs"]

    lines = []
    previous_group = None
    for row in rows:
        lead = row[0]
        lines.append(
            [
                "" if lead.group == previous_group else lead.group,
                lead.row,
                lead.labelled_text if by_labels or sizes_differ else "",
                *map(cell, row),
                "" if lead.gain is None else f"{lead.gain * lead.scale:+.1f}",
                _p_text(lead.p),
                _published_text(row),
                lead.status,
            ]
        )
        previous_group = lead.group
    return without_empty_columns(Grid(columns, lines), keep=metrics)


def without_empty_columns(grid: Grid, keep: Sequence[str] = ()) -> Grid:
    """Drop the columns that no row fills, except those that are named."""
    kept = [
        number
        for number, column in enumerate(grid.columns)
        if column in keep or any(row[number] for row in grid.rows)
    ]
    columns = [grid.columns[number] for number in kept]
    return Grid(columns, [[row[number] for number in kept] for row in grid.rows])


def cell(figure: Figure) -> str:
    """Return the mean, its standard deviation, and † for a significant difference."""
    if figure.mean is None:
        return ""
    digits = 1 if figure.scale == 100 else 3
    text = f"{figure.scale * figure.mean:.{digits}f}"
    if figure.sd is not None:
        text += f" ± {figure.scale * figure.sd:.{digits}f}"
    return f"{text} †" if figure.significant else text


def _p_text(p: float | None) -> str:
    if p is None:
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _published_text(row: list[Figure]) -> str:
    if all(figure.published is None for figure in row):
        return ""
    return " / ".join(
        "–" if figure.published is None else f"{figure.scale * figure.published:g}"
        for figure in row
    )


def escaped(text: str) -> str:
    """Make text plain for Markdown. An underscore within a word is no mark, so it stays."""
    marks = r"[\\`*\[\]|&~$]|<(?!\d)|(?<!\w)_|_(?!\w)"
    return re.sub(marks, r"\\\g<0>", " ".join(printable(text).split()))


def markdown(grid: Grid) -> str:
    """Return the table in Markdown."""

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    rule = "|" + "---|" * len(grid.columns)
    return "\n".join([line(grid.columns), rule, *map(line, grid.rows)])
