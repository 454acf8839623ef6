"""The figures of a study, and the CSV file that holds them.

Tables and the plots of scores against labels are drawn from these figures alone.
"""

from __future__ import annotations

import csv
from collections.abc import Iterable
from pathlib import Path

import msgspec

from maskestra.formats.tables.cells import guarded, unguarded
from maskestra.scoring import is_loss


class Figure(msgspec.Struct, kw_only=True):
    """One metric of one row, with what it took. It is a line of the CSV file."""

    table: str = ""
    group: str = ""
    row: str = ""
    metric: str
    mean: float | None = None  # a fraction, or a loss. None if no run has the metric
    sd: float | None = None  # over seeds
    seeds: str = ""  # of the runs that have finished
    values: str = ""  # one for each of those
    gain: float | None = None  # over the group's first row, on the seeds that both have
    p: float | None = None
    significant: bool = False  # whether it is marked †
    published: float | None = None
    # Dialogues. Where seeds draw different numbers of them, these are the means.
    train: int | None = None
    val: int | None = None
    dev: int | None = None  # that its rules were tuned on
    test: int | None = None
    status: str = ""  # empty once every run has finished
    unconverged: int = 0  # runs that reached their limit while they were still improving
    minutes: float = 0.0  # of one core, for the last step of all its seeds
    study_minutes: float = 0.0  # the same for every run of the study
    flags: str = ""  # of each of its steps
    command: str = ""

    @property
    def scale(self) -> int:
        """What it is multiplied by to be shown."""
        return scale_of(self.metric)

    @property
    def labelled(self) -> int:
        """Every dialogue whose labels it could use, to train or to pick the model."""
        return (self.train or 0) + (self.val or 0) + (self.dev or 0)

    @property
    def labelled_text(self) -> str:
        """That number with its parts, as in "26 (6 + 20)"."""
        parts = [f"{count:,}" for count in (self.train, self.val, self.dev) if count]
        if len(parts) < 2:
            return "".join(parts)
        return f"{self.labelled:,} ({' + '.join(parts)})"


def scale_of(metric: str) -> int:
    """Fractions are shown as percentages, and losses as they are."""
    return 1 if is_loss(metric) else 100


def write_figures(figures: Iterable[Figure], path: Path) -> None:
    """Write a CSV file that a spreadsheet opens without running any name as a formula."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(Figure.__struct_fields__)
        for figure in figures:
            cells = msgspec.structs.astuple(figure)
            writer.writerow(guarded(cell) if isinstance(cell, str) else cell for cell in cells)


def read_figures(path: Path) -> list[Figure]:
    """Read what `write_figures` wrote."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = [
            {column: unguarded(cell) for column, cell in line.items() if cell}
            for line in csv.DictReader(file)
        ]
    return msgspec.convert(lines, list[Figure], strict=False)
