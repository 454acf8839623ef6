"""Runs of format 1: their checkpoints, and the split by id that they were trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from maskestra.model.network import Network
from maskestra.scoring import is_loss
from maskestra.training.config import DataConfig
from maskestra.training.splits import holdout
from maskestra.training.splits.subset import Subset


def settings_in(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """The optimiser's settings, by flag. Its first group has the model's own."""
    group = checkpoint["optimizer_states"][0]["param_groups"][0]
    return {"model.learning_rate": group["initial_lr"], "model.weight_decay": group["weight_decay"]}


def migrate(checkpoint: dict[str, Any], network: Network, monitor: str = "val/loss") -> None:
    """Move the state of averaging and stopping to where Lightning's own callbacks keep it."""
    if "current_model_state" in checkpoint:
        return
    callbacks, current = checkpoint["callbacks"], checkpoint["state_dict"]
    averaging = callbacks.get("Averaging", {"average": [], "step": 0})
    averages = dict(zip(network.parameters(), averaging["average"], strict=False))
    named = network.named_parameters("network", remove_duplicate=False)
    checkpoint["current_model_state"] = current
    checkpoint["state_dict"] = {**current, **{n: averages[x] for n, x in named if x in averages}}
    checkpoint["averaging_state"] = {"n_averaged": torch.tensor(int(bool(averages)))}
    callbacks["Averaging"] = {"latest_update_step": averaging["step"]}

    best = callbacks.get("BestModel")
    if best is not None:
        worst = torch.inf if is_loss(monitor) else -torch.inf
        score = torch.tensor(best["best"]["metrics"].get(monitor, worst))
        best |= {"wait_count": best.pop("waited"), "best_score": score, "stopped_epoch": 0}


def split_by_id(
    train: Sequence[Subset], data: DataConfig, seed: int
) -> tuple[list[Subset], list[Subset], list[Subset]]:
    """The training dialogues, and those that were held out for validation and for the test.

    Each dialogue's draw is a hash of its id. No versions are merged.
    """
    val: list[Subset] = []
    test: list[Subset] = []
    if data.test_holdout and not data.sources("test"):
        test = [subset.held_out(subset.draws >= 1 - data.test_holdout) for subset in train]
        train = [subset.only(subset.draws < 1 - data.test_holdout) for subset in train]
    if not data.sources("val"):
        draws = np.unique(np.concatenate([subset.draws[subset.usable] for subset in train]))
        if len(draws) < 2:
            raise holdout.too_few()
        limit = np.clip(data.holdout or 0.1, np.nextafter(draws[0], 1), draws[-1])
        val = holdout.capped([subset.held_out(subset.draws < limit) for subset in train])
        train = [subset.only(subset.draws >= limit) for subset in train]
    return [holdout.sampled(subset, data.fraction, seed) for subset in train], val, test
