"""A callback that times the steps of `maskestra fit`, for the benchmarks that run that command."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from measures import peak_mib
from pytorch_lightning import Callback

# The settings that the published timings were measured with. The wang/ configs have the paper's.
WANG_TAG = [
    "--config=wang/tag",
    "--model.heads.tag.field=act",
    "--model.heads.tag.own_state=true",
    "--model.learning_rate=1e-3",
    "--model.warmup_steps=30",
    "--model.weight_decay=0.01",
]
WANG_PRETRAIN = [
    "--config=wang/pretrain",
    "--model.learning_rate=2e-3",
    "--model.warmup_steps=100",
    "--model.weight_decay=0.01",
]


class Stopwatch(Callback):
    def __init__(self, out: str, enough: float = 2.0) -> None:
        """It stops the run at a validation accuracy of `enough`."""
        self.out, self.enough = out, enough
        self.inside, self.validations = 0.0, []

    def on_train_batch_start(self, *_):
        self.began = perf_counter()

    def on_train_batch_end(self, *_):
        self.inside += perf_counter() - self.began

    def on_validation_end(self, trainer, module):
        accuracy = module.results["val"].metrics.get("val/tag/accuracy", 0.0)
        self.validations.append((self.inside, accuracy))
        trainer.should_stop |= accuracy >= self.enough

    def on_train_end(self, *_):
        record = {"inside": self.inside, "validations": self.validations, "mib": peak_mib()}
        Path(self.out).write_text(json.dumps(record))


def timed_fit(*flags: str, enough: float = 2.0, cold: bool = False) -> dict:
    """The stopwatch's record, and the `wall` time. A `cold` run has an empty cache."""
    with TemporaryDirectory() as folder:
        settings = {"out": f"{folder}/times.json", "enough": enough}
        callback = json.dumps({"class_path": "stopwatch.Stopwatch", "init_args": settings})
        command = [sys.executable, "-m", "maskestra", "fit", f"--plugin={__file__}", *flags]
        command += [f"--trainer.callbacks={callback}", f"--out={folder}/run"]
        cache = {"MASKESTRA_CACHE": f"{folder}/cache"} if cold else {}
        began = perf_counter()
        done = subprocess.run(command, env=os.environ | cache, capture_output=True, text=True)
        wall = perf_counter() - began
        if done.returncode:
            sys.exit(done.stderr)
        return json.loads(Path(settings["out"]).read_text()) | {"wall": wall}
