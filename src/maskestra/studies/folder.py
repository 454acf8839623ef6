"""A study's folder. Its small result files are all that tables and plots are made from."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import msgspec

from maskestra.errors import InputError, foreign
from maskestra.files import is_taken, replacing
from maskestra.scoring.results import Tallies
from maskestra.scoring.storage import decode_tallies, encode_tallies
from maskestra.studies.plan import Run

FORMAT = 1


class Result(msgspec.Struct, kw_only=True):
    """What is kept of a finished run."""

    format: int = FORMAT
    flags: list[str]
    metrics: dict[str, float]
    dialogues: dict[str, int]  # by split: those that give some head a target
    tested: str = ""  # a digest of the test dialogues
    cpu_seconds: float = 0.0
    epoch: int | None = None  # of the best model
    converged: bool = True  # whether it stopped because it no longer improved
    curves: dict[str, list[tuple[int, float]]] = msgspec.field(default_factory=dict)  # by step
    versions: dict[str, str] = msgspec.field(default_factory=dict)


class StudyFolder:
    """Where a study's runs, results and report are."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs = path / "runs"
        self.results = path / "results"
        self.report = path / "report.md"
        self.figures = path / "results.csv"

    def claim(self, study: str) -> None:
        """Mark the folder as this study's. It must be new, empty, or marked so already."""
        marker = self.path / "study.txt"
        if marker.is_file() and marker.read_text("utf-8").strip() == study:
            return
        if is_taken(self.path):
            raise InputError(f"--out: {self.path} holds other things than the study {study}.")
        with replacing(marker) as draft:
            draft.write_text(f"{study}\n", "utf-8")

    def _path(self, folder: Path, run: Run, ending: str) -> Path:
        """A run's file is found by its key, so that it survives the renaming of a row."""
        return next(folder.glob(f"*-{run.key}{ending}"), folder / f"{run.name}{ending}")

    def of(self, run: Run) -> Path:
        """Return the run's own folder."""
        return self._path(self.runs, run, "")

    def log(self, run: Run) -> Path:
        """Return the run's log file."""
        return self._path(self.runs, run, ".log")

    def failure(self, run: Run) -> str | None:
        """Return why the run's last try failed, unless it has finished since."""
        path = self._path(self.results, run, ".failed")
        return path.read_text("utf-8") if path.exists() and not self.has(run) else None

    def set_failure(self, run: Run, reason: str | None) -> None:
        """Record why the run failed, or with None that it has not."""
        path = self._path(self.results, run, ".failed")
        path.unlink(missing_ok=True)
        if reason is not None:
            with replacing(path) as draft:
                draft.write_text(reason, "utf-8")

    def has(self, run: Run) -> bool:
        """Return whether the run has finished."""
        return self._path(self.results, run, ".json").exists()

    def result(self, run: Run) -> Result | None:
        """Read the run's result, or return None if it has not finished."""
        if not self.has(run):
            return None
        path = self._path(self.results, run, ".json")
        with foreign(f"{path} is damaged; remove it to run it again"):
            result = msgspec.json.decode(path.read_bytes(), type=Result)
        if result.format != FORMAT:
            raise InputError(f"{path} has format {result.format}. Upgrade Maskestra.")
        return result

    def results_of(self, runs: Iterable[Run]) -> list[Result]:
        """Read the results of those runs that have finished."""
        return [result for result in map(self.result, runs) if result is not None]

    def tallies(self, run: Run) -> list[Tallies]:
        """Read the run's tallies of each test dialogue, if it has any."""
        path = self._path(self.results, run, ".tallies.gz")
        if not path.exists():
            return []
        with foreign(f"{path} is damaged"):
            return decode_tallies(path.read_bytes())

    def store(self, run: Run, result: Result, tallies: list[Tallies]) -> None:
        """Keep a finished run's result, and its tallies of each test dialogue."""
        if tallies:
            with replacing(self._path(self.results, run, ".tallies.gz")) as draft:
                draft.write_bytes(encode_tallies(tallies))
        with replacing(self._path(self.results, run, ".json")) as draft:  # last: it means "done"
            draft.write_bytes(msgspec.json.encode(result) + b"\n")
