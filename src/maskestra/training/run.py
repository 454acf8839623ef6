"""What `fit` returns."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from maskestra import terminal
from maskestra.model.predictor import Predictor
from maskestra.training.report import print_run


@dataclass
class Run:
    """A finished run."""

    folder: Path
    metrics: dict[str, Any]  # all of its `metrics.json`, such as "val/tag/accuracy"

    @cached_property
    def model(self) -> Predictor:
        """Its best model, ready to predict."""
        return Predictor.open(self.folder / "model", "auto", "fp32")

    @property
    def figures(self) -> dict[str, float]:
        """Those of the metrics that are scores or losses."""
        return {k: x for k, x in self.metrics.items() if k.startswith(("val/", "test/"))}

    def report(self) -> None:
        """Print how good the model is, on standard error."""
        print_run(terminal.console(stderr=True), self.metrics)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value:.4f}" for name, value in self.figures.items())
        return f"Run({str(self.folder)!r}, {shown})"
