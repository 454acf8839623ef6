"""What a run shows while it trains, on the terminal and in TensorBoard."""

from datetime import timedelta
from math import inf, isfinite
from time import perf_counter
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ProgressBar
from rich.progress import BarColumn, Progress, TextColumn

from maskestra import terminal
from maskestra.data.batch import Batch
from maskestra.training.datamodule import DialogueData


def print_data(data: DialogueData) -> None:
    """The table of corpus by head."""
    heads = list(next(iter(data.parts.values()))[0].tasks)
    rows = [
        [split, part.name, f"{part.dialogues.sum():,}", f"{corpus.tokens.sum():,}"]
        + [part.status(head) for head in heads]
        for split, parts in data.parts.items()
        for part, corpus in zip(parts, data.mixes[split].corpora, strict=True)
    ]
    columns = ["split", "corpus", "dialogues", "tokens", *heads]
    terminal.console(stderr=True).print(terminal.table(columns, rows))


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
            module.results["train"] = module.train_totals.close("train", module.network)
            figures = module.results["train"].metrics
            figures["train/learning_rate"] = trainer.optimizers[0].param_groups[0]["lr"]
            figures["train/tokens_per_second"] = trainer.world_size * self.tokens / self.seconds
            self.tokens, self.seconds = 0, 0.0
            for logger in trainer.loggers:
                logger.log_metrics(figures, trainer.global_step)


class TimeLeft(ProgressBar):
    """A bar for the whole run, and a line for each validation, on standard error."""

    def __init__(self) -> None:
        super().__init__()
        self.console = terminal.console(stderr=True)
        columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[left]}")
        self.bar = Progress(
            *columns, console=self.console, transient=True, disable=not self.console.is_terminal
        )
        self.enabled = True
        self.left = ""

    def enable(self) -> None:
        self.enabled = True

    def disable(self) -> None:
        self.enabled = False

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        self.began, self.first_step = perf_counter(), trainer.global_step
        self.task = self.bar.add_task("", left="")
        if self.enabled:
            self.bar.start()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        steps, done = trainer.estimated_stepping_batches, trainer.global_step
        pace = (perf_counter() - self.began) / max(done - self.first_step, 1)
        seconds = (steps - done) * pace if steps > 0 else inf
        for timer in trainer.callbacks:  # type: ignore[attr-defined]
            if (
                hasattr(timer, "time_remaining")
                and (remaining := timer.time_remaining()) is not None
            ):
                seconds = min(seconds, max(remaining, 0))
        # Early stopping can only shorten the run.
        self.left = f"at most {timedelta(seconds=round(seconds))} left" if isfinite(seconds) else ""
        total = steps if 0 < steps < inf else None
        epoch = f"epoch {trainer.current_epoch + 1}"
        self.bar.update(self.task, description=epoch, completed=done, total=total, left=self.left)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if self.enabled and trainer.state.fn == "fit" and not trainer.sanity_checking:
            figures = module.results["val"].metrics
            shown = [
                f"{n} {x:.4f}"
                for n, x in figures.items()
                if n == "val/loss" or not n.endswith("/loss")
            ]
            line = "  ".join([f"epoch {trainer.current_epoch + 1}", *shown, self.left])
            self.console.print(line, soft_wrap=True)

    def on_train_end(self, *_: Any) -> None:
        self.bar.stop()

    def on_exception(self, *_: Any) -> None:
        self.bar.stop()
