import random
from itertools import product

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from maskestra.weak import pairwise
from maskestra.weak.decoding import decode, reach
from maskestra.weak.label_model import KINDS, LabelModel
from maskestra.weak.rivals import Rivals
from maskestra.weak.votes import Votes

DISTANCE = 6


def votes_of(matrix):
    """From (units, distance, rules), as one dialogue."""
    matrix = matrix * reach(np.arange(len(matrix)), matrix.shape[1])[:, :, None]
    cells = np.arange(matrix[..., 0].size).reshape(matrix.shape[:2])
    return Votes(matrix.reshape(-1, matrix.shape[2]).astype(np.int8), cells, np.array([len(cells)]))


def pickers(accuracies, units=4000, coverage=0.7):
    """Rules that know a unit's parent so often, and else guess one. Also the true grid."""
    rng, odds = np.random.default_rng(0), 1 / np.arange(1, DISTANCE + 1)
    parents, *guesses = rng.choice(DISTANCE, (len(accuracies) + 1, units), p=odds / odds.sum())
    knows = rng.random((len(accuracies), units)) < np.array(accuracies)[:, None]
    picks = np.where(knows, parents, guesses).T
    matrix = picks[:, None] == np.arange(DISTANCE)[:, None]
    heard = rng.random((units, 1, len(accuracies))) < coverage
    return (matrix & heard).astype(np.int8), np.eye(DISTANCE, dtype=bool)[parents]


def judges(accuracies, units=20000, coverage=0.5):
    """Rules that vote either way on a pair, and are right so often."""
    rng, shape = np.random.default_rng(0), (units, DISTANCE, len(accuracies))
    truth = rng.choice([-1, 1], (units, DISTANCE, 1))
    return truth * np.where(rng.random(shape) < accuracies, 1, -1) * (rng.random(shape) < coverage)


def right(chances, truth):
    return truth[np.arange(len(truth)), chances.argmax(1)][DISTANCE:].mean()


def test_rivals_recovers_planted_accuracies():
    planted = [0.9, 0.7, 0.5, 0.3, 0.0]
    assert Rivals.fit(votes_of(pickers(planted)[0])).accuracies == pytest.approx(planted, abs=0.1)


def test_copies_of_a_poor_rule_do_not_outvote_good_ones():
    matrix, truth = pickers([0.9, 0.8, 0.7, 0.2])
    once, often = votes_of(matrix), votes_of(matrix[:, :, [0, 1, 2, *[3] * 10]])
    scores = [right(Rivals.fit(votes).probabilities(votes), truth) for votes in (once, often)]
    assert scores[1] == pytest.approx(scores[0], abs=0.01)
    assert scores[1] > right(often.patterns[often.cells].sum(2), truth) + 0.2


def test_gold_links_mend_what_agreement_cannot_show():
    matrix, truth = pickers([0.0, 0.9], coverage=1.0)  # of two rules, either could be the good one
    votes = votes_of(matrix)
    fitted = Rivals.fit(votes)
    tuned = fitted.tuned(votes, truth & votes.valid)
    assert (
        right(tuned.probabilities(votes), truth) > 0.9 > right(fitted.probabilities(votes), truth)
    )


def test_the_papers_model_recovers_planted_accuracies():
    planted = [0.9, 0.8, 0.7, 0.6]
    fitted = pairwise.fit_paper(votes_of(judges(planted)))
    assert expit(fitted.attached) == pytest.approx(planted, abs=0.02)


def test_the_papers_model_maximises_equation_2(monkeypatch):
    """By enumerating every matrix row that a pair's rules could have given."""
    monkeypatch.setattr(pairwise, "PRIOR_VOTES", 1e-9)
    votes = votes_of(judges([0.85, 0.75, 0.7], units=200, coverage=1.0))
    rows, every = votes.patterns[votes.cells[votes.valid]], np.array([*product([-1, 1], repeat=3)])

    def loss(theta):
        joint = logsumexp([y * rows @ theta for y in (-1, 1)], axis=0)
        return -(joint - logsumexp([y * every @ theta for y in (-1, 1)])).sum()

    best = minimize(loss, np.full(3, 0.5)).x
    assert pairwise.fit_paper(votes).attached == pytest.approx(2 * best, abs=1e-2)


def test_the_saved_snorkel_model_predicts_as_snorkel_does(monkeypatch):
    from snorkel.labeling.model import LabelModel as Snorkel

    fitted, fit = [], Snorkel.fit
    monkeypatch.setattr(Snorkel, "fit", lambda *a, **k: fitted.append(a) or fit(*a, **k))
    matrix = pickers([0.9, 0.6, 0.1], units=300)[0]
    matrix[:, :, 1] -= matrix[:, :, 1] == 0
    votes = votes_of(matrix)
    ours = pairwise.fit_snorkel(votes).probabilities(votes)[votes.valid]
    ((model, given),) = fitted
    assert given.tolist() == [
        [{1: 1, -1: 0, 0: -1}[vote] for vote in row] for row in matrix[votes.valid].tolist()
    ]
    assert ours == pytest.approx(model.predict_proba(given)[:, 1], abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_fitting_leaves_the_global_random_state_alone(kind):
    def draws(work):
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(5)
        work()
        return random.random(), np.random.random(), torch.rand(1).item()

    votes = votes_of(pickers([0.9, 0.7, 0.5], units=50)[0])
    assert draws(lambda: KINDS[kind](votes)) == draws(lambda: None)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("accuracies", "least"), [([0.9], 0.7), ([0.9, 0.9], 0.8), ([0.3] * 300, 0.95)]
)
def test_one_two_or_hundreds_of_rules_beside_one_that_never_fires(kind, accuracies, least):
    matrix, truth = pickers(accuracies, units=200)
    votes = votes_of(np.pad(matrix, [(0, 0), (0, 0), (0, 1)]))
    chances = KINDS[kind](votes).probabilities(votes)
    assert np.isfinite(chances).all()
    assert right(chances, truth) > least


def test_each_unit_finds_a_parent_and_a_second_only_when_confident():
    chances = np.array([[0.9, 0.9], [0.1, 0.9], [0.2, 0.3], [0.6, 0.7], [0.4, 0.4]])
    valid = reach(np.arange(5), 2)
    parents, pairs = (decode(chances, valid, way, 0.5).astype(int) for way in ("parents", "pairs"))
    assert parents.tolist() == [[0, 0], [1, 0], [0, 1], [1, 1], [1, 0]]
    assert pairs.tolist() == [[0, 0], [0, 0], [0, 0], [1, 1], [0, 0]]


@pytest.mark.parametrize("decoding", ["parents", "pairs"])
def test_the_tuned_threshold_is_the_best_of_all(decoding):
    matrix, truth = pickers([0.8, 0.5, 0.4], units=80)
    votes = votes_of(matrix)
    gold = (truth | (matrix[:, :, 2] == 1)) & votes.valid
    model = LabelModel(1, [], list("abc"), DISTANCE, decoding, 0.5, Rivals.fit(votes))
    model.tune_threshold(votes, gold, gold.sum() + 3)
    chances = model.parameters.probabilities(votes)

    def f1(threshold):
        chosen = decode(chances, votes.valid, decoding, threshold)
        return 2 * (chosen & gold).sum() / (chosen.sum() + gold.sum() + 3)

    assert f1(model.threshold) == max(map(f1, np.unique(chances))) > f1(0.5)
