"""A running average of the weights, which is what gets validated and saved."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

EVERY = 4  # steps between updates


class Averaging(Callback):
    """Does the work of a decaying learning rate without having to know when the run will end.

    The average leans on about the last `share` of the steps so far, however many those are.
    """

    def __init__(self, share: float) -> None:
        self.share = share
        self.average: list[Tensor] = []
        self.step = 0

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        if trainer.global_step >= self.step + EVERY:
            self._update(trainer, module)

    @torch.no_grad()
    def _update(self, trainer: Trainer, module: LightningModule) -> None:
        steps, self.step = trainer.global_step - self.step, trainer.global_step
        pull = steps / max(steps + self.share * (self.step - steps), 1)
        self.average = self.average or [weight.clone() for weight in module.parameters()]
        self.average = [mean.to(module.device) for mean in self.average]
        for mean, weight in zip(self.average, module.parameters(), strict=True):
            mean.lerp_(weight, pull)

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            with torch.inference_mode(False):
                self._update(trainer, module)
        self._swap(module)

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._swap(module)

    def on_test_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._swap(module)

    def on_test_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._swap(module)

    def _swap(self, module: LightningModule) -> None:
        """By value, since cuDNN wants a recurrent layer's weights to stay in one block."""
        for weight, mean in zip(module.parameters(), self.average, strict=False):
            held = weight.data.clone()
            weight.data.copy_(mean)
            mean.copy_(held)

    def state_dict(self) -> dict[str, Any]:
        return {"average": self.average, "step": self.step}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.average, self.step = state_dict["average"], state_dict["step"]
