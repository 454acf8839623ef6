"""Wang et al.'s reference prediction."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from maskestra.data.batch import Targets
from maskestra.data.example import Example
from maskestra.data.schema import REFERENCES, Field, Schema
from maskestra.data.targets import Choices
from maskestra.data.task import Request, Task
from maskestra.dialogue import Dialogue
from maskestra.encoders import Encoded, Encoder
from maskestra.heads.labelling import LabellingHead
from maskestra.layers.linear import Classifier
from maskestra.layers.pooling import DialoguePooling
from maskestra.scoring import Tally, labels, share


@dataclass(frozen=True)
class HideReferences(Task):
    """Hides the names of references, and asks which ones the dialogue cites."""

    scope = "dialogue"
    hides_names = True

    @property
    def fields(self) -> tuple[Field, ...]:
        return (REFERENCES,)

    def choose(self, example: Example, rng: Generator) -> Request:
        gold = example.labels[REFERENCES]
        if gold[0] is None or not example.stands_for_dialogue:
            return Request(hide_names=True)
        ids = replace(example.schema[REFERENCES], several=True)
        return Request(hide_names=True, index=np.array([0]), choices=Choices.labelled(gold, ids))


class ReferenceHead(LabellingHead):
    """Hide every spoken reference name, and recover which references the dialogue cites."""

    @property
    def scored_as(self) -> tuple[str, str]:
        return "reference", "reference"

    @property
    def several(self) -> bool:
        return True

    @property
    def task(self) -> Task:
        self.require("use_references", not self.use_references, "off, as they are its answer")
        return HideReferences()

    def build(self, encoder: Encoder, schema: Schema) -> None:
        self.ids = schema[REFERENCES].names
        self.pooling = DialoguePooling(encoder.width, encoder.word_embedding())
        self.classifier = Classifier(encoder.width, self.ids)
        # Few references apply to any one dialogue: start from that, not from even odds.
        self.classifier.bias.data -= np.log(len(self.ids))

    def scores(self, encoded: Encoded, targets: Targets) -> Tensor:
        pooled = self.pooling(encoded.tokens, encoded.in_context, encoded.inputs)[targets.index]
        return self.classifier(nn.functional.gelu(pooled))  # (dialogues, references)

    def metrics(self, tally: Tally) -> dict[str, float]:
        """Accuracy is the paper's: over every yes or no, of which nearly all are an easy no."""
        outcomes = labels.pooled(tally)
        decisions = tally["items"] * len(self.ids)
        right = max(decisions - outcomes["missed"] - outcomes["false"], 0)
        return {"accuracy": share(right, decisions), **labels.set_metrics(tally)}

    def per_label(self, tally: Tally) -> dict[str, dict[str, Any]]:
        return labels.per_label(tally)

    def annotate(
        self, dialogue: Dialogue, places: list[int], scores: Tensor, probabilities: bool
    ) -> None:
        calibrated = (scores[0] / self.temperature).sigmoid().tolist()
        probability_of = dict(zip(self.ids, calibrated, strict=True))
        ranked = sorted(probability_of.items(), key=lambda item: -item[1])
        cited = [
            {"id": id, "probability": probability}
            for id, probability in ranked
            if probability > 0.5
        ]
        dialogue.add_prediction("references", cited)
        if probabilities:
            by_id = {str(id): probability for id, probability in ranked}
            dialogue.add_prediction("reference_probabilities", by_id)
