"""Stop a run whose loss is no longer finite, before anything of it is saved."""

from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from maskestra.errors import listed
from maskestra.training.folder import RunFolder

GPU_STEPS = 10  # between looks, since each one waits for the GPU


def is_time_to_look(trainer: Trainer, module: Any, index: int) -> bool:
    """Whether to wait for the device at this step. The answer is the same on every rank."""
    ends = trainer.is_last_batch or trainer.should_stop
    return module.device.type == "cpu" or ends or index % GPU_STEPS == 0


class Divergence(Callback):
    """Watches each head's loss, so that the error can name the one that broke first."""

    def __init__(self, run: RunFolder) -> None:
        self.run = run

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.heads = list(module.network.heads)
        # By head, the steps since its loss broke. Once one has, the others follow a step later.
        self.broken = torch.zeros(len(self.heads), device=module.device)

    def on_train_batch_end(
        self, trainer: Trainer, module: Any, _: Any, batch: Any, index: int
    ) -> None:
        losses = [module.losses.get(head, self.broken[0] * 0) for head in self.heads]
        self.broken += (self.broken > 0) | ~torch.stack(losses).isfinite()
        if is_time_to_look(trainer, module, index):
            self._look(trainer)

    def on_validation_start(self, trainer: Trainer, _: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._look(trainer)

    def _look(self, trainer: Trainer) -> None:
        steps = trainer.strategy.reduce(self.broken.clone(), reduce_op="max").tolist()
        if max(steps):
            first = [head for head, n in zip(self.heads, steps, strict=True) if n == max(steps)]
            raise self.run.diverged(f"the loss of {listed(first)}, by step {trainer.global_step}")
