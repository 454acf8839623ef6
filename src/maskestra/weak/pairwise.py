"""The label models of Badene et al. (2019), which judge each pair alone."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import numpy as np

from maskestra.weak.decoding import Array
from maskestra.weak.votes import Votes

ASSUMED_ACCURACY, CONVICTION = 0.7, 10  # the accuracy of a rule, and how many votes that is worth
MOST_VOTES = 4_000_000  # that Snorkel is given


class Pairwise(msgspec.Struct, tag="pairwise", tag_field="kind"):
    """The log-odds of a link are the bias and a term for each vote."""

    bias: float
    attached: list[float]  # by rule
    not_attached: list[float]

    def chances(self, votes: Votes) -> Array:
        """(units, distance): the probability of each link."""
        patterns = votes.patterns
        scores = self.bias + (patterns == 1) @ self.attached + (patterns == -1) @ self.not_attached
        beyond = scores - scores.clip(-20, 20)  # squeezed, so that many votes do not all round to 1
        scores += np.arcsinh(beyond) - beyond
        return (1 / (1 + np.exp(-scores)))[votes.cells] * votes.valid

    def strengths(self) -> list[float]:
        return [max(yes, -no) for yes, no in zip(self.attached, self.not_attached, strict=True)]


def fit_paper(votes: Votes) -> Pairwise:
    """Equations 1 and 2: p(votes, y) is proportional to exp(y * sum(theta * votes)), and theta
    maximises the marginal likelihood. A rule's accuracy is sigmoid(2 * theta).

    Which rules abstain is taken as given. Otherwise the model could explain a rule that is
    seldom heard only as an inaccurate one.
    """
    from scipy.optimize import minimize

    patterns, counts = votes.patterns.astype(float), votes.counts
    heard = counts @ np.abs(patterns) + CONVICTION
    assumed = CONVICTION * (2 * ASSUMED_ACCURACY - 1)

    def loss(theta: Array) -> tuple[float, Array]:
        sums = patterns @ theta
        value = heard @ np.logaddexp(theta, -theta) - counts @ np.logaddexp(sums, -sums)
        gradient = heard * np.tanh(theta) - (counts * np.tanh(sums)) @ patterns
        return value - assumed * theta.sum(), gradient - assumed

    start = np.full(len(heard), np.arctanh(assumed / CONVICTION))
    theta = minimize(loss, start, jac=True, bounds=[(0, 3)] * len(start)).x
    return Pairwise(0.0, (2 * theta).tolist(), (-2 * theta).tolist())


def fit_snorkel(votes: Votes) -> Pairwise:
    """Snorkel's `LabelModel`. Its parameters are read out, so nothing of it has to be pickled."""
    from snorkel.labeling.model import LabelModel

    rules, cells = votes.patterns.shape[1], votes.cells[votes.valid]
    if not len(cells):
        return Pairwise(0.0, [0.0] * rules, [0.0] * rules)
    sample = np.linspace(0, len(cells) - 1, min(len(cells), MOST_VOTES // rules + 1)).astype(int)
    matrix = np.array([-1, 1, 0])[votes.patterns[cells[sample]]]  # its abstain, attached and not
    matrix = np.pad(matrix, [(0, 0), (0, max(3 - rules, 0))], constant_values=-1)  # it needs three
    share = np.clip(votes.valid[:, 0].sum() / len(cells), 0.01, 0.45)  # about one parent a unit
    with _own_random_state():
        model = LabelModel(verbose=False)
        # Its default, plain gradient descent, diverges with many rules. Without the pull towards
        # its starting point, it reads rules that never overlap as rules that are always wrong.
        settings = {"optimizer": "adam", "lr": 0.005, "n_epochs": 300, "seed": 0, "l2": 1.0}
        model.fit(matrix, class_balance=[1 - share, share], progress_bar=False, **settings)
    given = np.log(model.get_conditional_probs()[:rules, 1:])  # (rules, vote, truth)
    against, attached = (given[:, :, 1] - given[:, :, 0]).T
    return Pairwise(float(np.log(share / (1 - share))), attached.tolist(), against.tolist())


@contextmanager
def _own_random_state() -> Iterator[None]:
    """Snorkel reseeds every global generator."""
    import torch

    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
