"""A label model in which a unit's candidates compete, and rules may overlap.

Each unit has a parent, nearer ones more often. A rule that votes on a unit's candidates leaves some
of them open: those it votes for or, if there are none, those it does not vote against. Either it
knows, and the parent is among them, or it guesses as the distances alone would. The share of the
time that it knows is its accuracy, which is estimated from how it agrees with unlike rules.
"""

from __future__ import annotations

import msgspec
import numpy as np

from maskestra.weak.decoding import Array
from maskestra.weak.votes import Votes

# What is assumed until the data says otherwise, and how many units that assumption is worth.
ACCURACY, ACCURACY_AGAINST, CONVICTION = 0.55, 0.45, 100
ROUNDS = 20
MOST_UNITS, MOST_VOTES = 20_000, 8_000_000  # that are held at once, and that are fitted on
STIFFNESS = 2.0  # how firmly gold links must pull to move a weight


class Rivals(msgspec.Struct, tag="rivals", tag_field="kind"):
    accuracies: list[float]  # by rule
    weights: list[float]  # by rule: under 1 where other rules repeat it
    distances: list[float]  # the log-odds of each distance

    @classmethod
    def fit(cls, votes: Votes) -> Rivals:
        """Expectation-maximisation, without gold links."""
        given, valid = _ballots(votes, _sample(votes))
        assumed = np.where((given == 1).any((0, 1)), ACCURACY, ACCURACY_AGAINST)
        prior, left_open, chance = _opinions(given, valid)
        accuracies, heard = assumed, chance < 1
        weights, posterior = np.ones(len(assumed)), np.zeros(valid.shape)
        for number in range(ROUNDS):
            if number < 4:
                likeness = _likeness(given[valid], posterior[valid])
                for _ in range(30):  # towards likeness @ weights = 1, which a copy does not change
                    weights = weights / (likeness @ weights)
            evidence = left_open * (_evidence(accuracies, chance) * weights).astype("f")[:, None]
            scores = prior + evidence.sum(2)
            posterior = _softmax(scores)
            others = _softmax(scores[:, :, None] - evidence @ likeness.astype("f"))
            knew = _knew(accuracies, (others * left_open).sum(1), chance) * heard
            accuracies = (knew.sum(0) + CONVICTION * assumed) / (heard.sum(0) + CONVICTION)
        return cls(accuracies.tolist(), weights.tolist(), _nearness(valid).tolist())

    def tuned(self, votes: Votes, gold: Array) -> Rivals:
        """With the weights and distances that best explain some gold links."""
        from scipy.optimize import minimize

        units = _sample(votes)
        units = units[gold[units].any(1)]
        truth = gold[units] / gold[units].sum(1, keepdims=True)
        given, valid = _ballots(votes, units)
        _, left_open, chance = _opinions(given, valid)
        evidence = left_open * _evidence(np.array(self.accuracies), chance)[:, None]
        start, rules = np.array([*self.weights, *self.distances]), len(self.weights)

        def loss(values: Array) -> tuple[float, Array]:
            chances = _softmax(np.where(valid, evidence @ values[:rules] + values[rules:], -np.inf))
            error, moved = chances - truth, values - start
            gradient = np.concatenate([np.tensordot(error, evidence), error.sum(0)])
            surprise = -(truth * np.log(chances + 1e-300)).sum()
            return surprise + STIFFNESS * moved @ moved / 2, gradient + STIFFNESS * moved

        best = minimize(loss, start, jac=True, method="L-BFGS-B").x
        return Rivals(self.accuracies, best[:rules].tolist(), best[rules:].tolist())

    def chances(self, votes: Votes) -> Array:
        """(units, distance): the probability of each link."""
        result, step = np.zeros(votes.cells.shape), _room(votes)
        accuracies, weights = np.array(self.accuracies), np.array(self.weights)
        children = np.flatnonzero(votes.valid[:, 0])
        for units in np.split(children, range(step, len(children), step)):
            given, valid = _ballots(votes, units)
            _, left_open, chance = _opinions(given, valid)
            evidence = np.einsum("udr,ur->ud", left_open, _evidence(accuracies, chance) * weights)
            first = _softmax(np.where(valid, evidence + self.distances, -np.inf))

            # A rule that votes for several candidates means them all. So the runner-up is a second
            # parent as far as a rule that chose it together with the winner can be trusted.
            rows, winner = np.arange(len(units)), first.argmax(1)
            both = (given == 1) & (given[rows, winner] == 1)[:, None]
            trust = (both * _knew(accuracies, np.ones(chance.shape), chance)[:, None]).max(2)
            rest = first.copy()
            rest[rows, winner] = 0
            second = trust * rest / np.maximum(rest.sum(1, keepdims=True), 1e-300)
            result[units] = np.maximum(
                first, np.minimum(second, first.max(1, keepdims=True) * 0.99)
            )
        return result

    def strengths(self) -> list[float]:
        """By rule: what its vote adds to the log-odds of a typical candidate."""
        return (_evidence(np.array(self.accuracies), np.array(0.3)) * self.weights).tolist()


def _room(votes: Votes) -> int:
    return max(min(MOST_UNITS, MOST_VOTES // (votes.cells.shape[1] * votes.patterns.shape[1])), 1)


def _sample(votes: Votes) -> Array:
    """Units that have a choice of parents, evenly spread."""
    units = np.flatnonzero(votes.valid.sum(1) > 1)
    return units[np.linspace(0, len(units) - 1, min(len(units), _room(votes))).astype(int)]


def _ballots(votes: Votes, units: Array) -> tuple[Array, Array]:
    """The votes on some units' candidates, (units, distance, rules), and which candidates exist."""
    valid = votes.valid[units]
    return votes.patterns[votes.cells[units]] * valid[:, :, None], valid


def _nearness(valid: Array) -> Array:
    """The log-odds of each distance that a guess follows."""
    return -np.log(np.arange(1.0, valid.shape[1] + 1))


def _opinions(given: Array, valid: Array) -> tuple[Array, Array, Array]:
    """From votes, (units, distance, rules): the log prior, which candidates each rule leaves open,
    and (units, rules) the chance that a guess is among them. That is 1 if it has no opinion."""
    prior = np.where(valid, _nearness(valid), -np.inf).astype("f")
    left_open = (given == (given == 1).any(1, keepdims=True)) & valid[:, :, None]
    opinion = left_open.any(1) & (left_open != valid[:, :, None]).any(1)
    left_open &= opinion[:, None]
    chance = np.where(opinion, np.einsum("ud,udr->ur", _softmax(prior), left_open), 1)
    return prior, left_open, chance


def _evidence(accuracies: Array, chance: Array) -> Array:
    """The log-likelihood ratio between a candidate that is left open and one that is not."""
    return np.log1p(accuracies / (1 - accuracies) / chance)


def _knew(accuracies: Array, agreement: Array, chance: Array) -> Array:
    """The probability that a rule knew, given how likely the parent is among what it left open."""
    odds = accuracies / (1 - accuracies) * agreement / chance
    return odds / (1 + odds)


def _likeness(given: Array, posterior: Array) -> Array:
    """(rules, rules): the squared correlation of two rules' votes, given the truth."""
    votes, covariance = given.astype("f"), np.zeros((given.shape[1],) * 2)
    for share in (posterior.astype("f"), 1 - posterior.astype("f")):
        total = share @ votes
        covariance += (votes.T * share) @ votes - np.outer(total, total) / max(share.sum(), 1e-6)
    spread = np.sqrt(np.maximum(covariance.diagonal(), 0) + 2)  # a few shared votes show nothing
    likeness = np.clip(covariance / np.outer(spread, spread), 0, 1) ** 2
    np.fill_diagonal(likeness, 1)
    return likeness


def _softmax(scores: Array) -> Array:
    """Over the candidates."""
    odds = np.exp(scores - scores.max(1, keepdims=True, initial=-1e30))
    return odds / odds.sum(1, keepdims=True)
