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
from maskestra.dialogue import Dialogue, label_key
from maskestra.encoders import Encoded, Encoder
from maskestra.errors import InputError
from maskestra.heads.base import Loss
from maskestra.heads.solving import SolvingHead
from maskestra.layers.crf import CRF
from maskestra.layers.dropout import Dropout
from maskestra.layers.features.blocks import Features, means, rows_of
from maskestra.layers.features.classifier import FeatureClassifier
from maskestra.layers.linear import Classifier
from maskestra.layers.pooling import DialoguePooling, pool
from maskestra.scoring import Tally, labels

QUIET_START = 0.01  # untrained states must not drown a solution that training starts from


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
        """The places to tag: those of the wanted roles, less the roles that were never labelled."""
        index = super().ask(example).index
        roles = example.schema.roles
        if self.field.roles:
            wanted = {roles.index(role) for role in self.field.roles} - {ABSENT}
            index = index[np.isin(example.roles[index], list(wanted))]
        uncoded_roles = example.schema.uncoded_roles.get(str(self.field))
        if uncoded_roles:
            uncoded = [roles.index(role) for role in uncoded_roles]
            index = index[~np.isin(example.roles[index], uncoded)]
        return Request(index=index)

    def choose(self, example: Example, rng: Generator) -> Request:
        """Unlabelled utterances stay among labelled ones, since a CRF's chain runs through them."""
        index = self.ask(example).index
        gold = [example.labels[self.field][number] for number in index.tolist()]
        if all(given is None for given in gold):
            return Request()
        return Request(index=index, choices=Choices.labelled(gold, example.schema[self.field]))


class TagHead(SolvingHead):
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

    reads_tokens = False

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

    @property
    def solves(self) -> bool:
        return super().solves and not self.crf

    @property
    def of_features(self) -> FeatureClassifier:
        assert self.linear is not None
        return self.linear

    def build(self, encoder: Encoder, schema: Schema) -> None:
        for role in self.roles:
            if schema.roles.index(role) == ABSENT:
                raise InputError(f"TagHead: no training utterance has the role {role}.")
        self.labels = schema[self.task.field]
        self.classifier: Classifier | None = None
        self.pooling: DialoguePooling | None = None
        self.linear: FeatureClassifier | None = None
        if encoder.width:
            self._build_for_states(encoder)
        if encoder.feature_widths:
            self.linear = FeatureClassifier(encoder.feature_widths, self.labels.names)
        if self.classifier is not None and self.linear is not None:
            self.classifier.weight.data *= QUIET_START
        self.chain = self._make_chain(encoder)

    def _build_for_states(self, encoder: Encoder) -> None:
        width = self.context_width(encoder)
        if self.level == "dialogue" and encoder.has_tokens:
            self.pooling = DialoguePooling(encoder.width, encoder.word_embedding())
        elif self.level == "utterance" and self.own_state:
            width += encoder.own_width
        self.drop = Dropout(self.dropout)
        self.classifier = Classifier(width, self.labels.names)

    def _make_chain(self, encoder: Encoder) -> CRF | None:
        """A CRF, if one is wanted and each utterance has a single label."""
        can_chain = self.level == "utterance" and not self.labels.several
        self.require("crf", can_chain or not self.crf, "off, unless each utterance has one label")
        wanted = encoder.crf if self.crf is None else self.crf
        if can_chain and wanted:
            return CRF(len(self.labels), [label_key(name) for name in self.labels.names])
        return None

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        """(targets, labels): the logits from the states and from the features, added up."""
        logits = []
        if self.classifier is not None:
            states_of = (
                self._dialogue_states if self.level == "dialogue" else self._utterance_states
            )
            logits.append(self.classifier(self.drop(states_of(encoded, targets.index))))
        if self.linear is not None:
            logits.append(self.linear(self.features(encoded, targets)))
        return sum(logits[1:], logits[0])

    def features(self, encoded: Encoded, targets: Targets) -> Features:
        features = encoded.features
        if self.level == "dialogue":
            examples = encoded.inputs.examples
            features = {name: means(block, examples) for name, block in features.items()}
        rows = targets.index.cpu().numpy()
        return {name: rows_of(block, rows) for name, block in features.items()}

    def _dialogue_states(self, encoded: Encoded, dialogues: Tensor) -> Tensor:
        inputs = encoded.inputs
        if self.pooling is None:
            pooled = [pool(state, inputs.examples, "mean") for state in encoded.contexts]
        else:
            pooled = [self.pooling(encoded.tokens, state, inputs) for state in encoded.contexts]
        return torch.cat(pooled, 1)[dialogues]

    def _utterance_states(self, encoded: Encoded, utterances: Tensor) -> Tensor:
        in_context = self.context(encoded, utterances)
        if not self.own_state:
            return in_context
        # Pretraining fills the state in context with the topic, so the words are read as well.
        views = [view.index_select(0, utterances) for view in encoded.own_views]
        return torch.cat([in_context, *views], 1)

    def loss_of(self, logits: Tensor, targets: Targets) -> Loss:
        if self.chain is None:
            return super().loss_of(logits, targets)
        probabilities, known = self.truth(logits, targets)
        total = self.chain.loss(logits, probabilities, known, _chains(targets, logits))
        return Loss(total, self.count_known(targets))

    def log_odds(self, logits: Tensor, targets: Targets) -> Tensor:
        if self.chain is None:
            return logits
        return _log_marginals(self.chain, logits, _chains(targets, logits))

    def decode(self, logits: Tensor) -> tuple[list[list[int]], Tensor]:
        """The labels of one dialogue's items, likeliest first, and the log-odds of every label."""
        favoured = logits if self.linear is None else logits + self.linear.leaning
        if self.several:
            applies = favoured > 0
            rankings = logits.masked_fill(~applies, -torch.inf).argsort(1, descending=True).tolist()
            counts = applies.sum(1).tolist()
            chosen = [ranking[:count] for ranking, count in zip(rankings, counts, strict=True)]
            return chosen, logits
        if self.chain is None:
            return favoured.argmax(1, keepdim=True).tolist(), logits
        dialogue = Ragged([len(logits)], logits.device)
        log_odds = _log_marginals(self.chain, logits, dialogue)
        best = self.chain.decode(logits, dialogue) if self.viterbi else log_odds.argmax(1)
        return best[:, None].tolist(), log_odds

    def metrics(self, tally: Tally) -> dict[str, float]:
        return labels.tag_metrics(tally)

    def per_label(self, tally: Tally) -> dict[str, dict[str, Any]]:
        return labels.per_label(tally)

    def annotate(
        self, dialogue: Dialogue, places: list[int], scores: Tensor, probabilities: bool
    ) -> None:
        decoded, log_odds = self.decode(scores)
        log_odds = log_odds / self.temperature
        calibrated = log_odds.sigmoid() if self.several else log_odds.softmax(1)
        items = dialogue.utterances if self.level == "utterance" else [dialogue]
        for place, chosen, row in zip(places, decoded, calibrated.tolist(), strict=True):
            prediction = self._prediction(chosen, row)
            if probabilities:
                names = map(str, self.labels.names)
                prediction["probabilities"] = dict(zip(names, row, strict=True))
            items[place].add_prediction(self.field, prediction)

    def _prediction(self, chosen: list[int], label_probabilities: list[float]) -> dict[str, Any]:
        """One item's label and its probability, or a list of each if it can have several."""
        values = [self.labels.names[label] for label in chosen]
        probabilities = [label_probabilities[label] for label in chosen]
        if self.several:
            return {"value": values, "probability": probabilities}
        return {"value": values[0], "probability": probabilities[0]}


def _chains(targets: Targets, logits: Tensor) -> Ragged:
    """The targets of each example are one chain."""
    _, lengths = np.unique(targets.example, return_counts=True)
    return Ragged(lengths, logits.device)


def _log_marginals(chain: CRF, logits: Tensor, chains: Ragged) -> Tensor:
    return chain.marginals(logits, chains).clamp(min=1e-30).log()
