"""Keep the best model, and stop when it no longer improves."""

from collections import Counter
from dataclasses import asdict
from math import isfinite
from typing import Any

from pytorch_lightning import Callback, Trainer

from maskestra.errors import InputError, listed
from maskestra.model.network import Network
from maskestra.scoring import is_loss
from maskestra.training.metrics import Results
from maskestra.training.run import RunFolder


class BestModel(Callback):
    def __init__(self, run: RunFolder, monitor: str, patience: int | None, grace: int) -> None:
        self.run, self.monitor, self.patience, self.grace = run, monitor, patience, grace
        self.best = Results()
        self.epoch = self.waited = 0

    def check(self, network: Network) -> None:
        """Refuse a mistyped monitor now, not after an epoch."""
        known = ["val/loss"]
        for name, head in network.heads.items():
            known += [f"val/{name}/{metric}" for metric in ["loss", *head.metrics(Counter())]]
        if self.monitor not in known:
            raise InputError(f"--monitor: {self.monitor} is not one of {listed(known)}.")

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        trainer.should_stop |= self.is_spent()  # as it was, before it was resumed

    def is_spent(self) -> bool:
        return self.patience is not None and self.waited >= max(self.patience, 1)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True  # so that Lightning validates the last steps too

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        results = module.results["val"]
        if self.monitor not in results.metrics:
            raise InputError(f"--monitor: the validation data has no target for {self.monitor}.")
        if broken := [name for name, value in results.metrics.items() if not isfinite(value)]:
            raise self.run.diverged(listed(broken))
        sign = -1 if is_loss(self.monitor) else 1
        self.waited += 1
        # On a few validation dialogues, a model that has hardly begun to learn often wins by luck.
        early = trainer.global_step <= self.grace or not self.best.metrics
        if early or self._rank(results, sign) > self._rank(self.best, sign):
            self.best, self.epoch, self.waited = results, trainer.current_epoch + 1, 0
            self._save(trainer, module)
        trainer.should_stop |= self.is_spent()

    def _rank(self, results: Results, sign: int) -> tuple[float, float]:
        """The loss breaks ties, which are common while a model still answers alike everywhere."""
        watched = results.metrics.get(self.monitor, -sign * float("inf"))
        return sign * watched, -results.metrics["val/loss"]

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        if not self.best.metrics:  # validation was switched off
            self.epoch = trainer.current_epoch
            self._save(trainer, module)

    def _save(self, trainer: Trainer, module: Any) -> None:
        if trainer.is_global_zero:
            self.run.save(module.network, module.data, self.epoch, self.best)

    def state_dict(self) -> dict[str, Any]:
        return {"best": asdict(self.best), "epoch": self.epoch, "waited": self.waited}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self.run.model.exists():
            self.best = Results(**state_dict["best"])
            self.epoch, self.waited = state_dict["epoch"], state_dict["waited"]
