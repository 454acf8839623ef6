"""The contract of a head that can be solved in one step, on an encoder's fixed features."""

import torch
from torch import Tensor

from maskestra.data.batch import Targets
from maskestra.data.ragged import Array
from maskestra.data.targets import Choices
from maskestra.encoders import Encoded
from maskestra.heads.base import Loss
from maskestra.heads.labelling import LabellingHead
from maskestra.layers import calibration
from maskestra.layers.features.blocks import Features
from maskestra.layers.features.classifier import FeatureClassifier
from maskestra.layers.features.ridge import Ridge, Solution
from maskestra.layers.losses import choice_losses
from maskestra.scoring import Tally


class SolvingHead(LabellingHead, abstract=True):
    """Where the encoder gives only features, its scores are those of `of_features` alone."""

    @property
    def solves(self) -> bool:
        return not self.use_references

    @property
    def of_features(self) -> FeatureClassifier:
        """Its classifier of the encoder's features."""
        raise NotImplementedError

    def features(self, encoded: Encoded, targets: Targets) -> Features:
        """The features of each target."""
        raise NotImplementedError

    def decode(self, logits: Tensor) -> tuple[list[list[int]], Tensor]:
        """The labels of some items, likeliest first, and the log-odds of every label."""
        raise NotImplementedError

    def problem(self, features: Features, choices: Choices, weights: Array) -> Ridge:
        """What must be solved for these items. Each counts as often as its weight says."""
        return Ridge(features, choices.probabilities, weights, self.several)

    def assess_choices(self, logits: Tensor, choices: Choices) -> tuple[Loss, Tally]:
        """The loss of some known items, and their tally for `calibrate`."""
        probabilities = torch.from_numpy(choices.probabilities)
        losses = choice_losses(logits, probabilities, self.several)
        return Loss.summed(losses), calibration.tally(logits, probabilities, self.several)

    def take(self, problem: Ridge, solution: Solution) -> None:
        """Set its weights to a solution's."""
        self.of_features.load_state_dict(problem.weights_of(solution))

    def choose_as(self, solution: Solution) -> None:
        """From now on, turn logits into labels as this solution does."""
        self.of_features.leaning.copy_(solution.leaning)
