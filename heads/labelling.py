"""What the heads that give labels from a fixed set share."""

import torch
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.encoders import Encoded
from maskestra.heads.base import Head, Loss
from maskestra.kernels.copies import sent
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
        """The targets' probabilities, and which of them are known, on the logits' device."""
        assert targets.choices is not None
        probabilities = torch.from_numpy(targets.choices.probabilities)
        known = torch.from_numpy(targets.choices.known)
        return sent(probabilities, logits.device), sent(known, logits.device)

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
        total = torch.where(known, losses, 0).sum()
        return Loss(total, self.count_known(targets))

    def log_odds(self, logits: Tensor, targets: Targets) -> Tensor:
        """What the temperature divides before probabilities are reported."""
        return logits

    def assess(self, encoded: Encoded, targets: Targets, scores: Tensor) -> tuple[Loss, Tally]:
        assert targets.choices is not None
        is_gold = targets.choices.by_a_person
        probabilities, _ = self.truth(scores, targets)
        log_odds = self.log_odds(scores, targets)
        counts = calibration.tally(log_odds[is_gold], probabilities[is_gold], self.several)
        counts.update(self.tally(encoded, targets))
        return self.loss_of(scores, targets), counts

    def join_parts(self, scores: Tensor) -> Tensor:
        """One of several labels applies to a dialogue if it does to any part."""
        return scores.amax(0, keepdim=True) if self.several else super().join_parts(scores)
