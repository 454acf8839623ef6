import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.ragged import Array, Ragged
from maskestra.data.schema import ABSENT, Field, Schema
from maskestra.data.task import Request, Scope, Task, indexed
from maskestra.dialogue import Dialogue
from maskestra.encoders import Encoded, Encoder
from maskestra.errors import InputError
from maskestra.heads.base import Head, Loss
from maskestra.layers import calibration
from maskestra.layers.crf import CRF
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Classifier
from maskestra.layers.losses import set_losses, set_truth
from maskestra.layers.pooling import DialoguePooling
from maskestra.scoring import Tally, labels


@dataclasses.dataclass(frozen=True)
class Tag(Task):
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
        index = super().ask(example).index
        if self.field.roles:
            wanted = {example.schema.roles.index(role) for role in self.field.roles} - {ABSENT}
            index = index[np.isin(example.roles[index], list(wanted))]
        return Request(index=index)

    def choose(self, example: Example, rng: Generator) -> Request:
        """Unlabelled utterances stay among labelled ones, since a CRF's chain runs through them."""
        index = self.ask(example).index
        gold = [example.labels[self.field][number] for number in index.tolist()]
        if all(given is None for given in gold):
            return Request()
        value = indexed([given or [] for given in gold], example.schema[self.field])
        return Request(index=index, value=value, gold=gold)


class TagHead(Head):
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

    predicts = True

    @property
    def task(self) -> Tag:
        self.require_share("dropout")
        if self.level == "dialogue":
            self.require("roles", not self.roles, "empty for whole dialogues")
            self.require("field", self.field not in ("summary", "references", "links"), "your own")
        return Tag(Field(self.field, self.level, tuple(self.roles)))

    def build(self, encoder: Encoder, schema: Schema) -> None:
        if unknown := [role for role in self.roles if schema.roles.index(role) == ABSENT]:
            raise InputError(f"TagHead: no training utterance has the role {unknown[0]}.")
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

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        logits = self.scores(encoded, targets)
        if self.labels.several:
            given = np.flatnonzero([gold is not None for gold in targets.gold])
            return Loss.summed(
                set_losses(logits, targets.value)[encoded.inputs.examples.tensor(given)]
            )
        label = targets.value.amax(1)  # ABSENT if there is none, or none that training had
        if self.chain is None:
            total = cross_entropy(logits, label, ignore_index=ABSENT, reduction="sum")
        else:
            total = self.chain.loss(logits, label, _chains(targets.example, logits))
        return Loss(total, int(np.count_nonzero(targets.filled)))

    def decode(self, logits: Tensor, chains: Ragged) -> tuple[list[list[int]], Tensor]:
        """Each target's labels, likeliest first, and the log-odds of every label."""
        if self.labels.several:
            ranked, counts = logits.argsort(1, descending=True), (logits > 0).sum(1).tolist()
            return [row[:n] for row, n in zip(ranked.tolist(), counts, strict=True)], logits
        if self.chain is None:
            return logits.argmax(1, keepdim=True).tolist(), logits
        odds = self.chain.marginals(logits, chains).clamp(min=1e-30).log()
        best = self.chain.decode(logits, chains) if self.viterbi else odds.argmax(1)
        return best[:, None].tolist(), odds

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        logits = self.scores(encoded, targets)
        chosen, odds = self.decode(logits, _chains(targets.example, logits))
        given = [number for number, gold in enumerate(targets.gold) if gold is not None]
        guesses = ([self.labels.names[i] for i in chosen[number]] for number in given)
        counts = labels.tally((targets.gold[number] for number in given), guesses)
        odds, value = odds[given], targets.value[given]
        if self.labels.several:
            counts.update(calibration.binary_tally(odds, set_truth(odds, value)))
        else:
            loss = partial(
                cross_entropy, target=value.amax(1), ignore_index=ABSENT, reduction="sum"
            )
            counts.update(calibration.tally(lambda temperature: loss(odds / temperature)))
        return counts

    def metrics(self, tally: Tally) -> dict[str, float]:
        return labels.tag_metrics(tally)

    def per_label(self, tally: Tally) -> dict[str, dict[str, Any]]:
        return labels.per_label(tally)

    def annotate(
        self, dialogue: Dialogue, places: list[int], scores: Tensor, probabilities: bool
    ) -> None:
        names, several = self.labels.names, self.labels.several
        decoded, odds = self.decode(scores, Ragged([len(scores)], scores.device))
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


def _chains(example: Array, logits: Tensor) -> Ragged:
    return Ragged(np.unique(example, return_counts=True)[1], logits.device)
