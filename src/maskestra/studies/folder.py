"""A study's folder. Its small result files are all that tables and plots are made from."""

from __future__ import annotations

from pathlib import Path

import msgspec

from maskestra.errors import InputError, foreign
from maskestra.files import is_taken, replacing
from maskestra.scoring.results import Tallies
from maskestra.scoring.storage import decode_tallies, encode_tallies
from maskestra.studies.plan import Run

FORMAT = 1


class Result(msgspec.Struct, kw_only=True):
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
    def __init__(self, path: Path) -> None:
        self.path, self.runs, self.results = path, path / "runs", path / "results"

    def claim(self, study: str) -> None:
        """It must be new, empty, or this study's."""
        marker = self.path / "study.txt"
        if marker.is_file() and marker.read_text("utf-8").strip() == study:
            return
        if is_taken(self.path):
            raise InputError(f"--out: {self.path} holds other things than the study {study}.")
        with replacing(marker) as draft:
            draft.write_text(f"{study}\n", "utf-8")

    def _place(self, folder: Path, run: Run, ending: str) -> Path:
        """Found by its key, so that it survives the renaming of a row."""
        return next(folder.glob(f"*-{run.key}{ending}"), folder / f"{run.name}{ending}")

    def of(self, run: Run) -> Path:
        return self._place(self.runs, run, "")

    def log(self, run: Run) -> Path:
        return self._place(self.runs, run, ".log")

    def failure(self, run: Run) -> str | None:
        """Why its last try failed, unless it has finished since."""
        path = self._place(self.results, run, ".failed")
        return path.read_text("utf-8") if path.exists() and not self.has(run) else None

    def set_failure(self, run: Run, reason: str | None) -> None:
        path = self._place(self.results, run, ".failed")
        path.unlink(missing_ok=True)
        if reason is not None:
            with replacing(path) as draft:
                draft.write_text(reason, "utf-8")

    def has(self, run: Run) -> bool:
        return self._place(self.results, run, ".json").exists()

    def result(self, run: Run) -> Result | None:
        if not self.has(run):
            return None
        path = self._place(self.results, run, ".json")
        with foreign(f"{path} is damaged; remove it to run it again"):
            result = msgspec.json.decode(path.read_bytes(), type=Result)
        if result.format != FORMAT:
            raise InputError(f"{path} has format {result.format}. Upgrade Maskestra.")
        return result

    def tallies(self, run: Run) -> list[Tallies]:
        """Of each test dialogue. They are counts, and hold no word of any dialogue."""
        path = self._place(self.results, run, ".tallies.gz")
        if not path.exists():
            return []
        with foreign(f"{path} is damaged"):
            return decode_tallies(path.read_bytes())

    def store(self, run: Run, result: Result, tallies: list[Tallies]) -> None:
        if tallies:
            with replacing(self._place(self.results, run, ".tallies.gz")) as draft:
                draft.write_bytes(encode_tallies(tallies))
        with replacing(self._place(self.results, run, ".json")) as draft:  # last: it means "done"
            draft.write_bytes(msgspec.json.encode(result) + b"\n")
