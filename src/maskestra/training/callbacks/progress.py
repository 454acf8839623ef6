"""What a run shows while it trains: on a terminal, in a notebook and in TensorBoard."""

import sys
from datetime import timedelta
from math import inf, isfinite
from time import perf_counter
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ProgressBar, Timer
from tqdm import tqdm

from maskestra import terminal
from maskestra.data.batch import Batch
from maskestra.training.datamodule import DialogueData


def print_data(data: DialogueData) -> None:
    """The table of corpus by head."""
    heads = list(data.split.chosen["train"][0].tasks)
    rows = []
    for side, subsets in data.split.used.items():
        for subset, corpus in zip(subsets, data.mixes[side].corpora, strict=True):
            counts = f"{subset.dialogues.sum():,}", f"{corpus.tokens.sum():,}"
            rows.append([side, subset.name, *counts, *map(subset.status, heads)])
    columns = ["split", "corpus", "dialogues", "tokens", *heads]
    terminal.print_whole(terminal.console(stderr=True), terminal.table(columns, rows))


class Curves(Callback):
    """Logs each head's training loss, the learning rate and the speed, since the last log."""

    def __init__(self) -> None:
        self.tokens, self.seconds, self.since = 0, 0.0, 0.0

    def on_train_epoch_start(self, *_: Any) -> None:
        self.since = perf_counter()

    def on_validation_end(self, *_: Any) -> None:
        self.since = perf_counter()

    def on_train_batch_end(
        self, trainer: Any, module: Any, _: Any, batch: Batch, index: int
    ) -> None:
        self.tokens += len(batch.inputs.tokens)
        self.seconds += perf_counter() - self.since
        self.since = perf_counter()
        due = (index + 1) % max(trainer.log_every_n_steps, 1) == 0
        if due or trainer.is_last_batch or trainer.global_step == trainer.max_steps:
            figures = module.close("train").metrics
            figures["train/learning_rate"] = trainer.optimizers[0].param_groups[0]["lr"]
            figures["train/tokens_per_second"] = trainer.world_size * self.tokens / self.seconds
            self.tokens, self.seconds = 0, 0.0
            for logger in trainer.loggers:
                logger.log_metrics(figures, trainer.global_step)


class TimeLeft(ProgressBar):
    """A bar for the whole run, and a line for each validation, on standard error.

    The bar is plain text, so a notebook redraws it in place without any widget.
    """

    def __init__(self) -> None:
        super().__init__()
        self.enabled = True
        self.bar: Any = None
        self.left = ""

    def enable(self) -> None:
        self.enabled = True

    def disable(self) -> None:
        self.enabled = False

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        self.began, self.first_step = perf_counter(), trainer.global_step
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        steps = trainer.estimated_stepping_batches
        self.bar = tqdm(
            total=steps if 0 < steps < inf else None,
            initial=trainer.global_step,
            bar_format="{desc} |{bar:30}|",
            mininterval=0.5,
            leave=False,
            disable=not (self.enabled and watched),
        )

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        steps, done = trainer.estimated_stepping_batches, trainer.global_step
        pace = (perf_counter() - self.began) / max(done - self.first_step, 1)
        seconds = (steps - done) * pace if steps > 0 else inf
        for timer in (callback for callback in trainer.callbacks if isinstance(callback, Timer)):
            remaining = timer.time_remaining()
            seconds = seconds if remaining is None else min(seconds, max(remaining, 0))
        # Early stopping can only shorten the run.
        self.left = f"at most {timedelta(seconds=round(seconds))} left" if isfinite(seconds) else ""
        self.bar.set_description_str(f"epoch {trainer.current_epoch + 1}  {self.left}", False)
        self.bar.update(done - self.bar.n)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if not self.enabled or trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        shown = [
            f"{name} {value:.4f}"
            for name, value in module.results["val"].metrics.items()
            if name == "val/loss" or not name.endswith("/loss")
        ]
        tqdm.write("  ".join([f"epoch {trainer.current_epoch + 1}", *shown, self.left]), sys.stderr)

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()

    def on_exception(self, *_: Any) -> None:
        if self.bar is not None:
            self.bar.close()
