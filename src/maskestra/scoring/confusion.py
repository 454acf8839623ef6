"""The confusion matrix as a picture."""

import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from maskestra.dialogue import label_key
from maskestra.errors import InputError, printable
from maskestra.files import replacing
from maskestra.scoring import Tally

MOST_LABELS = 50


def matrix_of(confusion: Tally) -> tuple[list[str], np.ndarray]:
    """Gold labels by predicted ones, commonest first. The rarest of many are pooled."""
    names = {label_key(label): str(label) for pair in reversed(confusion) for label in pair[::-1]}
    support: Tally = Counter(dict.fromkeys(sorted(names), 0))
    for (gold, _), count in confusion.items():
        support[label_key(gold)] += count
    places = {key: min(n, MOST_LABELS) for n, (key, _) in enumerate(support.most_common())}
    matrix = np.zeros((max(places.values()) + 1,) * 2, int)
    for (gold, guess), count in confusion.items():
        matrix[places[label_key(gold)], places[label_key(guess)]] += count
    return [*(names[key] for key in list(places)[:MOST_LABELS]), "(others)"][: len(matrix)], matrix


def draw(confusions: Mapping[str, Tally], path: Path) -> None:
    """One matrix a field. A cell's shade is its share of the row."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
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
            shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
            panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            shown = [printable(name)[:32] for name in names]
            panel.set_xticks(
                range(len(names)), shown, rotation=45, ha="right", rotation_mode="anchor"
            )
            panel.set_yticks(range(len(names)), shown)
            panel.set(title=printable(field), xlabel="predicted", ylabel="gold")
            for row, column in np.argwhere(matrix):
                colour = "white" if shares[row, column] > 0.55 else "black"
                panel.text(
                    column, row, matrix[row, column], ha="center", va="center", size=8, color=colour
                )
        with replacing(path) as draft, warnings.catch_warnings(record=True) as caught:
            figure.savefig(draft, format=path.suffix[1:].lower(), dpi=120)
            if path.suffix.lower() != ".svg" and any("Glyph" in str(w.message) for w in caught):
                raise InputError(
                    "--confusion: the font lacks some labels' letters. End the name in .svg."
                )
