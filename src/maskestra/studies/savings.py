"""How many labelled dialogues one row needs to do as well as another."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import exp, log

from maskestra.scoring import is_loss
from maskestra.studies.figures import Figure


def learning_curves(figures: Sequence[Figure]) -> dict[str, list[Figure]]:
    """Sort the figures of one metric by row, from the fewest labelled dialogues to the most."""
    curves: dict[str, list[Figure]] = {}
    for figure in figures:
        if figure.mean is not None:
            curves.setdefault(figure.row, []).append(figure)
    for curve in curves.values():
        curve.sort(key=lambda figure: figure.labelled)
    return curves


def labels_to_reach(curve: Sequence[tuple[float, float]], score: float) -> float | None:
    """Find where a curve of (labelled dialogues, score) first reaches the score, on a log scale."""
    fewest, first_score = curve[0]
    if first_score >= score:
        return fewest
    for (few, low), (many, high) in pairwise(curve):
        if high >= score:
            share_of_the_way = (score - low) / (high - low)
            return exp(log(few) + share_of_the_way * log(many / few))
    return None


def savings(figures: Sequence[Figure]) -> Iterator[str]:
    """Yield a sentence for each size of the first row but its smallest: what the others need."""
    curves = learning_curves(figures)
    first = curves.pop(figures[0].row, None)
    if not first or not curves:
        return
    for goal in first[1:] or first:
        needs = [f'"{name}" needs {_needed(curve, goal)}' for name, curve in curves.items()]
        yield (
            f'To match "{goal.row}" with {goal.labelled_text} labelled dialogues, '
            f"{' and '.join(needs)}."
        )


def _needed(curve: list[Figure], goal: Figure) -> str:
    needed = labels_to_reach([(point.labelled, _score(point)) for point in curve], _score(goal))
    if needed is None:
        return f"over {curve[-1].labelled:,}"
    about = "at most" if needed == curve[0].labelled else "about"
    return f"{about} {needed:,.0f} ({needed / goal.labelled:.0%})"


def _score(figure: Figure) -> float:
    """Higher is better."""
    assert figure.mean is not None
    return -figure.mean if is_loss(figure.metric) else figure.mean
