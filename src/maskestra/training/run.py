"""A run's folder."""

import json
import platform
import shutil
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, Self

from maskestra.errors import InputError
from maskestra.files import is_taken, replacing, sweep
from maskestra.model.folder import save_model
from maskestra.model.network import Network
from maskestra.training.datamodule import DialogueData, run_seed
from maskestra.training.metrics import Results

PACKAGES = ["maskestra", "torch", "pytorch-lightning", "tokenizers"]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.metrics = path / "config.yaml", path / "metrics.json"
        self.model, self.checkpoints = path / "model", path / "checkpoints"
        self.last = self.checkpoints / "last.ckpt"

    @classmethod
    def choose(cls, out: str | None, checkpoint: str | None) -> Self:
        """`--out`, else the resumed run's own folder, else the first free runs/run-N."""
        if out is not None:
            return cls(Path(out).expanduser())
        if checkpoint is not None and (resumed := cls.holding(checkpoint)):
            return resumed
        return cls(next(path for n in count(1) if not (path := Path(f"runs/run-{n}")).exists()))

    @classmethod
    def holding(cls, checkpoint: str) -> Self | None:
        folder = Path(checkpoint).resolve().parent
        return cls(folder.parent) if folder.name == "checkpoints" else None

    def check_free(self, checkpoint: str | None) -> None:
        """Only a resumed run writes into an existing run's folder."""
        resumed = checkpoint and self.holding(checkpoint)
        if resumed and resumed.path == self.path.resolve():
            return
        if is_taken(self.path):
            resume = f", or resume with --ckpt_path={self.last}" if self.config.exists() else ""
            raise InputError(f"--out: {self.path} is in use. Choose another folder{resume}.")

    def awaits(self, checkpoint: str | None, named: bool) -> bool:
        """Whether `checkpoint` is this run's, and it was killed before it had written one."""
        if checkpoint is None or Path(checkpoint).resolve() != self.last.resolve():
            return False
        begun = self.config.exists() or (named and not any(self.path.glob("[!.]*")))
        return begun and not (self.last.exists() or self.model.exists())

    def begin(self, config: str, checkpoint: str | None) -> None:
        for path in (self.config, self.metrics, self.model, self.last):
            sweep(path)
        with replacing(self.config) as draft:
            draft.write_text(config, "utf-8")
        resumed = checkpoint and self.holding(checkpoint)
        if resumed and resumed.model.exists() and not self.model.exists():
            with replacing(self.metrics) as draft:
                shutil.copy(resumed.metrics, draft)
            with replacing(self.model) as draft:
                shutil.copytree(resumed.model, draft)

    def diverged(self, what: str) -> InputError:
        kept = f" The last good model is in {self.model}." * self.model.exists()
        return InputError(f"Not finite: {what}. Try a lower --model.learning_rate.{kept}")

    def save(self, network: Network, data: DialogueData, epoch: int, results: Results) -> None:
        save_model(network, self.model)
        self._write(
            {
                **results.metrics,
                "epoch": epoch,
                "seed": run_seed(),
                "versions": {
                    "python": platform.python_version(),
                    **{p: version(p) for p in PACKAGES},
                },
                "data_digest": data.digest(),
                "dialogues": {
                    split: sum(int(part.dialogues.sum()) for part in parts)
                    for split, parts in data.parts.items()
                },
                "per_label": results.per_label,
            }
        )

    def add(self, results: Results) -> None:
        record = json.loads(self.metrics.read_bytes())
        per_label = record.pop("per_label") | results.per_label
        self._write({**record, **results.metrics, "per_label": per_label})

    def _write(self, record: dict[str, Any]) -> None:
        with replacing(self.metrics) as draft:
            draft.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", "utf-8")
