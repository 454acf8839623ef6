"""A label model in which a unit's candidates compete, and rules may overlap.

Each unit has a parent, nearer ones more often. A rule that votes on a unit's candidates leaves some
of them open: those it votes for or, if there are none, those it does not vote against. Either it
knows, and the parent is among them, or it guesses as the distances alone would. The share of the
time that it knows is its accuracy, which is estimated from how it agrees with unlike rules.
"""

from __future__ import annotations

from typing import NamedTuple

import msgspec
import numpy as np

from maskestra.weak.decoding import Array
from maskestra.weak.votes import Votes

PRIOR_ACCURACY = 0.55  # is assumed of a rule until the data says otherwise
PRIOR_ACCURACY_AGAINST = 0.45  # the same for a rule that only ever votes against links
PRIOR_UNITS = 100  # how many units that assumption is worth
ROUNDS = 20  # of expectation-maximisation
WEIGHT_ROUNDS = 4  # the first so many also estimate which rules repeat each other
MOST_UNITS = 20_000  # that are held at once, and that are fitted on
MOST_VOTES = 8_000_000  # the same, for many rules or a long distance
L2_PENALTY = 2.0  # how firmly gold links must pull to move a weight
TYPICAL_CHANCE = 0.3  # that a guess is among the candidates that a rule leaves open


class _Opinions(NamedTuple):
    """What the rules say of some units' candidates."""

    votes: Array  # (units, distance, rules)
    valid: Array  # (units, distance): which candidates exist
    prior: Array  # (units, distance): the log-odds that a guess follows
    left_open: Array  # (units, distance, rules): which candidates each rule leaves open
    chance: Array  # (units, rules): that a guess is among those, or 1 if the rule has no opinion


class Rivals(msgspec.Struct, tag="rivals", tag_field="kind"):
    """The fitted parameters of this label model."""

    accuracies: list[float]  # by rule
    weights: list[float]  # by rule: under 1 where other rules repeat it
    distances: list[float]  # the log-odds of each distance

    @classmethod
    def fit(cls, votes: Votes) -> Rivals:
        """Fit by expectation-maximisation, without gold links."""
        matrix, valid, prior, left_open, chance = _opinions(votes, _sample(votes))
        ever_attaches = (matrix == 1).any((0, 1))
        assumed = np.where(ever_attaches, PRIOR_ACCURACY, PRIOR_ACCURACY_AGAINST)
        has_opinion = chance < 1
        accuracies = assumed
        weights = np.ones(len(assumed))
        posterior = np.zeros(valid.shape)
        for number in range(ROUNDS):
            if number < WEIGHT_ROUNDS:
                similarity = _similarity(matrix[valid], posterior[valid])
                # Towards similarity @ weights = 1, so that copies of a rule share one vote.
                for _ in range(30):
                    weights = weights / (similarity @ weights)

            strengths = (_evidence(accuracies, chance) * weights).astype(np.float32)
            evidence = left_open * strengths[:, None]  # (units, distance, rules)
            scores = prior + evidence.sum(2)
            posterior = _softmax(scores)

            # Each rule is judged by the posterior without itself and without rules like it.
            others = _softmax(scores[:, :, None] - evidence @ similarity.astype(np.float32))
            agreement = (others * left_open).sum(1)  # (units, rules)
            knew = np.where(has_opinion, _knew(accuracies, agreement, chance), 0)
            accuracies = (knew.sum(0) + PRIOR_UNITS * assumed) / (has_opinion.sum(0) + PRIOR_UNITS)
        return cls(accuracies.tolist(), weights.tolist(), _distance_prior(valid).tolist())

    def tuned(self, votes: Votes, gold: Array) -> Rivals:
        """Return a copy with the weights and distances that best explain some gold links."""
        from scipy.optimize import minimize

        units = _sample(votes)
        units = units[gold[units].any(1)]
        truth = gold[units] / gold[units].sum(1, keepdims=True)
        _, valid, _, left_open, chance = _opinions(votes, units)
        evidence = left_open * _evidence(np.array(self.accuracies), chance)[:, None]
        start = np.array([*self.weights, *self.distances])
        rules = len(self.weights)

        def loss(values: Array) -> tuple[float, Array]:
            scores = evidence @ values[:rules] + values[rules:]
            predicted = _softmax(np.where(valid, scores, -np.inf))
            cross_entropy = -(truth * np.log(predicted + 1e-300)).sum()
            error = predicted - truth
            gradient = np.concatenate([np.tensordot(error, evidence), error.sum(0)])
            moved = values - start
            return cross_entropy + L2_PENALTY * moved @ moved / 2, gradient + L2_PENALTY * moved

        best = minimize(loss, start, jac=True, method="L-BFGS-B").x
        return Rivals(self.accuracies, best[:rules].tolist(), best[rules:].tolist())

    def probabilities(self, votes: Votes) -> Array:
        """Return the probability of each link, as (units, distance)."""
        result = np.zeros(votes.cells.shape)
        children = np.flatnonzero(votes.valid[:, 0])
        step = _units_at_once(votes)
        for start in range(0, len(children), step):
            units = children[start : start + step]
            opinions = _opinions(votes, units)
            strengths = _evidence(np.array(self.accuracies), opinions.chance) * self.weights
            scores = np.einsum("udr,ur->ud", opinions.left_open, strengths) + self.distances
            first = _softmax(np.where(opinions.valid, scores, -np.inf))
            result[units] = np.maximum(first, self._as_second_parent(opinions, first))
        return result

    def _as_second_parent(self, opinions: _Opinions, first: Array) -> Array:
        """A rule that votes for several candidates means them all. So the runner-up is a second
        parent as far as a rule that chose it together with the winner can be trusted."""
        rows = np.arange(len(first))
        winner = first.argmax(1)
        attached = opinions.votes == 1
        with_winner = attached & attached[rows, winner][:, None]  # (units, distance, rules)
        knew = _knew(np.array(self.accuracies), np.ones(opinions.chance.shape), opinions.chance)
        trust = (with_winner * knew[:, None]).max(2)
        rest = first.copy()
        rest[rows, winner] = 0
        second = trust * rest / np.maximum(rest.sum(1, keepdims=True), 1e-300)
        return np.minimum(second, first.max(1, keepdims=True) * 0.99)  # the winner stays ahead

    def strengths(self) -> list[float]:
        """Return what each rule's vote adds to the log-odds of a typical candidate."""
        evidence = _evidence(np.array(self.accuracies), np.array(TYPICAL_CHANCE))
        return (evidence * self.weights).tolist()


def _units_at_once(votes: Votes) -> int:
    votes_per_unit = votes.cells.shape[1] * votes.patterns.shape[1]
    return max(min(MOST_UNITS, MOST_VOTES // votes_per_unit), 1)


def _sample(votes: Votes) -> Array:
    """Units that have a choice of parents, evenly spread."""
    units = np.flatnonzero(votes.valid.sum(1) > 1)
    size = min(len(units), _units_at_once(votes))
    return units[np.linspace(0, len(units) - 1, size).astype(int)]


def _distance_prior(valid: Array) -> Array:
    """The log-odds of each distance that a guess follows."""
    return -np.log(np.arange(1.0, valid.shape[1] + 1))


def _opinions(votes: Votes, units: Array) -> _Opinions:
    valid = votes.valid[units]
    exists = valid[:, :, None]
    matrix = votes.patterns[votes.cells[units]] * exists
    prior = np.where(valid, _distance_prior(valid), -np.inf).astype(np.float32)
    # The open candidates have the vote 1 if any has, and otherwise the vote 0.
    open_vote = (matrix == 1).any(1, keepdims=True).astype(np.int8)
    left_open = (matrix == open_vote) & exists
    has_opinion = left_open.any(1) & (left_open != exists).any(1)  # some are open, but not all
    left_open &= has_opinion[:, None]
    chance = np.where(has_opinion, np.einsum("ud,udr->ur", _softmax(prior), left_open), 1)
    return _Opinions(matrix, valid, prior, left_open, chance)


def _evidence(accuracies: Array, chance: Array) -> Array:
    """The log-likelihood ratio between a candidate that is left open and one that is not."""
    return np.log1p(accuracies / (1 - accuracies) / chance)


def _knew(accuracies: Array, agreement: Array, chance: Array) -> Array:
    """The probability that a rule knew, given how likely the parent is among what it left open."""
    odds = accuracies / (1 - accuracies) * agreement / chance
    return odds / (1 + odds)


def _similarity(matrix: Array, posterior: Array) -> Array:
    """(rules, rules): the squared correlation of two rules' votes, given the truth."""
    votes = matrix.astype(np.float32)  # (candidates, rules)
    linked = posterior.astype(np.float32)
    covariance = np.zeros((votes.shape[1], votes.shape[1]))
    for share in (linked, 1 - linked):
        total = share @ votes
        covariance += (votes.T * share) @ votes - np.outer(total, total) / max(share.sum(), 1e-6)
    spread = np.sqrt(np.maximum(covariance.diagonal(), 0) + 2)  # a few shared votes show nothing
    similarity = np.clip(covariance / np.outer(spread, spread), 0, 1) ** 2
    np.fill_diagonal(similarity, 1)
    return similarity


def _softmax(scores: Array) -> Array:
    """Over the candidates."""
    odds = np.exp(scores - scores.max(1, keepdims=True, initial=-1e30))
    return odds / odds.sum(1, keepdims=True)
