"""A run's folder."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from maskestra.errors import InputError
from maskestra.files import is_taken, replacing, sweep


class RunFolder:
    """Where a run keeps its config, its best model, its figures and its checkpoint."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.metrics = path / "config.yaml", path / "metrics.json"
        self.model, self.checkpoints = path / "model", path / "checkpoints"
        self.last = self.checkpoints / "last.ckpt"
        self.test_tallies = path / "test.tallies.gz"
        self.out_of_fold = path / "out_of_fold.jsonl"  # only a cross-validated run has it

    @classmethod
    def choose(cls, out: str | None, checkpoint: str | None) -> Self:
        """`--out`, else the resumed run's own folder, else the first free runs/run-N."""
        if out is not None:
            return cls(Path(out).expanduser())
        resumed = cls.holding(checkpoint)
        if resumed is not None:
            return resumed
        numbered = (Path(f"runs/run-{number}") for number in count(1))
        return cls(next(path for path in numbered if not path.exists()))

    @classmethod
    def holding(cls, checkpoint: str | None) -> Self | None:
        """The run that a checkpoint lies in, if it does in one."""
        if checkpoint is None:
            return None
        folder = Path(checkpoint).expanduser().resolve().parent
        return cls(folder.parent) if folder.name == "checkpoints" else None

    @contextmanager
    def claimed(self, checkpoint: str | None, overwrite: bool) -> Iterator[None]:
        """Keep every other run out of the folder. If nothing gets written, no folder is left."""
        self._check_free(checkpoint, overwrite)
        new = list(takewhile(lambda path: not path.exists(), [self.path, *self.path.parents]))
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"--out: {self.path} is in use by a run that is still going. Choose another folder."
            ) from None
        try:
            self._check_free(checkpoint, overwrite)  # another may have finished meanwhile
            yield
        finally:
            lock.release()
            with suppress(OSError):
                Path(lock.lock_file).unlink(missing_ok=True)
                for folder in new:
                    folder.rmdir()

    def _check_free(self, checkpoint: str | None, overwrite: bool) -> None:
        """Only a resumed run writes into an existing run's folder, unless it is overwritten."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--out: {self.path} is a file. Name a folder.")
        if not is_taken(self.path) or self._resumes(checkpoint):
            return
        if not self.config.exists():
            raise InputError(f"--out: {self.path} is in use. Choose another folder.")
        if not overwrite:
            raise InputError(
                f"--out: {self.path} is in use. Choose another folder, resume with "
                f"--ckpt_path={self.last}, or replace that run with --overwrite (overwrite=True)."
            )

    def _resumes(self, checkpoint: str | None) -> bool:
        resumed = self.holding(checkpoint)
        return resumed is not None and resumed.path == self.path.resolve()

    def awaits(self, checkpoint: str | None, named: bool) -> bool:
        """Whether `checkpoint` is this run's, and it has written none.

        It was killed early, or it is solved in one step and never writes one.
        """
        if checkpoint is None or Path(checkpoint).resolve() != self.last.resolve():
            return False
        begun = self.config.exists() or (named and not is_taken(self.path))
        has_trained = self.model.exists() and not self.out_of_fold.exists()
        return begun and not (self.last.exists() or has_trained)

    def begin(self, config: str, checkpoint: str | None) -> None:
        """Write the config. A run that is resumed in another folder brings its best model."""
        for path in (self.config, self.metrics, self.model, self.last):
            sweep(path)
        if not self._resumes(checkpoint):
            self._clear()
        with replacing(self.config) as draft:
            draft.write_text(config, "utf-8")
        resumed = self.holding(checkpoint)
        if resumed and resumed.model.exists() and not self.model.exists():
            with replacing(self.metrics) as draft:
                shutil.copy(resumed.metrics, draft)
            with replacing(self.model) as draft:
                shutil.copytree(resumed.model, draft)

    def _clear(self) -> None:
        """Remove an earlier run's own files, and nothing else."""
        events = self.path.glob("events.out.tfevents.*")
        for file in (self.metrics, self.test_tallies, self.out_of_fold, self.last, *events):
            file.unlink(missing_ok=True)
        shutil.rmtree(self.model, ignore_errors=True)

    def diverged(self, what: str) -> InputError:
        """The error for a loss or a weight that is no longer a number."""
        kept = f" The last good model is in {self.model}." if self.model.exists() else ""
        return InputError(f"Not finite: {what}. Try a lower --model.learning_rate.{kept}")

    def read_metrics(self) -> dict[str, Any]:
        """All of `metrics.json`."""
        return dict(json.loads(self.metrics.read_bytes()))

    def write_metrics(self, record: Mapping[str, Any]) -> None:
        """Replace `metrics.json`."""
        with replacing(self.metrics) as draft:
            draft.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", "utf-8")
