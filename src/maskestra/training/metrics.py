"""One split's losses and metrics, summed over batches and ranks."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import torch.distributed
from torch import nn
from torchmetrics import SumMetric

from maskestra.heads import Loss
from maskestra.model.network import Network
from maskestra.scoring import Tally


@dataclass(frozen=True)
class Results:
    metrics: dict[str, float] = field(default_factory=dict)
    per_label: dict[str, dict[str, Any]] = field(default_factory=dict)


class Totals(nn.Module):
    def __init__(self, heads: list[str]) -> None:
        super().__init__()
        self.losses = {name: SumMetric(nan_strategy="disable") for name in heads}
        self.on_device = nn.ModuleDict(self.losses)
        self.tallies: dict[str, Tally] = {name: Counter() for name in heads}
        self.targets: Tally = Counter()

    def add(self, head: str, loss: Loss, tally: Tally | None = None) -> None:
        self.losses[head].update(loss.total.detach())
        self.targets[head] += loss.count
        self.tallies[head].update(tally or {})

    def close(self, split: str, network: Network, calibrate: bool = False) -> Results:
        """Every rank must call this, and gets the same results."""
        everyone: list[Any] = [(self.targets, self.tallies)]
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            everyone *= torch.distributed.get_world_size()
            torch.distributed.all_gather_object(everyone, (self.targets, self.tallies))
        results = Results({f"{split}/loss": 0.0})
        for name, head in network.heads.items():
            self.losses[name].update(0.0)  # a rank may have had no target
            total = float(self.losses[name].compute())
            self.losses[name].reset()
            tally: Tally = Counter()
            for _, tallies in everyone:
                tally.update(tallies[name])
            if calibrate:
                head.calibrate(tally)
            figures = head.metrics(tally) if tally else {}
            if count := sum(targets[name] for targets, _ in everyone):
                figures = {"loss": total / count, **figures}
                results.metrics[f"{split}/loss"] += head.weight * figures["loss"]
            results.metrics.update({f"{split}/{name}/{key}": x for key, x in figures.items()})
            if tally and (table := head.per_label(tally)):
                results.per_label[f"{split}/{name}"] = table
        self.targets, self.tallies = Counter(), {name: Counter() for name in self.tallies}
        return results
