"""From the results of runs to figures: means over seeds, and tests against a group's first row."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from statistics import mean, stdev

from maskestra.scoring.comparison import paired_test
from maskestra.scoring.results import METRICS, Tallies, summed
from maskestra.studies.figures import Figure, scale_of
from maskestra.studies.folder import Result, StudyFolder
from maskestra.studies.plan import Plan, Row, Run

LEVEL = 0.05  # of significance
DIGITS = 6


@dataclass(frozen=True)
class _Finished:
    """A row with the results that it has so far."""

    row: Row
    results: dict[int, Result]  # by the run's place in the row

    def values(self, metric: str) -> dict[int, float]:
        return {
            place: result.metrics[metric]
            for place, result in self.results.items()
            if metric in result.metrics
        }


def measure(plan: Plan, folder: StudyFolder, command: str) -> list[Figure]:
    """Return a figure for each row of the study and each metric of its table."""
    study_seconds = sum(result.cpu_seconds for result in folder.results_of(plan.runs.values()))
    tallies = lru_cache(32)(folder.tallies)  # those of a first row serve its whole group
    first_rows: dict[tuple[str, str], _Finished] = {}
    figures = []
    for row in plan.rows:
        results = dict(enumerate(map(folder.result, row.runs)))
        own = _Finished(row, {place: result for place, result in results.items() if result})
        first = first_rows.setdefault((row.table, row.group), own)
        p_values = {} if own is first else _p_values(first, own, tallies)
        for figure in _figures_of(own, plan, folder):
            figure.study_minutes = round(study_seconds / 60, 1)
            figure.command = command
            if own is not first:
                _compare(figure, first, own, p_values.get(figure.metric))
            figures.append(figure)
    return figures


def _figures_of(own: _Finished, plan: Plan, folder: StudyFolder) -> Iterator[Figure]:
    row = own.row
    results = list(own.results.values())
    metrics = plan.study.tables[row.table].metrics
    published = dict(zip(metrics, row.published, strict=False))
    steps = [*row.runs[0].needs, row.runs[0]]
    for metric in metrics:
        figure = Figure(
            table=row.table,
            group=row.group,
            row=row.name,
            metric=metric,
            train=_dialogues(results, "train"),
            val=_dialogues(results, "val"),
            dev=_dialogues(folder.results_of(steps), "dev"),
            test=_dialogues(results, "test"),
            status=_status(own, folder),
            minutes=round(sum(result.cpu_seconds for result in results) / 60, 1),
            flags="; ".join(f"{run.step}: {run.settings}" for run in steps),
        )
        values = own.values(metric)
        if values:
            figure.mean = round(mean(values.values()), DIGITS)
            figure.values = " ".join(f"{value:.{DIGITS}f}" for value in values.values())
        if len(values) > 1:
            figure.sd = round(stdev(values.values()), DIGITS)
        if row.step == "fit":
            figure.seeds = " ".join(str(plan.seeds[place]) for place in values)
            figure.unconverged = sum(not result.converged for result in results)
        percentage = published.get(metric)
        if percentage is not None:
            figure.published = round(percentage / scale_of(metric), DIGITS)
        yield figure


def _dialogues(results: list[Result], split: str) -> int | None:
    counts = [result.dialogues[split] for result in results if split in result.dialogues]
    return round(mean(counts)) if counts else None


def _status(own: _Finished, folder: StudyFolder) -> str:
    runs = len(own.row.runs)
    failed = sum(folder.failure(run) is not None for run in own.row.runs)
    counts = {"failed": failed, "not run": runs - failed - len(own.results)}
    return ", ".join(
        state if count == runs else f"{count} of {runs} {state}"
        for state, count in counts.items()
        if count
    )


def _compare(figure: Figure, first: _Finished, own: _Finished, p: float | None) -> None:
    """Fill in how the figure stands to that of its group's first row."""
    before = first.values(figure.metric)
    after = own.values(figure.metric)
    pairs = [(a, b) for a, b in _seed_pairs(first, own) if a in before and b in after]
    if not pairs:
        return
    gains = [after[b] - before[a] for a, b in pairs]
    figure.gain = round(mean(gains), DIGITS)
    if p is None:
        return
    figure.p = round(p, DIGITS)
    # p covers the choice of test dialogues. That training was not just lucky takes several seeds.
    first_is_repeated = _is_repeated(first.row, {a for a, _ in pairs})
    own_is_repeated = _is_repeated(own.row, {b for _, b in pairs})
    seeds_agree = min(gains) > 0 or max(gains) < 0
    figure.significant = p < LEVEL and first_is_repeated and own_is_repeated and seeds_agree


def _is_repeated(row: Row, runs: set[int]) -> bool:
    """Whether these runs show how the row varies. Rules give the same result every time."""
    return row.step == "attach" or len(runs) > 1


def _seed_pairs(first: _Finished, own: _Finished) -> list[tuple[int, int]]:
    """The runs that are compared. A row without seeds stands against every seed of the other."""
    both_have_seeds = first.row.step == own.row.step == "fit"
    return [(a, b) for a in first.results for b in own.results if a == b or not both_have_seeds]


def _p_values(
    first: _Finished, own: _Finished, tallies: Callable[[Run], list[Tallies]]
) -> dict[str, float]:
    """The paired test, by metric. It swaps a test dialogue's results for all seeds together."""
    pairs = _seed_pairs(first, own)
    test_sets = {first.results[a].tested for a, _ in pairs}
    test_sets |= {own.results[b].tested for _, b in pairs}
    if len(test_sets) != 1:
        return {}
    first_runs = [tallies(first.row.runs[a]) for a, _ in pairs]  # (seeds, dialogues)
    own_runs = [tallies(own.row.runs[b]) for _, b in pairs]
    if len({len(run) for run in first_runs + own_runs}) != 1:
        return {}

    before = [summed(seeds) for seeds in zip(*first_runs, strict=True)]  # (dialogues,)
    after = [summed(seeds) for seeds in zip(*own_runs, strict=True)]
    p_values = {}
    for kind, name in summed(before).keys() & summed(after).keys():
        dialogues = [(a[kind, name], b[kind, name]) for a, b in zip(before, after, strict=True)]
        for metric, comparison in paired_test(dialogues, METRICS[kind]).items():
            p_values[f"test/{name}/{metric}"] = comparison.p
    return p_values
