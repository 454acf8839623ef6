"""Links: which earlier utterances each one responds to, and how."""

import dataclasses
from typing import Any, Literal

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, layer_norm

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.schema import ABSENT, CANDIDATES, GOLD_LINKS, WEAK_LINKS, Field, Schema
from maskestra.data.targets import Choices, Origin
from maskestra.data.task import Request, Task
from maskestra.dialogue import Dialogue
from maskestra.encoders import Encoded, Encoder
from maskestra.errors import InputError
from maskestra.heads.base import Head, Loss
from maskestra.layers import calibration
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Classifier, Linear
from maskestra.layers.pairs import FEATURES, Grid, Rivalry
from maskestra.scoring import Tally, links
from maskestra.weak.decoding import Array, Decoding, annotate, decode, reach

# What each setting of `targets` reads. The first field has the relations, the last the chances.
FIELDS = {"gold": (GOLD_LINKS,), "weak": (WEAK_LINKS,), "soft": (WEAK_LINKS, CANDIDATES)}


@dataclasses.dataclass(frozen=True)
class Attach(Task):
    """A target is an utterance whose links are known. Its choices are the ones before it.

    The request's `value` holds the relation of each choice, and its `gold` the utterance's number.
    """

    targets: str
    distance: int

    supervised = True

    @property
    def fields(self) -> tuple[Field, ...]:
        return FIELDS[self.targets]

    def advice(self, head: str) -> str:
        if self.targets == "gold":
            return f"For the output of maskestra attach, add --model.heads.{head}.targets=soft."
        return "Make them with maskestra attach."

    def margin(self, window: int) -> int:
        if window <= 2 * self.distance:
            raise InputError(f"data.window must be over twice the link distance, not {window}.")
        return self.distance

    def choose(self, example: Example, rng: Generator) -> Request:
        named, weighted = example.labels[self.fields[0]], example.labels[self.fields[-1]]
        known = [n for n in example.owned.tolist() if None not in (named[n], weighted[n])]
        names = example.schema[self.fields[0]]
        relations = np.full((len(known), self.distance), ABSENT)
        chances = np.zeros((len(known), self.distance), np.float32)
        for row, utterance in enumerate(known):
            for gap, relation, _ in named[utterance]:
                if 0 < gap <= self.distance and relation is not None:
                    relations[row, gap - 1] = names.index(relation)
            for gap, _, chance in weighted[utterance]:
                if 0 < gap <= self.distance:
                    chances[row, gap - 1] = chance if self.targets == "soft" else 1

        source = Origin.PERSON if self.targets == "gold" else Origin.RULES
        return Request(
            index=np.array(known, np.int64),
            value=relations,
            gold=[example.start + utterance for utterance in known],
            choices=Choices.of(chances, np.ones(len(known), bool), source),
        )


class LinkHead(Head):
    """Attach each utterance to the earlier ones that it responds to, and name the relation.

    Args:
        targets: The gold links, or from maskestra attach the weak links or soft probabilities.
        distance: How far back a parent may lie.
        hidden: The width of a pair's state.
        features: Whether a pair has more than its two states: distance, turn-taking, likeness.
        layers: The layers in which a unit's candidates learn of each other.
        relations: Whether to learn relation types, where the targets have them.
        balance: Whether attached and unattached pairs weigh the same in the loss.
        decoding: With parents, each unit also gets its likeliest one. With pairs, it may get none.
        threshold: The probability above which any pair is a link.
        dropout: The share of the states that is dropped in training.
    """

    targets: Literal["gold", "weak", "soft"] = "gold"
    distance: int = 10
    hidden: int = 256
    features: bool = True
    layers: int = 3
    relations: bool = True
    balance: bool = False
    decoding: Decoding = "parents"
    threshold: float = 0.5
    dropout: float = 0.35

    predicts = True

    @property
    def task(self) -> Attach:
        self.require_positive("distance", "hidden")
        self.require_share("dropout", "threshold")
        return Attach(self.targets, self.distance)

    @property
    def scored_as(self) -> tuple[str, str]:
        return "link", "link"

    def build(self, encoder: Encoder, schema: Schema) -> None:
        width = self.context_width(encoder) + (4 * encoder.width if self.features else 0)
        self.drop = Dropout(self.dropout)
        # A layer over [parent; child] is the sum of a layer over each, which pairs can share.
        self.ends = Linear(width, self.hidden * (4 if self.features else 2))
        if self.features:
            self.gaps = nn.Parameter(torch.randn(self.distance, self.hidden) * 0.5)
            self.turns = Linear(FEATURES, self.hidden)
            self.echo = Linear(encoder.width, self.hidden)
        self.blocks = nn.ModuleList(Rivalry(self.hidden, self.dropout) for _ in range(self.layers))
        self.attached = Linear(self.hidden, 1)
        self.names = schema[self.task.fields[0]].names if self.relations else ()
        self.classifier = Classifier(self.hidden, self.names) if len(self.names) > 1 else None

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        """(targets, distance, 1 + relations): the logit of a link, then those of its relation."""
        inputs, states = encoded.inputs, encoded.contexts
        grid = Grid.of(inputs, self.distance)
        if self.features:
            states = [*states, *encoded.own_views]
        parent, child, *factors = self.ends(self.drop(torch.cat(states, 1))).split(self.hidden, 1)
        pairs = grid.above(parent) + child[:, None]
        if self.features:
            left, right = (layer_norm(factor, [self.hidden]) for factor in factors)
            pairs = (
                layer_norm(pairs, [self.hidden])
                + grid.above(left) * right[:, None] / 2
                + self.echo(grid.above(encoded.own) * encoded.own[:, None])
                + self.turns(grid.turn_taking(inputs.speakers).float()) * 3
                + self.gaps
            )
        for block in self.blocks:
            pairs = block(pairs, grid)
        pairs = pairs.index_select(0, targets.index).relu()
        logits = [self.attached(pairs).float()]
        return torch.cat(logits + ([self.classifier(pairs)] if self.classifier else []), 2)

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        return self._loss(self.scores(encoded, targets), targets, encoded)

    def _loss(self, logits: Tensor, targets: Targets, encoded: Encoded) -> Loss:
        assert targets.choices is not None
        on_device = encoded.inputs.examples.tensor
        chances = on_device(targets.choices.probabilities)
        weights = on_device(self._valid(targets)).float()
        if self.balance:  # about one of a unit's candidates is attached
            others = (weights.sum(1, keepdim=True) - 2).clamp(min=0)
            weights = weights * (1 + chances * others)
        total = binary_cross_entropy_with_logits(logits[..., 0], chances, weights, reduction="sum")
        if self.classifier:
            named, relations = logits[..., 1:].flatten(0, 1), targets.value.flatten()
            total = total + cross_entropy(named, relations, ignore_index=ABSENT, reduction="sum")
        return Loss(total, len(chances))

    def assess(self, encoded: Encoded, targets: Targets, scores: Tensor) -> tuple[Loss, Tally]:
        assert targets.choices is not None
        sure = self._valid(targets) & targets.choices.by_a_person[:, None]
        on_device = encoded.inputs.examples.tensor
        logits, truth = scores[..., 0][on_device(sure)], targets.choices.probabilities[sure]
        counts = calibration.tally(logits[:, None], on_device(truth)[:, None], several=True)
        return self._loss(scores, targets, encoded), counts

    def metrics(self, tally: Tally) -> dict[str, float]:
        return links.metrics(tally)

    def per_label(self, tally: Tally) -> dict[str, dict[str, Any]]:
        return links.per_relation(tally)

    def annotate(
        self, dialogue: Dialogue, places: list[int], scores: Tensor, probabilities: bool
    ) -> None:
        valid = reach(np.array(places), self.distance)
        chosen, relations = self._decode(scores, valid)
        chances = (scores[..., 0] / self.temperature).sigmoid().cpu().numpy()
        annotate(dialogue, chances, chosen, relations, probabilities)

    def _valid(self, targets: Targets) -> Array:
        """(targets, distance): which candidates lie within the dialogue."""
        return reach(np.array(targets.gold), self.distance)

    def _decode(self, logits: Tensor, valid: Array) -> tuple[Array, Array]:
        """Whether each candidate is a link, and its relation."""
        chances = logits[..., 0].sigmoid().cpu().numpy()
        names = np.array(self.names or [None], object)
        best = logits[..., 1:].argmax(2).cpu().numpy() if self.classifier else valid * 0
        chosen = decode(chances, valid, self.decoding, self.threshold)
        return chosen, names[best]
