"""The one LightningModule. It names no head and no encoder."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from maskestra.data.batch import Batch
from maskestra.encoders import Encoder
from maskestra.errors import InputError, listed
from maskestra.heads import Head, Loss
from maskestra.kernels.hardware import return_freed_memory
from maskestra.model.folder import load_model
from maskestra.model.network import Network
from maskestra.training import checkpoint
from maskestra.training.assembly import assemble
from maskestra.training.datamodule import DialogueData, run_seed
from maskestra.training.metrics import Results, Totals

TRIM_STEPS = 25  # each time costs about half a step
SPLITS_OF = {"fit": ["train", "val", "test"], "validate": ["val"], "test": ["test"]}


class Maskestra(LightningModule):
    def __init__(
        self,
        encoder: Encoder | None = None,
        heads: dict[str, Head] | None = None,
        without: Sequence[str] = (),
        init_from: str | None = None,
        learning_rate: float = 1e-3,
        warmup_steps: int = 30,
        weight_decay: float = 0.01,
    ) -> None:
        """One encoder and its heads.

        Args:
            encoder: The encoder, by its class name.
            heads: The heads, under names of your choice.
            without: The names of heads to leave out.
            init_from: A model folder that brings the tokenizer, the encoder and heads that fit.
            learning_rate: AdamW's rate.
            warmup_steps: The steps over which the rate rises from zero.
            weight_decay: AdamW's decay of the weight matrices.
        """
        super().__init__()
        heads = heads or {}
        if unknown := set(without) - set(heads):
            raise InputError(f"model.without names {listed(unknown)}, not one of {listed(heads)}.")
        # In a tuple, so that they do not become submodules before they are built.
        self._plan = encoder, {name: head for name, head in heads.items() if name not in without}
        self.head_names, self.init_from = list(heads), init_from
        self.learning_rate, self.warmup_steps = learning_rate, warmup_steps
        self.weight_decay = weight_decay
        self.results: dict[str, Results] = {}  # the latest, by split
        self.losses: dict[str, Tensor] = {}  # of the latest step, by head

    def adopt(self, network: Network) -> None:
        self.network = network.train()
        self.totals = Totals(list(network.heads))
        self.train_totals = Totals(list(network.heads))

    def prepare(self, data: DialogueData, stage: str) -> None:
        """Build the network if there is none yet, and make the data ready for it. Once."""
        if data.mixes.keys() >= {SPLITS_OF[stage][0]}:
            return
        if hasattr(self, "network"):
            recipe = self.network.recipe
            data.survey(recipe.tasks, recipe.schema.role_field, SPLITS_OF[stage])
        else:
            encoder, heads = self._plan
            if encoder is None or not heads:
                raise InputError("The model needs an encoder and a head. Try --config pretrain.")
            source = load_model(Path(self.init_from).expanduser()) if self.init_from else None
            self.adopt(assemble(encoder, heads, data, source))
            data.check_head_names(self.head_names)
        data.serve(self.network.recipe)

    def setup(self, stage: str) -> None:
        self.prepare(self.data, stage)

    @property
    def data(self) -> DialogueData:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    def passes(self, split: str) -> list[list[str]]:
        """The heads that share a batch. Those that predict are scored apart, without the others'
        masks, as `predict` would run them."""
        heads, predicting = list(self.network.heads), self.network.predicting
        if split == "train":
            return [heads]
        return [group for group in (predicting, [h for h in heads if h not in predicting]) if group]

    def training_step(self, batch: Batch) -> Tensor:
        # Dropout then depends on the step alone, so a resumed run repeats an unbroken one.
        step = self.trainer.fit_loop.epoch_loop.total_batch_idx
        torch.manual_seed(
            np.random.SeedSequence([run_seed(), step, self.global_rank]).generate_state(1)[0]
        )
        losses = self.network(batch)
        for name, loss in losses.items():
            self.train_totals.add(name, loss)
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
        means = (
            losses[name].total * (head.weight * ranks / count)
            for (name, head), count in zip(heads.items(), counts.clamp(min=1), strict=True)
            if name in losses
        )
        return reduce(add, means)

    def validation_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> None:
        as_predict = batch.targets.keys() <= set(self.network.predicting)
        with torch.autocast(self.device.type, enabled=False) if as_predict else nullcontext():
            for name, head, states, targets in self.network.serve(batch):
                self.totals.add(name, head.loss(states, targets), head.tally(states, targets))

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        self._close("val")

    def on_test_epoch_end(self) -> None:
        self._close("test")

    def _close(self, split: str) -> None:
        fitting = self.trainer.state.fn == "fit"
        self.results[split] = self.totals.close(split, self.network, calibrate=fitting)
        self.log_dict(self.results[split].metrics)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = adamw(
            self.network, self.learning_rate, self.weight_decay, self.network.encoder.rates()
        )
        warmup = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min(1.0, (step + 1) / (self.warmup_steps + 1))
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

    def on_save_checkpoint(self, saved: dict[str, Any]) -> None:
        saved[checkpoint.KEY] = checkpoint.describe(self.network, self.data.digests())

    def on_load_checkpoint(self, saved: dict[str, Any]) -> None:
        if not hasattr(self, "network"):
            self.adopt(checkpoint.network_in(saved))


def adamw(
    network: torch.nn.Module, rate: float, decay: float, own_rates: dict[Tensor, float]
) -> torch.optim.AdamW:
    """Only matrices decay. The first group has the model's rate, which is the one logged."""
    groups: dict[tuple[float, float], list[Tensor]] = {(rate, decay): []}
    for weight in network.parameters():
        groups.setdefault((own_rates.get(weight, rate), decay * (weight.ndim > 1)), []).append(
            weight
        )
    settings = [{"params": own, "lr": lr, "weight_decay": wd} for (lr, wd), own in groups.items()]
    return torch.optim.AdamW(settings, rate, betas=(0.9, 0.98), fused=True)
