"""A study's report: a Markdown page, its plots, and one CSV file of all its figures."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from maskestra.errors import listed, printable
from maskestra.files import check_replaceable, replacing_output
from maskestra.studies import plots
from maskestra.studies.figures import Figure, write_figures
from maskestra.studies.folder import Result, StudyFolder
from maskestra.studies.measuring import measure
from maskestra.studies.plan import Plan, Row, slug
from maskestra.studies.savings import savings
from maskestra.studies.spec import Table
from maskestra.studies.tables import Grid, escaped, grid_of, markdown

LEGEND = (
    "Figures are percentages: the mean and standard deviation over seeds. Gain and p compare the "
    "first metric with the first row of the group. p is from a paired permutation test over test "
    "dialogues, and says nothing about seeds. † marks a difference with p < 0.05 on whose sign "
    "all seeds agree. It takes at least two seeds, except for rules, which do not vary."
)
STEP_NAMES = {"pretrain": "pretraining", "attach": "rules", "fit": "training"}


class Section(NamedTuple):
    """One table of the report, with the sentences below it."""

    title: str
    grid: Grid
    remarks: list[str]


def check_report_replaceable(plan: Plan, folder: StudyFolder, overwrite: bool) -> None:
    """Refuse to go on if writing the report would replace a file that someone has edited."""
    pictures = [path for name in plan.study.tables for path in _pictures(name, folder)]
    for path in (folder.report, folder.figures, *pictures):
        check_replaceable(path, overwrite)


def write_report(
    plan: Plan, folder: StudyFolder, command: str, overwrite: bool = False
) -> list[Section]:
    """Write the report of what has finished, and return its tables."""
    check_report_replaceable(plan, folder, overwrite)
    all_figures = measure(plan, folder, command)
    sections = []
    page = [f"    {printable(command)}", LEGEND]
    for name, table in plan.study.tables.items():
        rows = [row for row in plan.rows if row.table == name]
        figures = [figure for figure in all_figures if figure.table == name]
        lead = [figure for figure in figures if figure.metric == table.metrics[0]]
        section = Section(
            title=table.title or name,
            grid=grid_of(figures, table.by_labels),
            remarks=list(_remarks(table, rows, lead, folder)),
        )
        sections.append(section)
        page += [f"### {escaped(section.title)}", markdown(section.grid)]
        page += map(escaped, section.remarks)

        labels_picture, steps_picture = _pictures(name, folder)
        if table.by_labels and any(figure.mean is not None for figure in lead):
            with replacing_output(labels_picture, overwrite) as draft:
                plots.draw_labels(lead, draft)
            page.append(f"![Scores against labelled dialogues]({labels_picture.name})")
        metric = table.curve or f"val/{table.metrics[0].partition('/')[2]}"
        curves = _curves(rows, metric, folder)
        if curves:
            with replacing_output(steps_picture, overwrite) as draft:
                plots.draw_convergence(curves, metric, draft)
            page.append(f"![Validation scores against steps]({steps_picture.name})")
    page.append(_cost(plan, folder))

    with replacing_output(folder.figures, overwrite) as draft:
        write_figures(all_figures, draft)
    with replacing_output(folder.report, overwrite) as draft:
        draft.write_text("\n\n".join(page) + "\n", "utf-8")
    return sections


def _pictures(table: str, folder: StudyFolder) -> tuple[Path, Path]:
    return folder.path / f"{slug(table)}.labels.png", folder.path / f"{slug(table)}.steps.png"


def _curves(rows: list[Row], metric: str, folder: StudyFolder) -> plots.Curves:
    groups: plots.Curves = {}
    for row in rows:
        results = folder.results_of(row.runs)
        curves = [result.curves[metric] for result in results if metric in result.curves]
        if curves:
            groups.setdefault(row.group, {})[row.name] = curves
    return groups


def _remarks(
    table: Table, rows: list[Row], lead: list[Figure], folder: StudyFolder
) -> Iterator[str]:
    """The sentences below a table. `lead` holds each row's figure of the first metric."""
    if table.by_labels:
        yield from savings(lead)

    runs = [run for row in rows for run in row.runs]
    results = folder.results_of(runs)
    if results:
        counts = {split: _counts(results, split) for split in ("train", "val", "dev", "test")}
        parts = [f"{split} {count}" for split, count in counts.items() if count]
        yield f"Dialogues: {'; '.join(parts)}."
        known = dict.fromkeys(name for result in results for name in result.metrics)
        unknown = [metric for metric in table.metrics if metric not in known]
        if unknown:
            yield f"No run has {listed(unknown)}. They have {listed(known, 40)}."

    fitted = folder.results_of(run for run in runs if run.step == "fit")
    unconverged = sum(not result.converged for result in fitted)
    if unconverged:
        yield f"{unconverged} of {len(fitted)} runs reached their limit while still improving."
    for reason in dict.fromkeys(map(folder.failure, runs)):
        if reason is not None:
            yield f"Failed: {reason}"


def _counts(results: list[Result], split: str) -> str:
    found = {result.dialogues[split] for result in results if split in result.dialogues}
    return " or ".join(f"{count:,}" for count in sorted(found))


def _cost(plan: Plan, folder: StudyFolder) -> str:
    parts = []
    for step, name in STEP_NAMES.items():
        results = folder.results_of(run for run in plan.runs.values() if run.step == step)
        if not results:
            continue
        minutes = sum(result.cpu_seconds for result in results) / 60
        about = "1 run" if len(results) == 1 else f"{len(results)} runs"
        if step == "pretrain":
            about += f", on {_counts(results, 'train')} dialogues"
        parts.append(f"{minutes:,.1f} for {name} ({about})")
    return f"Minutes of one core: {', '.join(parts) or 'none'}. Seeds: {listed(plan.seeds)}."
