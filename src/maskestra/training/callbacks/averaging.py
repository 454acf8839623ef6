"""A running average of the weights, which is what gets validated and saved."""

from collections.abc import Sequence
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import WeightAveraging
from torch import Tensor

EVERY = 4  # steps between updates


class Averaging(WeightAveraging):
    """Does the work of a decaying learning rate without having to know when the run will end.

    The average leans on about the last `share` of the steps so far, however many those are.
    """

    def __init__(self, share: float, device: str) -> None:
        super().__init__(device, use_buffers=False, multi_avg_fn=self._pull_towards)
        self.share = share
        self.pull = 0.0  # the weight of the current weights in the next update
        self.validating = False

    def should_update(self, step_idx: int | None = None, epoch_idx: int | None = None) -> bool:
        """Every few steps, and before each validation."""
        if step_idx is None:
            return False
        averaged = self.state_dict()["latest_update_step"]
        steps = step_idx + 1 - averaged
        self.pull = steps / (steps + self.share * averaged)
        return self.validating or steps >= EVERY

    @torch.no_grad()
    def _pull_towards(self, averages: Sequence[Tensor], weights: Sequence[Tensor], _: Any) -> None:
        for average, weight in zip(averages, weights, strict=True):
            average.lerp_(weight, self.pull)

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.validating = True
        self.on_train_batch_end(trainer, module, None, None, 0)
        self.validating = False

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        """The average stays in place a little longer, until the best model has been saved."""

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        super().on_validation_epoch_end(trainer, module)
