"""What the heads that give labels from a fixed set share."""

import torch
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.ragged import Ragged
from maskestra.encoders import Encoded
from maskestra.heads.base import Head, Loss
from maskestra.layers import calibration
from maskestra.layers.losses import choice_losses
from maskestra.scoring import Tally


class LabellingHead(Head, abstract=True):
    """Its `scores` are a logit for each label, and it learns from its targets' `choices`."""

    predicts = True

    @property
    def several(self) -> bool:
        """Whether an item can have any number of labels, and not just one."""
        raise NotImplementedError

    def truth(self, logits: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        """The targets' probabilities, and which of them are known, beside the logits."""
        assert targets.choices is not None
        on_device = Ragged([], logits.device).tensor
        return on_device(targets.choices.probabilities), on_device(targets.choices.known)

    def count_known(self, targets: Targets) -> int:
        """How many of the targets the loss is a sum over."""
        assert targets.choices is not None
        return int(targets.choices.known.sum())

    def loss(self, encoded: Encoded, targets: Targets) -> Loss:
        return self.loss_of(self.scores(encoded, targets), targets)

    def loss_of(self, logits: Tensor, targets: Targets) -> Loss:
        """The loss, given the head's scores."""
        probabilities, known = self.truth(logits, targets)
        losses = choice_losses(logits, probabilities, self.several)
        return Loss(torch.where(known, losses, 0).sum(), self.count_known(targets))

    def log_odds(self, logits: Tensor, targets: Targets) -> Tensor:
        """What the temperature divides before probabilities are reported."""
        return logits

    def assess(self, encoded: Encoded, targets: Targets, scores: Tensor) -> tuple[Loss, Tally]:
        assert targets.choices is not None
        sure = targets.choices.by_a_person
        probabilities, _ = self.truth(scores, targets)
        odds = self.log_odds(scores, targets)
        counts = calibration.tally(odds[sure], probabilities[sure], self.several)
        counts.update(self.tally(encoded, targets))
        return self.loss_of(scores, targets), counts

    def join_parts(self, scores: Tensor) -> Tensor:
        """One of several labels applies to a dialogue if it does to any part."""
        return scores.amax(0, keepdim=True) if self.several else super().join_parts(scores)
