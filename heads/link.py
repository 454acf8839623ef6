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
from maskestra.data.links import Parent
from maskestra.data.schema import ABSENT, CANDIDATES, GOLD_LINKS, WEAK_LINKS, Field, Labels, Schema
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

# What each setting of `targets` reads: relations from the first field, probabilities from the last.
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
        relation_field, probability_field = self.fields[0], self.fields[-1]
        parents = example.labels[relation_field]
        candidates = example.labels[probability_field]
        children = [
            child
            for child in example.owned.tolist()
            if parents[child] is not None and candidates[child] is not None
        ]
        names = example.schema[relation_field]
        relations = self._relation_grid([parents[child] for child in children], names)
        probabilities = self._probability_grid([candidates[child] for child in children])

        source = Origin.PERSON if self.targets == "gold" else Origin.RULES
        return Request(
            index=np.array(children, np.int64),
            value=relations,
            gold=[example.start + child for child in children],
            choices=Choices.of(probabilities, np.ones(len(children), bool), source),
        )

    def _relation_grid(self, parents_by_child: list[list[Parent]], names: Labels) -> Array:
        """(children, distance): the relation of each link, or ABSENT. Column 0 is the nearest."""
        grid = np.full((len(parents_by_child), self.distance), ABSENT)
        for row, parents in enumerate(parents_by_child):
            for distance, relation, _ in parents:
                if 0 < distance <= self.distance and relation is not None:
                    grid[row, distance - 1] = names.index(relation)
        return grid

    def _probability_grid(self, parents_by_child: list[list[Parent]]) -> Array:
        """(children, distance): the probability of each link. Column 0 is the nearest."""
        grid = np.zeros((len(parents_by_child), self.distance), np.float32)
        for row, parents in enumerate(parents_by_child):
            for distance, _, probability in parents:
                if 0 < distance <= self.distance:
                    grid[row, distance - 1] = probability if self.targets == "soft" else 1
        return grid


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
    reads_tokens = False

    @property
    def task(self) -> Attach:
        self.require_positive("distance", "hidden")
        self.require_share("dropout", "threshold")
        return Attach(self.targets, self.distance)

    @property
    def scored_as(self) -> tuple[str, str]:
        return "link", "link"

    def build(self, encoder: Encoder, schema: Schema) -> None:
        width = self.context_width(encoder)
        if self.features:
            width += encoder.own_width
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
        grid = Grid.of(encoded.inputs, self.distance)
        pairs = self._pair_states(encoded, grid)
        for block in self.blocks:
            pairs = block(pairs, grid)
        pairs = pairs.index_select(0, targets.index).relu()
        logits = [self.attached(pairs).float()]
        if self.classifier is not None:
            logits.append(self.classifier(pairs))
        return torch.cat(logits, 2)

    def _pair_states(self, encoded: Encoded, grid: Grid) -> Tensor:
        """(utterances, distance, hidden): a state for each utterance with each candidate parent."""
        views = encoded.contexts
        if self.features:
            views = [*views, *encoded.own_views]
        states = self.drop(torch.cat(views, 1))
        as_parent, as_child, *factors = self.ends(states).split(self.hidden, 1)
        pairs = grid.above(as_parent) + as_child[:, None]
        if not self.features:
            return pairs

        parent_factor, child_factor = (layer_norm(factor, [self.hidden]) for factor in factors)
        pairs = layer_norm(pairs, [self.hidden])
        # Each term is added as it is made, so that few tensors of this size are alive at once.
        pairs = pairs + grid.above(parent_factor) * child_factor[:, None] / 2
        likeness = grid.above(encoded.own) * encoded.own[:, None]
        pairs = pairs + self.echo(likeness)
        turn_taking = grid.turn_taking(encoded.inputs.speakers).float()
        pairs = pairs + self.turns(turn_taking) * 3
        return pairs + self.gaps

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        return self._loss(self.scores(encoded, targets), targets, encoded)

    def _loss(self, logits: Tensor, targets: Targets, encoded: Encoded) -> Loss:
        """A yes or no for each candidate, plus the choice of relation for each link."""
        assert targets.choices is not None
        on_device = encoded.inputs.examples.tensor
        truth = on_device(targets.choices.probabilities)
        weights = on_device(self._valid(targets)).float()
        if self.balance:  # about one of a unit's candidates is attached
            candidates = weights.sum(1, keepdim=True)
            extra_weight = (candidates - 2).clamp(min=0)
            weights = weights * (1 + truth * extra_weight)
        total = binary_cross_entropy_with_logits(logits[..., 0], truth, weights, reduction="sum")
        if self.classifier is not None:
            relation_logits = logits[..., 1:].flatten(0, 1)
            relations = targets.value.flatten()
            total = total + cross_entropy(
                relation_logits, relations, ignore_index=ABSENT, reduction="sum"
            )
        return Loss(total, len(truth))

    def assess(self, encoded: Encoded, targets: Targets, scores: Tensor) -> tuple[Loss, Tally]:
        assert targets.choices is not None
        on_device = encoded.inputs.examples.tensor
        is_gold = self._valid(targets) & targets.choices.by_a_person[:, None]
        link_logits = scores[..., 0][on_device(is_gold)]
        truth = on_device(targets.choices.probabilities[is_gold])
        counts = calibration.tally(link_logits[:, None], truth[:, None], several=True)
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
        calibrated = (scores[..., 0] / self.temperature).sigmoid()
        annotate(dialogue, calibrated.cpu().numpy(), chosen, relations, probabilities)

    def _valid(self, targets: Targets) -> Array:
        """(targets, distance): which candidates lie within the dialogue."""
        return reach(np.array(targets.gold), self.distance)

    def _decode(self, logits: Tensor, valid: Array) -> tuple[Array, Array]:
        """Whether each candidate is a link, and its relation."""
        probabilities = logits[..., 0].sigmoid().cpu().numpy()
        chosen = decode(probabilities, valid, self.decoding, self.threshold)
        if self.classifier is None:  # there is one relation, or none
            best = np.zeros(valid.shape, np.int64)
        else:
            best = logits[..., 1:].argmax(2).cpu().numpy()
        names = np.array(self.names or [None], object)
        return chosen, names[best]
