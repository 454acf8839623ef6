"""Draw the tables and plots of results.md from the studies' CSV files in this folder.

Each drawn part of the page stands between a mark and `<!-- end -->`:

    <!-- command STUDY -->                  the study's command, seeds and cost
    <!-- table STUDY/TABLE METRIC... -->    a line for each row, and a column for each metric
    <!-- groups STUDY/TABLE METRIC -->      a line for each group, and a column for each row
    <!-- labels STUDY/TABLE METRIC -->      the same by labelled dialogues, with a plot

Metrics are those of the test split, and are named without `test/`.
"""

import re
from pathlib import Path

from maskestra.studies.figures import Figure, read_figures
from maskestra.studies.plots import draw_labels
from maskestra.studies.savings import savings
from maskestra.studies.tables import Grid, by_row, cell, markdown, without_empty_columns

STUDIES = Path(__file__).parent
PAGE = STUDIES.with_name("results.md")
PART = re.compile(r"(<!-- (command|table|groups|labels) (.+?) -->).*?(<!-- end -->)", re.DOTALL)
HEADINGS = {
    "accuracy": "Accuracy",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "f1": "F1",
}


def collected(page: str, plots: Path) -> str:
    """Return the page with each part drawn anew, and write its plots into the folder `plots`."""

    def redrawn(part: re.Match[str]) -> str:
        mark, kind, arguments, end = part.groups()
        source, *metrics = arguments.split()
        study, _, table = source.partition("/")
        figures = read_figures(STUDIES / f"{study}.csv")
        if kind == "command":
            text = _command(study, figures)
        elif kind == "table":
            text = _by_metric(_chosen(figures, table, metrics))
        elif kind == "groups":
            text = _by_group(_chosen(figures, table, metrics), by_labels=False)
        else:
            text = _by_labels(_chosen(figures, table, metrics), plots / f"{study}-{table}.png")
        return f"{mark}\n{text}\n\n{end}"

    return PART.sub(redrawn, page)


def _chosen(figures: list[Figure], table: str, metrics: list[str]) -> list[Figure]:
    wanted = {f"test/{metric}" for metric in metrics}
    chosen = [figure for figure in figures if figure.table == table and figure.metric in wanted]
    if {figure.metric for figure in chosen} != wanted:
        raise SystemExit(f"The table {table} does not have all of {', '.join(metrics)}.")
    if any(figure.status for figure in chosen):
        raise SystemExit(f"Some runs of the table {table} have not finished.")
    return chosen


def _command(study: str, figures: list[Figure]) -> str:
    seeds = max(len(figure.seeds.split()) for figure in figures)
    seeds_text = "one seed" if seeds == 1 else f"{seeds} seeds"
    cost = f"{figures[0].study_minutes:.0f} minutes"
    return f"`{figures[0].command}` ({seeds_text}, {cost}, [all figures](studies/{study}.csv))"


def _with_paper(figure: Figure) -> str:
    if figure.published is None:
        return cell(figure)
    return f"{cell(figure)} ({figure.scale * figure.published:.1f})"


def _by_metric(figures: list[Figure]) -> str:
    rows = by_row(figures)
    headings = [HEADINGS[figure.metric.rpartition("/")[2]] for figure in rows[0]]
    lines = [[row[0].group, row[0].row, *map(_with_paper, row)] for row in rows]
    return markdown(without_empty_columns(Grid(["", "", *headings], lines)))


def _by_group(figures: list[Figure], by_labels: bool) -> str:
    names = list(dict.fromkeys(figure.row for figure in figures))
    groups: dict[str, dict[str, str]] = {}
    for figure in figures:
        group = figure.labelled_text if by_labels else figure.group
        groups.setdefault(group, {})[figure.row] = _with_paper(figure)
    lines = [[group, *(cells.get(name, "") for name in names)] for group, cells in groups.items()]
    heading = HEADINGS[figures[0].metric.rpartition("/")[2]]
    return markdown(Grid(["Labelled dialogues" if by_labels else heading, *names], lines))


def _by_labels(figures: list[Figure], plot: Path) -> str:
    draw_labels(figures, plot)
    sentences = "\n".join(f"- {sentence}" for sentence in savings(figures))
    picture = f"![The table above as curves](studies/{plot.name})"
    return "\n\n".join([_by_group(figures, by_labels=True), sentences, picture])


if __name__ == "__main__":
    PAGE.write_text(collected(PAGE.read_text("utf-8"), STUDIES), "utf-8")
