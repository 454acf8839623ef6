"""A row's figures over its seeds, and how they stand to those of its group's first row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from math import exp, log
from statistics import mean, stdev

from maskestra.scoring.comparison import paired_test
from maskestra.scoring.results import METRICS, Tallies, summed
from maskestra.studies.folder import Result, StudyFolder
from maskestra.studies.plan import Row, Run

LEVEL = 0.05


@dataclass(frozen=True)
class Figure:
    values: dict[int, float]  # by the seed's place among the study's
    gain: float | None = None  # over the group's first row, on the seeds that both have
    p: float | None = None
    clear: bool = False  # whether p is below the level, and every seed agrees on the sign

    @property
    def mean(self) -> float:
        return mean(self.values.values())

    @property
    def spread(self) -> float | None:
        return stdev(self.values.values()) if len(self.values) > 1 else None


@dataclass
class Scored:
    row: Row
    results: dict[int, Result]  # of the runs that have finished
    failures: list[str]
    figures: dict[str, Figure] = field(default_factory=dict)  # by metric, if any run has it

    @property
    def status(self) -> str:
        """Empty once every run has finished."""
        runs, failed = len(self.row.runs), len(self.failures)
        counts = {"failed": failed, "not run": runs - failed - len(self.results)}
        return ", ".join(s if n == runs else f"{n} of {runs} {s}" for s, n in counts.items() if n)

    @property
    def labelled(self) -> float:
        return mean(result.dialogues["train"] for result in self.results.values())


def score_rows(rows: list[Row], metrics: list[str], folder: StudyFolder) -> list[Scored]:
    firsts: dict[str, Scored] = {}
    scored, tallies = [], lru_cache(32)(folder.tallies)  # a first row's serve its whole group
    for row in rows:
        results = {n: found for n, run in enumerate(row.runs) if (found := folder.result(run))}
        own = Scored(row, results, [*filter(None, map(folder.failure, row.runs))])
        first = firsts.setdefault(row.group, own)
        pairs = [] if own is first else _seed_pairs(first, own)
        chances = _chances(first, own, pairs, tallies)
        for metric in metrics:
            values = {n: r.metrics[metric] for n, r in results.items() if metric in r.metrics}
            before = first.figures[metric].values if metric in first.figures else {}
            gains = [values[b] - before[a] for a, b in pairs if a in before and b in values]
            if gains:
                p, agree = chances.get(metric), min(gains) > 0 or max(gains) < 0
                own.figures[metric] = Figure(values, mean(gains), p, agree and (p or 1) < LEVEL)
            elif values:
                own.figures[metric] = Figure(values)
        scored.append(own)
    return scored


def _seed_pairs(first: Scored, own: Scored) -> list[tuple[int, int]]:
    """A row without seeds stands against every seed of the other."""
    single = 1 in (len(first.row.runs), len(own.row.runs))
    return [(a, b) for a in first.results for b in own.results if single or a == b]


def _chances(
    first: Scored,
    own: Scored,
    pairs: list[tuple[int, int]],
    tallies: Callable[[Run], list[Tallies]],
) -> dict[str, float]:
    """The paired test, which swaps a test dialogue's results for all seeds together."""
    tested = {x for a, b in pairs for x in (first.results[a].tested, own.results[b].tested)}
    if len(tested) != 1:
        return {}
    sides = (
        [tallies(first.row.runs[a]) for a, _ in pairs],
        [tallies(own.row.runs[b]) for _, b in pairs],
    )
    if len({len(run) for side in sides for run in side}) != 1:
        return {}
    ours, theirs = ([*map(summed, zip(*side, strict=True))] for side in sides)
    heads = {head for one in ours for head in one} & {head for one in theirs for head in one}
    return {
        f"test/{name}/{metric}": comparison.p
        for kind, name in heads
        for metric, comparison in paired_test(
            [(a[kind, name], b[kind, name]) for a, b in zip(ours, theirs, strict=True)],
            METRICS[kind],
        ).items()
    }


def labels_to_reach(curve: list[tuple[float, float]], score: float) -> float | None:
    """Where a curve of (labelled dialogues, score) first reaches the score, on a log scale."""
    if curve[0][1] >= score:
        return curve[0][0]
    for (few, low), (many, high) in pairwise(curve):
        if high >= score:
            return exp(log(few) + log(many / few) * (score - low) / (high - low))
    return None


def learning_curves(scored: list[Scored], metric: str) -> dict[str, list[Scored]]:
    """By row name, its groups from the fewest labelled dialogues to the most."""
    curves: dict[str, list[Scored]] = {}
    for own in scored:
        if metric in own.figures:
            curves.setdefault(own.row.name, []).append(own)
    return {name: sorted(own, key=lambda x: x.labelled) for name, own in curves.items()}
