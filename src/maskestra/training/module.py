"""The one LightningModule. It names no head and no encoder."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from maskestra.data.batch import Batch
from maskestra.heads import Loss
from maskestra.kernels.hardware import return_freed_memory
from maskestra.model.network import Network
from maskestra.training import format1
from maskestra.training.checkpoint import KEY
from maskestra.training.config import Config
from maskestra.training.datamodule import WholeDialogues
from maskestra.training.totals import Results, Totals

TRIM_STEPS = 25  # between handing memory back, which costs about half a step


class Maskestra(LightningModule):
    """Trains and evaluates a network: one encoder and a dict of heads."""

    def __init__(self, network: Network, config: Config) -> None:
        super().__init__()
        self.network = network.train()
        self.config = config
        self.totals = {side: Totals(side) for side in ("train", "val", "test")}
        self.results: dict[str, Results] = {}  # the latest, by side
        self.losses: dict[str, Tensor] = {}  # of the latest step, by head
        self.out_of_time: Callable[[], bool] = bool  # if so, an evaluation is cut short

    def training_step(self, batch: Batch) -> Tensor:
        # Dropout then depends on the step alone, so a resumed run repeats an unbroken one.
        step = self.trainer.fit_loop.epoch_loop.total_batch_idx
        seeds = np.random.SeedSequence([self.config.seed_everything, step, self.global_rank])
        torch.manual_seed(seeds.generate_state(1)[0])

        losses = self.network(batch)
        for name, loss in losses.items():
            self.totals["train"].add(name, loss)
        self.losses = {name: loss.total.detach() for name, loss in losses.items()}
        return self.objective(losses)

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        if batch_idx % TRIM_STEPS == TRIM_STEPS - 1:
            return_freed_memory()

    def objective(self, losses: dict[str, Loss]) -> Tensor:
        """The weighted sum of the heads' means, over the targets of all ranks together."""
        heads, ranks = self.network.heads, self.trainer.world_size
        counts = torch.tensor([losses[name].count if name in losses else 0 for name in heads])
        if ranks > 1:
            counts = self.trainer.strategy.reduce(counts.to(self.device), reduce_op="sum")
        if not losses:  # DDP still needs a backward pass from this rank
            return next(self.parameters()).flatten()[0] * 0
        means = [
            losses[name].total * (head.weight * ranks / count)
            for (name, head), count in zip(heads.items(), counts.clamp(min=1), strict=True)
            if name in losses
        ]
        return sum(means[1:], means[0])

    def validation_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._evaluation_step("val", batch, batch_idx)

    def test_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._evaluation_step("test", batch, batch_idx)

    def _evaluation_step(self, side: str, batch: Batch | WholeDialogues, index: int) -> None:
        if index > 0 and self.out_of_time():
            self.totals[side].skipped += 1
        else:
            self.evaluate(batch, self.totals[side])

    def evaluate(self, batch: Batch | WholeDialogues, totals: Totals) -> None:
        """Add a batch to the totals. Heads that predict run in fp32, as in `predict`."""
        heads = batch.heads if isinstance(batch, WholeDialogues) else batch.targets
        predicts = set(heads) <= set(self.network.predicting)
        with torch.autocast(self.device.type, enabled=False) if predicts else nullcontext():
            totals.evaluate(self.network, batch)

    def on_validation_epoch_end(self) -> None:
        self.log_dict(self.close("val").metrics)

    def on_test_epoch_end(self) -> None:
        self.log_dict(self.close("test").metrics)

    def close(self, side: str) -> Results:
        """Make figures of all that one side has added up, and start it afresh."""
        calibrate = side == "val" and self.trainer.state.fn == "fit"
        self.results[side] = self.totals[side].close(self.network, calibrate)
        self.totals[side] = Totals(side)
        return self.results[side]

    def configure_optimizers(self) -> OptimizerLRScheduler:
        model = self.config.model
        own_rates = self.network.encoder.rates()
        optimizer = adamw(self.network, model.learning_rate, model.weight_decay, own_rates)
        warmup = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min(1.0, (step + 1) / (model.warmup_steps + 1))
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": warmup, "interval": "step"}}

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        # Lightning refuses to clip for a fused optimiser under mixed precision.
        if gradient_clip_val and gradient_clip_algorithm == "value":
            torch.nn.utils.clip_grad_value_(self.parameters(), gradient_clip_val)
        elif gradient_clip_val:
            torch.nn.utils.clip_grad_norm_(self.parameters(), gradient_clip_val)

    def on_load_checkpoint(self, saved: dict[str, Any]) -> None:
        if saved[KEY]["network"]["format"] == 1:
            format1.migrate(saved, self.network, self.config.monitor)


def adamw(
    network: torch.nn.Module, rate: float, decay: float, own_rates: dict[Tensor, float]
) -> torch.optim.AdamW:
    """Only matrices decay. The first group has the model's rate, which is the one logged."""
    groups: dict[tuple[float, float], list[Tensor]] = {(rate, decay): []}
    for weight in network.parameters():
        own_decay = decay if weight.ndim > 1 else 0.0
        groups.setdefault((own_rates.get(weight, rate), own_decay), []).append(weight)
    settings = [{"params": own, "lr": lr, "weight_decay": wd} for (lr, wd), own in groups.items()]
    return torch.optim.AdamW(settings, rate, betas=(0.9, 0.98), fused=True)
