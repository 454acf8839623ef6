"""Tags: one label or several, for each utterance or for the whole dialogue."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.ragged import Ragged
from maskestra.data.schema import ABSENT, Field, Schema
from maskestra.data.targets import Choices
from maskestra.data.task import Request, Scope, Task
from maskestra.dialogue import Dialogue
from maskestra.encoders import Encoded, Encoder
from maskestra.errors import InputError
from maskestra.heads.base import Loss
from maskestra.heads.labelling import LabellingHead
from maskestra.layers.crf import CRF
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Classifier
from maskestra.layers.pooling import DialoguePooling
from maskestra.scoring import Tally, labels


@dataclasses.dataclass(frozen=True)
class Tag(Task):
    """Takes its targets from one field."""

    field: Field

    supervised = True

    @property
    def scope(self) -> Scope:  # type: ignore[override]
        return "dialogue" if self.field.level == "dialogue" else "utterance"

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.field,)

    def advice(self, head: str) -> str:
        return f"Name one with --model.heads.{head}.field."

    def margin(self, window: int) -> int:
        return window // 8

    def ask(self, example: Example) -> Request:
        index, schema = super().ask(example).index, example.schema
        if self.field.roles:
            wanted = {schema.roles.index(role) for role in self.field.roles} - {ABSENT}
            index = index[np.isin(example.roles[index], list(wanted))]
        uncoded = [
            schema.roles.index(role) for role in schema.uncoded_roles.get(str(self.field), ())
        ]
        if uncoded:
            index = index[~np.isin(example.roles[index], uncoded)]
        return Request(index=index)

    def choose(self, example: Example, rng: Generator) -> Request:
        """Unlabelled utterances stay among labelled ones, since a CRF's chain runs through them."""
        index = self.ask(example).index
        gold = [example.labels[self.field][number] for number in index.tolist()]
        if all(given is None for given in gold):
            return Request()
        return Request(index=index, choices=Choices.labelled(gold, example.schema[self.field]))


class TagHead(LabellingHead):
    """Give each utterance, or each dialogue, one label; several if the training data has lists.

    Args:
        field: The key that holds the label.
        level: What is tagged.
        roles: Tag only the utterances of these roles. By default, all.
        crf: Whether labels form a chain. By default, as the encoder declares, where it applies.
        viterbi: Whether a chain gives its best path, instead of each utterance's likeliest label.
        own_state: Whether to read the utterance's own states beside its state in context.
        dropout: The share of those states that is dropped in training.
    """

    field: str = "label"
    level: Literal["utterance", "dialogue"] = "utterance"
    roles: Sequence[str] = ()
    crf: bool | None = None
    viterbi: bool = True
    own_state: bool = True
    dropout: float = 0.3

    @property
    def task(self) -> Tag:
        self.require_share("dropout")
        if self.level == "dialogue":
            self.require("roles", not self.roles, "empty for whole dialogues")
            self.require("field", self.field not in ("summary", "references", "links"), "your own")
        return Tag(Field(self.field, self.level, tuple(self.roles)))

    @property
    def scored_as(self) -> tuple[str, str]:
        return "tag", self.field

    @property
    def several(self) -> bool:
        return self.labels.several

    def build(self, encoder: Encoder, schema: Schema) -> None:
        for role in self.roles:
            if schema.roles.index(role) == ABSENT:
                raise InputError(f"TagHead: no training utterance has the role {role}.")
        self.labels = schema[self.task.field]
        width = self.context_width(encoder)
        if self.level == "dialogue":
            self.pooling = DialoguePooling(encoder.width, encoder.word_embedding())
        elif self.own_state:
            width += 4 * encoder.width
        self.drop = Dropout(self.dropout)
        self.classifier = Classifier(width, self.labels.names)
        chains = self.level == "utterance" and not self.labels.several
        self.require("crf", chains or not self.crf, "off, unless each utterance has one label")
        wanted = encoder.crf if self.crf is None else self.crf
        self.chain = CRF(len(self.labels), self.classifier.rows) if chains and wanted else None

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        if self.level == "dialogue":
            pooled = [self.pooling(encoded.tokens, s, encoded.inputs) for s in encoded.contexts]
            states = torch.cat(pooled, 1)[targets.index]
        else:
            states = self.context(encoded, targets.index)
            if self.own_state:  # pretraining fills the state in context with the topic
                own = (view.index_select(0, targets.index) for view in encoded.own_views)
                states = torch.cat([states, *own], 1)
        return self.classifier(self.drop(states))  # (targets, labels)

    def loss_of(self, logits: Tensor, targets: Targets) -> Loss:
        if self.chain is None:
            return super().loss_of(logits, targets)
        probabilities, known = self.truth(logits, targets)
        total = self.chain.loss(logits, probabilities, known, _chains(targets, logits))
        return Loss(total, self.count_known(targets))

    def log_odds(self, logits: Tensor, targets: Targets) -> Tensor:
        return (
            logits
            if self.chain is None
            else _marginals(self.chain, logits, _chains(targets, logits))
        )

    def decode(self, logits: Tensor) -> tuple[list[list[int]], Tensor]:
        """The labels of one dialogue's items, likeliest first, and the log-odds of every label."""
        if self.several:
            ranked, counts = logits.argsort(1, descending=True), (logits > 0).sum(1).tolist()
            return [row[:n] for row, n in zip(ranked.tolist(), counts, strict=True)], logits
        if self.chain is None:
            return logits.argmax(1, keepdim=True).tolist(), logits
        dialogue = Ragged([len(logits)], logits.device)
        odds = _marginals(self.chain, logits, dialogue)
        best = self.chain.decode(logits, dialogue) if self.viterbi else odds.argmax(1)
        return best[:, None].tolist(), odds

    def metrics(self, tally: Tally) -> dict[str, float]:
        return labels.tag_metrics(tally)

    def per_label(self, tally: Tally) -> dict[str, dict[str, Any]]:
        return labels.per_label(tally)

    def annotate(
        self, dialogue: Dialogue, places: list[int], scores: Tensor, probabilities: bool
    ) -> None:
        names, several = self.labels.names, self.labels.several
        decoded, odds = self.decode(scores)
        odds = odds / self.temperature
        chances = odds.sigmoid() if several else odds.softmax(1)
        items = dialogue.utterances if self.level == "utterance" else [dialogue]
        for place, chosen, row in zip(places, decoded, chances.tolist(), strict=True):
            values, sure = [names[i] for i in chosen], [row[i] for i in chosen]
            prediction: dict[str, Any] = {
                "value": values if several else values[0],
                "probability": sure if several else sure[0],
            }
            if probabilities:
                prediction["probabilities"] = dict(zip(map(str, names), row, strict=True))
            items[place].add_prediction(self.field, prediction)


def _chains(targets: Targets, logits: Tensor) -> Ragged:
    """The targets of each example are one chain."""
    return Ragged(np.unique(targets.example, return_counts=True)[1], logits.device)


def _marginals(chain: CRF, logits: Tensor, chains: Ragged) -> Tensor:
    return chain.marginals(logits, chains).clamp(min=1e-30).log()
