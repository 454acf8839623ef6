"""Convergence curves, and scores against the number of labels."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from maskestra.errors import printable
from maskestra.files import replacing
from maskestra.scoring import is_loss
from maskestra.studies.figures import Scored, learning_curves

ACROSS = 3  # panels


def scale_of(metric: str) -> int:
    return 1 if is_loss(metric) else 100


@contextmanager
def _panels(count: int, path: Path) -> Iterator[list[Any]]:
    across = 2 if count == 4 else min(count, ACROSS)
    down = ceil(count / across)
    with rc_context({"text.parse_math": False, "axes.grid": True, "grid.alpha": 0.3}):
        figure = Figure((max(4.2 * across, 6), 3.2 * down + 0.6), layout="constrained")
        panels = [figure.add_subplot(down, across, n + 1) for n in range(count)]
        yield panels
        lines: dict[str, Any] = {}
        for panel in panels:
            lines.update(zip(*panel.get_legend_handles_labels()[::-1], strict=True))
        if lines:
            figure.legend(lines.values(), [*lines], loc="outside lower center", ncols=ACROSS)
        with replacing(path) as draft:
            figure.savefig(draft, format="png", dpi=90)


def draw_convergence(scored: list[Scored], metric: str, path: Path) -> bool:
    """A panel a group. Thin lines are seeds; a thick one is their mean while all are running."""
    groups: dict[str, list[tuple[str, list[Any]]]] = defaultdict(list)
    for own in scored:
        if curves := [
            np.array(r.curves[metric]) for r in own.results.values() if metric in r.curves
        ]:
            groups[own.row.group].append((own.row.name, curves))
    if not groups:
        return False
    names = list(dict.fromkeys(name for rows in groups.values() for name, _ in rows))
    with _panels(len(groups), path) as panels:
        for panel, (group, rows) in zip(panels, groups.items(), strict=True):
            for name, curves in rows:
                colour, scale = f"C{names.index(name)}", scale_of(metric)
                for steps, values in (curve.T for curve in curves):
                    panel.plot(steps, scale * values, color=colour, linewidth=0.7, alpha=0.4)
                steps, values = np.mean([c[: min(map(len, curves))] for c in curves], 0).T
                panel.plot(steps, scale * values, ".-", color=colour, label=printable(name))
            panel.set(title=printable(group), xlabel="steps", ylabel=printable(metric))
    return True


def draw_labels(scored: list[Scored], metric: str, path: Path) -> bool:
    """Bars are the standard deviation over seeds."""
    if not (curves := learning_curves(scored, metric)):
        return False
    with _panels(1, path) as (panel,):
        for name, points in curves.items():
            figures = np.array(
                [(x.figures[metric].mean, x.figures[metric].spread or 0) for x in points]
            )
            means, spreads = figures.T * scale_of(metric)
            counts = [point.labelled for point in points]
            panel.errorbar(counts, means, spreads, marker="o", capsize=3, label=printable(name))
        counts = sorted({point.labelled for points in curves.values() for point in points})
        panel.set(xscale="log", xlabel="labelled dialogues", ylabel=printable(metric))
        panel.set_xticks(counts, [f"{count:,.0f}" for count in counts])
        panel.minorticks_off()
    return True
