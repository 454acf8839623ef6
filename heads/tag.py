import dataclasses
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.schema import ABSENT, Field, Schema
from maskestra.data.task import Request, Task, indexed
from maskestra.dialogue import Dialogue
from maskestra.encoders import Encoded, Encoder
from maskestra.heads.base import Head, Loss
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Classifier
from maskestra.layers.losses import set_losses
from maskestra.scoring import Tally, labels


@dataclasses.dataclass(frozen=True)
class Tag(Task):
    field: Field

    supervised = True

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.field,)

    def margin(self, window: int) -> int:
        return window // 8

    def choose(self, example: Example, rng: Generator) -> Request:
        given = example.labels[self.field]
        index = [number for number in example.owned.tolist() if given[number] is not None]
        gold = [given[number] for number in index]
        value = indexed(gold, example.schema[self.field])
        return Request(index=np.array(index, np.int64), value=value, gold=gold)


class TagHead(Head):
    """Give each utterance one label, or several if the training data has lists.

    Args:
        field: The key of the utterance that holds its label.
        own_state: Whether to read the utterance's own state beside its state in context.
        dropout: The share of those states that is dropped in training.
    """

    field: str = "label"
    own_state: bool = True
    dropout: float = 0.3

    predicts = True

    @property
    def task(self) -> Task:
        self.require("dropout", 0 <= self.dropout < 1, "at least 0 and under 1")
        return Tag(Field(self.field))

    def build(self, encoder: Encoder, schema: Schema) -> None:
        self.labels = schema[Field(self.field)]
        width = self.context_width(encoder) + encoder.width * self.own_state
        self.drop = Dropout(self.dropout)
        self.classifier = Classifier(width, self.labels.names)

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        states = self.context(encoded, targets.index)
        if self.own_state:  # pretraining fills the state in context with the topic
            states = torch.cat([states, encoded.own.index_select(0, targets.index)], 1)
        return self.classifier(self.drop(states))  # (utterances, labels)

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        logits = self.scores(encoded, targets)
        if self.labels.several:
            return Loss.summed(set_losses(logits, targets.value))
        label = targets.value.amax(1)  # ABSENT if it was not seen in training
        total = cross_entropy(logits, label, ignore_index=ABSENT, reduction="sum")
        return Loss(total, int(np.count_nonzero(targets.filled)))

    def decode(self, logits: Tensor) -> list[list[int]]:
        """Each utterance's labels, likeliest first."""
        if not self.labels.several:
            return logits.argmax(1, keepdim=True).tolist()
        ranked, counts = logits.argsort(1, descending=True).tolist(), (logits > 0).sum(1).tolist()
        return [row[:count] for row, count in zip(ranked, counts, strict=True)]

    def tally(self, encoded: Encoded, targets: Targets) -> Tally:
        chosen = self.decode(self.scores(encoded, targets))
        return labels.tally(targets.gold, ([self.labels.names[i] for i in row] for row in chosen))

    def metrics(self, tally: Tally) -> dict[str, float]:
        return labels.tag_metrics(tally)

    def per_label(self, tally: Tally) -> dict[str, dict[str, Any]]:
        return labels.per_label(tally)

    def annotate(self, dialogue: Dialogue, scores: Tensor, probabilities: bool) -> None:
        names, several = self.labels.names, self.labels.several
        chances = (scores.sigmoid() if several else scores.softmax(1)).tolist()
        for utterance, chosen, row in zip(
            dialogue.utterances, self.decode(scores), chances, strict=True
        ):
            values, sure = [names[i] for i in chosen], [row[i] for i in chosen]
            prediction: dict[str, Any] = {
                "value": values if several else values[0],
                "probability": sure if several else sure[0],
            }
            if probabilities:
                prediction["probabilities"] = dict(zip(map(str, names), row, strict=True))
            utterance.add_prediction(self.field, prediction)
