"""One side's losses and metrics, summed over batches and ranks."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch.distributed

from maskestra.data.batch import Batch
from maskestra.data.schema import WEAK_LINKS
from maskestra.dialogue import Dialogue
from maskestra.heads import Loss
from maskestra.model.inference import Assessment, annotate
from maskestra.model.network import Network
from maskestra.scoring import Tally
from maskestra.scoring.intervals import Sample
from maskestra.scoring.results import Tallies, single_labels, tags_of, tallies_of
from maskestra.scoring.seen import DIALOGUE_MARKS
from maskestra.training.datamodule import WholeDialogues


@dataclass(frozen=True)
class Results:
    """The figures of one pass over one side."""

    metrics: dict[str, float] = field(default_factory=dict)
    per_label: dict[str, dict[str, Any]] = field(default_factory=dict)
    share: float = 1.0  # of the batches that there was time for
    by_dialogue: list[Tallies] = field(default_factory=list)  # of the test, for paired tests
    # For each tag head: "items" scored, and "confusions" as [gold, predicted, count].
    tags: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def of_metrics(cls, metrics: Mapping[str, Any], side: str) -> "Results":
        """One side's figures, from all of a run's `metrics.json`."""

        def of_side(entries: Mapping[str, Any]) -> dict[str, Any]:
            return {name: x for name, x in entries.items() if name.startswith(f"{side}/")}

        tags = of_side(metrics.get("tags", {}))
        return cls(of_side(metrics), of_side(metrics["per_label"]), tags=tags)


class Totals:
    """Adds up what one rank sees. `close` joins the ranks, and makes figures of the sums."""

    def __init__(self, side: str) -> None:
        self.side = side
        self.losses: dict[str, Any] = defaultdict(float)  # by head; they stay on the device
        self.targets: Tally = Counter()
        self.tallies: dict[str, Tally] = defaultdict(Counter)
        self.samples: dict[str, Sample] = defaultdict(Sample)  # by head, for the interval of κ
        self.confusions: dict[str, Tally] = defaultdict(Counter)  # by head
        self.by_dialogue: dict[int, list[Tallies]] = {}  # by the batch's number
        self.batches = self.skipped = 0

    def add(self, head: str, loss: Loss, tally: Tally | None = None) -> None:
        """Count one head's result on one batch."""
        self.losses[head] = self.losses[head] + loss.total.detach()
        self.targets[head] += loss.count
        self.tallies[head].update(tally or {})

    def evaluate(self, network: Network, batch: Batch | WholeDialogues) -> None:
        """Count a batch of validation or test data."""
        self.batches += 1
        if isinstance(batch, WholeDialogues):
            self._predict_and_score(network, batch)
            return
        for name, head, states, targets in network.serve(batch):
            self.add(name, head.loss(states, targets), head.tally(states, targets))

    def _predict_and_score(self, network: Network, batch: WholeDialogues) -> None:
        """As `maskestra predict` and `maskestra score` would, with each head's loss besides."""
        if not batch.dialogues:
            return
        heads = {name: network.heads[name] for name in batch.heads}
        by_rules = any(WEAK_LINKS in head.task.fields for head in heads.values())
        weak = [one.predicted_links() if by_rules else None for one in batch.dialogues]
        in_full = [name for name, head in heads.items() if head.scored_as == ("link", "link")]
        annotate(network, batch.dialogues, in_full, Assessment(batch.heads, self.add))
        if by_rules and self.side == "val":  # such a run reads no gold link until its test
            for dialogue, rules_links in zip(batch.dialogues, weak, strict=True):
                dialogue.update(links=rules_links, links_annotated=None)
        self.score(network, batch)

    def score(self, network: Network, batch: WholeDialogues) -> None:
        """Count dialogues that have their predictions."""
        heads = {name: network.heads[name] for name in batch.heads}
        for place, dialogue in enumerate(batch.dialogues):
            found = tallies_of(_without_marks(dialogue))
            tags = tags_of(dialogue)
            own: Tallies = {}
            for name, head in heads.items():
                if head.scored_as is not None and head.scored_as in found:
                    own[head.scored_as[0], name] = found[head.scored_as]
                    self.tallies[name].update(found[head.scored_as])
                    kind, scored_field = head.scored_as
                    if kind == "tag":
                        self.samples[name].add(batch.dialogues_before + place, tags[scored_field])
                        self.confusions[name].update(single_labels(tags[scored_field]))
            if self.side == "test":
                self.by_dialogue.setdefault(batch.number, []).append(own)

    def close(self, network: Network, calibrate: bool = False) -> Results:
        """Every rank must call this, and gets the same results."""
        self.losses = {name: float(total) for name, total in self.losses.items()}
        ranks = _from_all_ranks(self)
        metrics, per_label, tags = {f"{self.side}/loss": 0.0}, {}, {}
        for name, head in network.heads.items():
            tally: Tally = Counter()
            sample = Sample()
            for rank in ranks:
                tally.update(rank.tallies[name])
                sample.update(rank.samples[name])
            if calibrate:
                head.calibrate(tally)

            figures = head.metrics(tally) if tally else {}
            if "kappa" in figures and sample.blocks:
                figures |= sample.interval()
                confusions: Tally = sum((rank.confusions[name] for rank in ranks), Counter())
                pairs = sorted(([*pair, count] for pair, count in confusions.items()), key=str)
                tags[f"{self.side}/{name}"] = {"items": tally["items"], "confusions": pairs}
            count = sum(rank.targets[name] for rank in ranks)
            if count:
                loss = sum(rank.losses.get(name, 0) for rank in ranks) / count
                figures = {"loss": loss, **figures}
                metrics[f"{self.side}/loss"] += head.weight * loss
            metrics |= {f"{self.side}/{name}/{key}": value for key, value in figures.items()}
            table = head.per_label(tally) if tally else {}
            if table:
                per_label[f"{self.side}/{name}"] = table

        done = sum(rank.batches for rank in ranks)
        skipped = sum(rank.skipped for rank in ranks)
        share = done / (done + skipped) if skipped else 1.0
        batches = {number: own for rank in ranks for number, own in rank.by_dialogue.items()}
        by_dialogue = [tallies for number in sorted(batches) for tallies in batches[number]]
        return Results(metrics, per_label, share, by_dialogue, tags)


def _without_marks(dialogue: Dialogue) -> Dialogue:
    """Seen labels are out of the data already. A mark that it came with is another model's."""
    for key in DIALOGUE_MARKS:
        dialogue.predicted.pop(key, None)
    return dialogue


def _from_all_ranks(own: Totals) -> list[Totals]:
    everyone = [own]
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        everyone *= torch.distributed.get_world_size()
        torch.distributed.all_gather_object(everyone, own)
    return everyone
