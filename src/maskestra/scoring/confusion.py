"""The confusion matrix as a picture."""

import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maskestra.dialogue import label_key
from maskestra.errors import InputError, printable
from maskestra.files import replacing_output
from maskestra.scoring import Tally

MOST_LABELS = 50


def matrix_of(confusion: Tally) -> tuple[list[str], np.ndarray]:
    """Return the labels, commonest first, and the counts of gold labels by predicted ones.

    Beyond `MOST_LABELS`, the rarest labels are pooled.
    """
    spellings: dict[str, str] = {}
    for pair in confusion:
        for label in pair:
            spellings.setdefault(label_key(label), str(label))
    support: Tally = Counter(dict.fromkeys(sorted(spellings), 0))
    for (gold, _), count in confusion.items():
        support[label_key(gold)] += count
    keys = [key for key, _ in support.most_common()]

    names = [spellings[key] for key in keys[:MOST_LABELS]]
    if len(keys) > MOST_LABELS:
        names.append("(others)")
    places = {key: min(number, MOST_LABELS) for number, key in enumerate(keys)}
    matrix = np.zeros((len(names), len(names)), int)
    for (gold, predicted), count in confusion.items():
        matrix[places[label_key(gold)], places[label_key(predicted)]] += count
    return names, matrix


def draw(confusions: Mapping[str, Tally], path: Path, overwrite: bool = False) -> None:
    """Draw one matrix for each field. Only `overwrite` replaces someone's file."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"--confusion: end {path} in .png, .svg or .pdf.")
    if not confusions:
        raise InputError("--confusion needs tags with one gold and one predicted label an item.")
    matrices = {field: matrix_of(confusion) for field, confusion in confusions.items()}
    sides = [2.5 + 0.4 * len(names) for names, _ in matrices.values()]
    # Labels are not TeX. In an SVG they stay text, for a browser to find the fonts.
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        figure = Figure((sum(sides), max(sides)), layout="constrained")
        panels = figure.subplots(1, len(sides), squeeze=False, width_ratios=sides)[0]
        for panel, (field, (names, matrix)) in zip(panels, matrices.items(), strict=True):
            _draw_matrix(panel, field, names, matrix)
        with (
            replacing_output(path, overwrite) as draft,
            warnings.catch_warnings(record=True) as caught,
        ):
            figure.savefig(draft, format=kind, dpi=120)
            lacks_letters = any("Glyph" in str(warning.message) for warning in caught)
            if lacks_letters and kind != "svg":
                raise InputError(
                    "--confusion: the font lacks some labels' letters. End the name in .svg."
                )


def _draw_matrix(panel: Axes, field: str, names: list[str], matrix: np.ndarray) -> None:
    """A cell's shade is its share of the row."""
    shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    shown = [printable(name)[:32] for name in names]
    panel.set_xticks(range(len(names)), shown, rotation=45, ha="right", rotation_mode="anchor")
    panel.set_yticks(range(len(names)), shown)
    panel.set(title=printable(field), xlabel="predicted", ylabel="gold")
    for row, column in np.argwhere(matrix):
        colour = "white" if shares[row, column] > 0.55 else "black"
        panel.text(column, row, matrix[row, column], ha="center", va="center", size=8, color=colour)
