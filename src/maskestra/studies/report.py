"""A study's Markdown page, and a CSV file and plots for each of its tables."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from maskestra.errors import listed, printable
from maskestra.files import replacing
from maskestra.formats.tables.cells import guarded
from maskestra.scoring import is_loss
from maskestra.studies import plots
from maskestra.studies.figures import Figure, Scored, labels_to_reach, learning_curves, score_rows
from maskestra.studies.folder import Result, StudyFolder
from maskestra.studies.plan import Plan, slug
from maskestra.studies.spec import Table

LEGEND = (
    "Figures are percentages: the mean and standard deviation over seeds. Gain and p are of the "
    "first metric, against the first row of the group; p is from a paired permutation test over "
    "test dialogues. † marks a difference with p < 0.05 on whose sign all seeds agree. Any other "
    "is within the noise."
)
Grid = tuple[list[str], list[list[str]]]  # columns and rows


def write_report(
    plan: Plan, folder: StudyFolder, command: str
) -> list[tuple[str, Grid, list[str]]]:
    """Returns each table's title, cells and remarks."""
    page, shown = [f"    {printable(command)}", LEGEND], []
    for name, table in plan.study.tables.items():
        scored = score_rows([row for row in plan.rows if row.table == name], table.metrics, folder)
        title, grid, remarks = table.title or name, _grid(table, scored), [*_remarks(table, scored)]
        shown.append((title, grid, remarks))
        _write_csv(table, scored, folder.path / f"{slug(name)}.csv")
        page += [f"### {_text(title)}", _markdown(grid), *map(_text, remarks)]
        curves, labels = (folder.path / f"{slug(name)}.{kind}.png" for kind in ("steps", "labels"))
        if table.by_labels and plots.draw_labels(scored, table.metrics[0], labels):
            page.append(f"![The score against the number of labelled dialogues]({labels.name})")
        curve = table.curve or f"val/{table.metrics[0].partition('/')[2]}"
        if plots.draw_convergence(scored, curve, curves):
            page.append(f"![Validation scores against steps]({curves.name})")
    page.append(_cost(plan, folder))
    with replacing(folder.path / "report.md") as draft:
        draft.write_text("\n\n".join(page) + "\n", "utf-8")
    return shown


def _grid(table: Table, scored: list[Scored]) -> Grid:
    """Without the columns that are empty."""
    lead, splits = table.metrics[0], {metric.partition("/")[0] for metric in table.metrics}
    names = [
        metric.removeprefix("test/") if len(splits) == 1 else metric for metric in table.metrics
    ]
    differ = table.by_labels or len({own.labelled for own in scored if own.results}) > 1
    rows = []
    for number, own in enumerate(scored):
        first, opens = (
            own.figures.get(lead),
            not number or scored[number - 1].row.group != own.row.group,
        )
        gain, p = (first.gain, first.p) if first else (None, None)
        rows.append(
            [
                own.row.group * opens,
                own.row.name,
                f"{own.labelled:,.0f}" if differ and own.results else "",
                *(_cell(own.figures.get(metric), metric) for metric in table.metrics),
                "" if gain is None else f"{gain * plots.scale_of(lead):+.1f}",
                "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}",
                " / ".join("–" if x is None else f"{x:g}" for x in own.row.published),
                own.status,
            ]
        )
    columns = ["", "", "Dialogues", *names, "Gain", "p", "Paper", "Runs"]
    kept = [n for n, column in enumerate(columns) if column in names or any(r[n] for r in rows)]
    return [columns[n] for n in kept], [[row[n] for n in kept] for row in rows]


def _cell(figure: Figure | None, metric: str) -> str:
    if figure is None:
        return ""
    scale = plots.scale_of(metric)
    digits = 1 if scale > 1 else 3
    spread = "" if figure.spread is None else f" ± {scale * figure.spread:.{digits}f}"
    return f"{scale * figure.mean:.{digits}f}{spread}{' †' * figure.clear}"


def _remarks(table: Table, scored: list[Scored]) -> Iterator[str]:
    results = [result for own in scored for result in own.results.values()]
    if table.by_labels:
        yield from _savings(scored, table.metrics[0])
    if results:
        counts = {split: _counts(results, split) for split in ("train", "val", "test")}
        yield f"Dialogues: {'; '.join(f'{split} {n}' for split, n in counts.items() if n)}."
        known = dict.fromkeys(name for result in results for name in result.metrics)
        if unknown := [metric for metric in table.metrics if metric not in known]:
            yield f"No run has {listed(unknown)}. They have {listed(known, 40)}."
    fitted = [r for own in scored if own.row.runs[0].step == "fit" for r in own.results.values()]
    if cut := sum(not result.converged for result in fitted):
        yield f"{cut} of {len(fitted)} runs reached their limit before they had stopped improving."
    for reason in dict.fromkeys(reason for own in scored for reason in own.failures):
        yield f"Failed: {reason}"


def _counts(results: list[Result], split: str) -> str:
    found = {result.dialogues[split] for result in results if split in result.dialogues}
    return " or ".join(f"{count:,}" for count in sorted(found))


def _savings(scored: list[Scored], metric: str) -> Iterator[str]:
    """How many labels each other row needs to do as well as the first does, at each of its sizes
    but the smallest."""
    curves, sign = learning_curves(scored, metric), -1 if is_loss(metric) else 1
    if not (first := curves.pop(scored[0].row.name, None)):
        return
    goals = first[1:] or first
    sizes = "; ".join(f"{goal.labelled:,.0f}" for goal in goals)
    for name, own in curves.items():
        curve = [(point.labelled, sign * point.figures[metric].mean) for point in own]
        needs = []
        for goal in goals:
            needed = labels_to_reach(curve, sign * goal.figures[metric].mean)
            if needed is None:
                needs.append(f"over {curve[-1][0]:,.0f}")
            else:
                about = "at most" if needed == curve[0][0] else "about"
                needs.append(f"{about} {needed:,.0f} ({needed / goal.labelled:.0%})")
        yield (
            f'To match "{first[0].row.name}" with {sizes} labelled dialogues, "{name}" needs '
            f"{'; '.join(needs)}."
        )


def _cost(plan: Plan, folder: StudyFolder) -> str:
    parts = []
    for step, what in [("pretrain", "pretraining"), ("attach", "rules"), ("fit", "training")]:
        runs = (run for run in plan.runs.values() if run.step == step)
        if results := [*filter(None, map(folder.result, runs))]:
            minutes = sum(result.cpu_seconds for result in results) / 60
            about = f"{len(results)} run{'s' * (len(results) > 1)}"
            about += f", on {_counts(results, 'train')} dialogues" * (step == "pretrain")
            parts.append(f"{minutes:,.1f} for {what} ({about})")
    return f"Minutes of one core: {', '.join(parts) or 'none'}. Seeds: {listed(plan.study.seeds)}."


def _text(text: str) -> str:
    """As plain text in Markdown. An underscore within a word is no mark."""
    marks = r"[\\`*\[\]|&~$]|<(?!\d)|(?<!\w)_|_(?!\w)"
    return re.sub(marks, r"\\\g<0>", " ".join(printable(text).split()))


def _markdown(grid: Grid) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(_text, cells))} |"

    columns, rows = grid
    return "\n".join([line(columns), "|" + "---|" * len(columns), *map(line, rows)])


def _write_csv(table: Table, scored: list[Scored], path: Path) -> None:
    """A line for each row and metric, in fractions as everywhere else."""

    def lines() -> Iterator[Sequence[object]]:
        yield "group row metric mean sd seeds gain p published dialogues status".split()  # noqa: SIM905
        for own in scored:
            published = dict(zip(table.metrics, own.row.published, strict=False))
            for metric in table.metrics:
                figures: list[object] = [None] * 5
                if x := own.figures.get(metric):
                    seeds = " ".join(f"{value:.5f}" for value in x.values.values())
                    figures = [x.mean, x.spread, seeds, x.gain, x.p]
                paper = (given := published.get(metric)) and given / plots.scale_of(metric)
                count = own.labelled if own.results else None
                yield [own.row.group, own.row.name, metric, *figures, paper, count, own.status]

    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [
                round(x, 5) if isinstance(x, float) else guarded(str(x)) if x is not None else x
                for x in line
            ]
            for line in lines()
        )
