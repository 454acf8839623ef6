"""Keep the best model, and stop when it no longer improves."""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from math import isfinite
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import EarlyStopping

from maskestra.errors import InputError, listed
from maskestra.model.network import Network
from maskestra.scoring import is_loss
from maskestra.training.config import Config
from maskestra.training.folder import RunFolder
from maskestra.training.totals import Results


def check_monitor(monitor: str, network: Network) -> None:
    """Refuse a mistyped monitor now, not after an epoch."""
    known = ["val/loss"]
    for name, head in network.heads.items():
        known += [f"val/{name}/{metric}" for metric in ["loss", *head.metrics(Counter())]]
    if monitor not in known:
        raise InputError(f"--monitor: {monitor} is not one of {listed(known)}.")


class BestModel(EarlyStopping):
    """Lightning's early stopping, which also saves each model that resets its patience.

    Args:
        run: The run's folder.
        config: It has the monitor, the patience and the steps of grace.
        save: Writes the model, given its epoch and its results.
    """

    def __init__(
        self, run: RunFolder, config: Config, save: Callable[[int, Results], None]
    ) -> None:
        super().__init__(
            config.monitor,
            patience=sys.maxsize if config.patience is None else max(config.patience, 1),
            mode="min" if is_loss(config.monitor) else "max",
            check_on_train_epoch_end=False,
        )
        self.run, self.grace, self.save = run, config.grace_steps, save
        self.worst_score: torch.Tensor = self.best_score
        self.best = Results()
        self.epoch = 0

    @property
    def state_key(self) -> str:
        return "BestModel"

    @property
    def out_of_patience(self) -> bool:
        """Whether the run has stopped, or would stop, for lack of a better model."""
        return self.wait_count >= self.patience

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        trainer.should_stop |= self.out_of_patience  # as it was, before it was resumed

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True  # so that Lightning validates the last steps too

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        results = module.results["val"]
        if results.share < 1 and self.best.metrics:
            return  # time ran out, and a part of the data cannot be compared with all of it
        if self.monitor not in results.metrics:
            raise InputError(f"--monitor: the validation data has no target for {self.monitor}.")
        broken = [name for name, value in results.metrics.items() if not isfinite(value)]
        if broken:
            raise self.run.diverged(listed(broken))

        if self._wins_anyway(results, trainer.global_step):
            self.best_score = self.worst_score
        super().on_validation_end(trainer, module)
        if self.wait_count == 0:
            self.best, self.epoch = results, trainer.current_epoch + 1
            self._save(trainer)

    def _wins_anyway(self, results: Results, step: int) -> bool:
        """Within the grace, since a model that has hardly begun to learn often wins by luck on a
        few dialogues. And in a tie, which is common while it answers alike everywhere, if its loss
        is lower."""
        if step <= self.grace or not self.best.metrics:
            return True
        ties = results.metrics[self.monitor] == self.best.metrics.get(self.monitor)
        return ties and results.metrics["val/loss"] < self.best.metrics["val/loss"]

    def on_train_end(self, trainer: Trainer, _: Any) -> None:
        if not self.best.metrics:  # validation was switched off
            self.epoch = trainer.current_epoch
            self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        if trainer.is_global_zero:
            self.save(self.epoch, self.best)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"best": asdict(self.best), "epoch": self.epoch}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self.run.model.exists():
            super().load_state_dict(state_dict | {"patience": self.patience})
            self.best, self.epoch = Results(**state_dict["best"]), state_dict["epoch"]
