"""The label models of Badene et al. (2019), which judge each pair alone."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import numpy as np

from maskestra.weak.decoding import Array
from maskestra.weak.votes import Votes

PRIOR_ACCURACY = 0.7  # is assumed of a rule until the data says otherwise
PRIOR_VOTES = 10  # how many votes that assumption is worth
MOST_VOTES = 4_000_000  # that Snorkel is given


class Pairwise(msgspec.Struct, tag="pairwise", tag_field="kind"):
    """The log-odds of a link are the bias and a term for each vote."""

    bias: float
    attached: list[float]  # by rule
    not_attached: list[float]

    def probabilities(self, votes: Votes) -> Array:
        """Return the probability of each link, as (units, distance)."""
        patterns = votes.patterns
        scores = self.bias + (patterns == 1) @ self.attached + (patterns == -1) @ self.not_attached
        beyond = scores - scores.clip(-20, 20)  # squeezed, so that many votes do not all round to 1
        scores += np.arcsinh(beyond) - beyond
        by_pattern = 1 / (1 + np.exp(-scores))
        return np.where(votes.valid, by_pattern[votes.cells], 0)

    def strengths(self) -> list[float]:
        """Return how far each rule's stronger vote moves the log-odds."""
        return [max(yes, -no) for yes, no in zip(self.attached, self.not_attached, strict=True)]


def fit_paper(votes: Votes) -> Pairwise:
    """Fit the paper's equations 1 and 2.

    p(votes, y) is proportional to exp(y * sum(theta * votes)), and theta maximises the marginal
    likelihood. A rule's accuracy is sigmoid(2 * theta).

    An abstention does not count against a rule, so one that rarely votes can get a high weight.
    """
    from scipy.optimize import minimize

    patterns = votes.patterns.astype(float)
    counts = votes.counts
    votes_cast = counts @ np.abs(patterns) + PRIOR_VOTES  # (rules,)
    assumed = PRIOR_VOTES * (2 * PRIOR_ACCURACY - 1)  # the prior's right votes less its wrong ones

    def loss(theta: Array) -> tuple[float, Array]:
        sums = patterns @ theta
        value = votes_cast @ np.logaddexp(theta, -theta) - counts @ np.logaddexp(sums, -sums)
        gradient = votes_cast * np.tanh(theta) - (counts * np.tanh(sums)) @ patterns
        return value - assumed * theta.sum(), gradient - assumed

    start = np.full(len(votes_cast), np.arctanh(assumed / PRIOR_VOTES))
    theta = minimize(loss, start, jac=True, bounds=[(0, 3)] * len(start)).x
    return Pairwise(0.0, (2 * theta).tolist(), (-2 * theta).tolist())


def fit_snorkel(votes: Votes) -> Pairwise:
    """Fit Snorkel's `LabelModel`, and read out its parameters so that nothing is pickled."""
    from snorkel.labeling.model import LabelModel

    rules = votes.patterns.shape[1]
    cells = votes.cells[votes.valid]
    if not len(cells):
        return Pairwise(0.0, [0.0] * rules, [0.0] * rules)
    size = min(len(cells), MOST_VOTES // rules + 1)
    sample = cells[np.linspace(0, len(cells) - 1, size).astype(int)]
    snorkels_number = np.array([-1, 1, 0])  # for our 0 (abstain), 1 (attached) and -1 (not)
    matrix = snorkels_number[votes.patterns[sample]]
    matrix = np.pad(matrix, [(0, 0), (0, max(3 - rules, 0))], constant_values=-1)  # it needs three
    share = np.clip(votes.valid[:, 0].sum() / len(cells), 0.01, 0.45)  # about one parent a unit
    with _own_random_state():
        model = LabelModel(verbose=False)
        # Its default, plain gradient descent, diverges with many rules. Without the pull towards
        # its starting point, it reads rules that never overlap as rules that are always wrong.
        settings = {"optimizer": "adam", "lr": 0.005, "n_epochs": 300, "seed": 0, "l2": 1.0}
        model.fit(matrix, class_balance=[1 - share, share], progress_bar=False, **settings)
    likelihoods = np.log(model.get_conditional_probs()[:rules, 1:])  # (rules, vote, truth)
    against, attached = (likelihoods[:, :, 1] - likelihoods[:, :, 0]).T
    return Pairwise(float(np.log(share / (1 - share))), attached.tolist(), against.tolist())


@contextmanager
def _own_random_state() -> Iterator[None]:
    """Snorkel reseeds every global generator."""
    import torch

    python_state = random.getstate()
    numpy_state = np.random.get_state()
    try:
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
