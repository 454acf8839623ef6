"""Make `trainer.max_time` hold for the whole of `fit`, its last validation and test included."""

from time import monotonic
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Timer

from maskestra.training.totals import Totals

SAFETY = 1.2  # how much more time is kept for the evaluation than it is expected to take
UNTIMED_SHARE = 0.25  # of the time may pass before anything is known of the evaluation's speed


class Deadline(Timer):
    """Stops training while there is still time to validate and to test.

    If that takes longer than expected after all, it is cut short.

    Args:
        duration: As `trainer.max_time`.
        began: The `monotonic` time at which the run began to read its data.
    """

    def __init__(self, duration: Any, began: float) -> None:
        super().__init__(duration, verbose=False)
        self.began = began
        self.ends = float("inf")
        self.validation_seconds: float | None = None

    @property
    def state_key(self) -> str:
        return "Timer"

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        spent = self.time_elapsed() + monotonic() - self.began
        self.load_state_dict({"time_elapsed": {"train": spent}})
        super().on_train_start(trainer, module)
        self.ends = monotonic() + (self.time_remaining() or 0)
        module.out_of_time = lambda: monotonic() >= self.ends

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        super().on_validation_end(trainer, module)
        if not trainer.sanity_checking:
            self.validation_seconds = self.time_elapsed("validate")

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        module = trainer.lightning_module
        left, spent = self.ends - monotonic(), self.time_elapsed()
        if self.validation_seconds is None and spent > UNTIMED_SHARE * (spent + left) and left > 0:
            self.validation_seconds = _estimate_validation(trainer, module)
        kept = SAFETY * (self.validation_seconds or 0) * _passes(trainer)
        trainer.should_stop |= trainer.strategy.broadcast(self.ends - monotonic() <= kept)


def _passes(trainer: Any) -> float:
    """The last validation and the test together, in units of one validation."""
    mixes = trainer.datamodule.mixes
    return 1 + (mixes["test"].tokens / mixes["val"].tokens if "test" in mixes else 0)


@torch.no_grad()
def _estimate_validation(trainer: Any, module: Any) -> float:
    """From the time that the first batch of each loader takes. The results are thrown away."""
    if not trainer.enable_validation:
        return 0.0
    seconds = 0.0
    module.eval()
    loaders = trainer.datamodule.scoring_loaders("val")
    for loader, batches in zip(loaders, trainer.num_val_batches, strict=True):
        batch = next(iter(loader)).to(module.device)
        start = monotonic()
        with trainer.precision_plugin.val_step_context():
            module.evaluate(batch, Totals("val"))
        seconds += (monotonic() - start) * batches
    module.train()
    return seconds
