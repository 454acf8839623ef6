"""Ridge regression onto the labels, solved in closed form from the items' dot products.

With few labels it is a little more accurate than logistic regression. It also gives, at no cost,
what each training item would have scored had it been left out. Three things are fitted besides
the weights, all from the training items alone:

- how much each block of features matters, by the marginal likelihood (MacKay 1992);
- a slope and biases that turn scores into logits (Platt 1999);
- a leaning towards rare labels, so that each is chosen about as often as it occurs.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from maskestra.data.ragged import Array
from maskestra.layers.features.blocks import Features, gram, product, rows_of, transposed
from maskestra.layers.losses import choice_losses

NOISE = 1.0  # the variance that no feature explains, as a share of the features' own
INTERCEPT = 0.1  # the variance of a feature that is the same for every item
MOST_FOR_IMPORTANCE = 600  # items
IMPORTANCE_ROUNDS = 5
IMPORTANCE_PRIOR = 8.0  # in degrees of freedom: it holds a block's importance near 1
USUAL_CALIBRATION = (8.0, 1.0, 0.0)  # the slope, the log prior's weight, and a constant
CALIBRATION_PRIOR = (0.02, 2.0, 1.0)  # the precision with which each is held there
SHARPNESS = 25  # of the softmax that stands in for choosing a label
LEANING_ROUNDS = 40


@dataclass(frozen=True)
class Solution:
    """A linear classifier, as a weighted sum of its training items."""

    rows: Array  # the training items
    importance: Tensor  # (blocks,)
    coefficients: Tensor  # (rows, labels)
    bias: Tensor  # (labels,)
    leaning: Tensor  # (labels,)


class Ridge:
    """Some labelled items, on any subset of which a classifier can be solved.

    Args:
        features: The items' features, on the host.
        probabilities: (items, labels), their targets.
        weights: (items,), how many times each one counts.
        several: Whether an item can have any number of labels.
    """

    def __init__(self, features: Features, probabilities: Array, weights: Array, several: bool):
        self.features, self.several = features, several
        self.targets = torch.from_numpy(probabilities)
        self.weights = torch.from_numpy(weights).float()
        self.grams = torch.empty(len(features), len(weights), len(weights))
        for number, block in enumerate(features.values()):
            self.grams[number] = gram(block)

    def solve(self, rows: Array) -> Solution:
        """The classifier that these items give. No other item's label has any part in it."""
        weights = self.weights[rows]
        shares = weights @ self.targets[rows] / weights.sum()
        centred = self.targets[rows] - shares
        importance, noise = self._importance(rows, centred)

        kernel = self._kernel(importance, rows, rows) + torch.diag(noise / weights)
        inverse = _inverse(kernel + INTERCEPT)
        coefficients = inverse @ centred
        left_out = centred - coefficients / inverse.diag()[:, None]

        slope, bias = _calibration(left_out, self.targets[rows], self.several)
        offsets = _offsets(left_out + shares, shares, self.several)
        leaning = slope * (shares + offsets) - bias
        intercept = slope * INTERCEPT * coefficients.sum(0)
        return Solution(rows, importance, slope * coefficients, bias + intercept, leaning)

    def logits(self, solution: Solution, rows: Array) -> Tensor:
        """(rows, labels): what a solution gives for some of the items."""
        kernel = self._kernel(solution.importance, rows, solution.rows)
        return kernel @ solution.coefficients + solution.bias

    def weights_of(self, solution: Solution) -> dict[str, Tensor]:
        """The solution as the weights of a `FeatureClassifier`."""
        weights = {"bias": solution.bias, "leaning": solution.leaning}
        blocks = zip(self.features.items(), solution.importance, strict=True)
        for (name, block), importance in blocks:
            by_feature = transposed(rows_of(block, solution.rows))
            weights[name] = importance * product(by_feature, solution.coefficients)
        return weights

    def _kernel(self, importance: Tensor, rows: Array, columns: Array) -> Tensor:
        return torch.tensordot(importance, self.grams, 1)[rows][:, columns]

    def _importance(self, rows: Array, centred: Tensor) -> tuple[Tensor, Tensor]:
        """Each block's importance, and the variance of the noise."""
        sample = np.linspace(0, len(rows) - 1, min(len(rows), MOST_FOR_IMPORTANCE)).astype(int)
        rows, centred = rows[sample], centred[sample]
        grams = self.grams[:, rows[:, None], rows]
        total = grams.sum(0)
        usual_noise = NOISE * (total.diag().mean() - total.mean()).clamp(min=1e-3)
        grams = torch.cat([grams, torch.diag(usual_noise / self.weights[rows])[None]])

        factors = torch.ones(len(grams))
        for _ in range(IMPORTANCE_ROUNDS if centred.any() else 0):
            inverse = _inverse(torch.tensordot(factors, grams, 1) + INTERCEPT)
            coefficients = inverse @ centred
            variance = (coefficients * centred).sum() / len(rows)
            # The likelihood is highest where each block's part in the fit equals its freedom.
            fit = torch.tensordot(grams, coefficients @ coefficients.T, 2) / variance
            freedom = torch.tensordot(grams, inverse, 2)
            factors = (factors * fit + IMPORTANCE_PRIOR) / (freedom + IMPORTANCE_PRIOR)
        return factors[:-1], factors[-1] * usual_noise


def _inverse(kernel: Tensor) -> Tensor:
    """Rounding could make a kernel of repeated items indefinite, so its diagonal is raised."""
    jitter = 1e-3 * kernel.diag().mean() * torch.eye(len(kernel))
    return torch.cholesky_inverse(torch.linalg.cholesky(kernel + jitter))


def _calibration(scores: Tensor, targets: Tensor, several: bool) -> tuple[Tensor, Tensor]:
    """The slope and the biases under which the scores predict the targets best."""
    priors = (targets.sum(0) + 0.5) / (len(targets) + 1)
    log_priors = priors.logit() if several else priors.log()
    usual, precision = torch.tensor(USUAL_CALIBRATION), torch.tensor(CALIBRATION_PRIOR)

    @torch.enable_grad()
    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        settings = torch.tensor(values, requires_grad=True)
        slope, prior_weight, constant = settings
        logits = slope * scores.double() + prior_weight * log_priors + constant
        loss = choice_losses(logits, targets.double(), several).sum()
        loss = loss + (precision * (settings - usual) ** 2).sum() / 2
        return loss.item(), torch.autograd.grad(loss, settings)[0].numpy()

    bounds = [(1, None), (None, None), (None, None)]  # a higher score is never less likely
    found = minimize(loss_and_gradient, USUAL_CALIBRATION, jac=True, bounds=bounds, tol=1e-5)
    slope, prior_weight, constant = torch.from_numpy(found.x).float()
    return slope, prior_weight * log_priors + constant


def _offsets(scores: Tensor, shares: Tensor, several: bool) -> Tensor:
    """(labels,): what to add to the scores for each label to be chosen at its share of items."""
    if several:  # a label is chosen above zero, so zero goes between the last yes and the first no
        ranked = scores.sort(0, descending=True).values
        ranked = torch.cat([ranked[:1] + 1, ranked, ranked[-1:] - 1])
        counts = (shares * len(scores)).round().long()[None]
        return -(ranked.gather(0, counts) + ranked.gather(0, counts + 1))[0] / 2
    offsets = torch.zeros_like(shares)
    for _ in range(LEANING_ROUNDS):
        chosen = (SHARPNESS * (scores + offsets)).softmax(1).mean(0)
        offsets += 0.75 / SHARPNESS * (shares / (chosen + 1e-4)).log().clamp(-3, 3)
    return offsets
