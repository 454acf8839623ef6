"""Convergence curves, and scores against the number of labels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib import rc_context

from maskestra.errors import printable
from maskestra.studies.figures import Figure, scale_of
from maskestra.studies.savings import learning_curves

PANELS_ACROSS = 3
Curve = list[tuple[int, float]]  # a metric by step
Curves = dict[str, dict[str, list[Curve]]]  # by group and row, one for each seed


def draw_convergence(groups: Curves, metric: str, path: Path) -> None:
    """Draw a panel a group. Thin lines are seeds, and a thick one their mean while all run."""
    names = list(dict.fromkeys(name for rows in groups.values() for name in rows))
    scale = scale_of(metric)
    with _panels(len(groups), path) as panels:
        for panel, (group, rows) in zip(panels, groups.items(), strict=True):
            for name, curves in rows.items():
                colour = f"C{names.index(name)}"
                for curve in curves:
                    steps, values = np.transpose(curve)
                    panel.plot(steps, scale * values, color=colour, linewidth=0.7, alpha=0.4)
                shortest = min(map(len, curves))
                steps, values = np.mean([curve[:shortest] for curve in curves], 0).T
                panel.plot(steps, scale * values, ".-", color=colour, label=printable(name))
            panel.set(title=printable(group), xlabel="steps", ylabel=printable(metric))


def draw_labels(figures: Sequence[Figure], path: Path) -> None:
    """Draw one metric against the labelled dialogues. Bars are the standard deviation of seeds."""
    curves = learning_curves(figures)
    with _panels(1, path) as (panel,):
        for name, points in curves.items():
            counts = [point.labelled for point in points]
            means = [point.scale * (point.mean or 0) for point in points]
            spreads = [point.scale * (point.sd or 0) for point in points]
            panel.errorbar(counts, means, spreads, marker="o", capsize=3, label=printable(name))
        panel.set(
            xscale="log",
            xlabel="labelled dialogues (training + validation)",
            ylabel=printable(figures[0].metric),
        )
        ticks = {point.labelled: point for points in curves.values() for point in points}
        texts = [point.labelled_text.replace(" (", "\n(") for point in ticks.values()]
        panel.set_xticks(list(ticks), texts)
        panel.minorticks_off()
        _hide_overlapping_ticks(panel)


def _hide_overlapping_ticks(panel: Any) -> None:
    """Beside a large validation set, small training sets come to nearly the same total."""
    panel.figure.draw_without_rendering()
    right_edge = -np.inf
    for label in sorted(panel.get_xticklabels(), key=lambda label: label.get_position()[0]):
        box = label.get_window_extent()
        if box.x0 < right_edge + 4:
            label.set_visible(False)
        else:
            right_edge = box.x1


@contextmanager
def _panels(count: int, path: Path) -> Iterator[list[Any]]:
    """Yield so many panels, and then save them as a PNG file with one legend."""
    across = 2 if count == 4 else min(count, PANELS_ACROSS)
    down = ceil(count / across)
    size = max(4.2 * across, 6), 3.2 * down + 0.6
    with rc_context({"text.parse_math": False, "axes.grid": True, "grid.alpha": 0.3}):
        picture = matplotlib.figure.Figure(size, layout="constrained")
        panels = [picture.add_subplot(down, across, number + 1) for number in range(count)]
        yield panels
        lines: dict[str, Any] = {}
        for panel in panels:
            handles, names = panel.get_legend_handles_labels()
            lines.update(zip(names, handles, strict=True))
        if lines:
            picture.legend(
                list(lines.values()), list(lines), loc="outside lower center", ncols=PANELS_ACROSS
            )
        # Without the name of matplotlib's version, the same plot keeps the same bytes.
        picture.savefig(path, format="png", dpi=90, metadata={"Software": None})
