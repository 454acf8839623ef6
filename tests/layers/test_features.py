"""N-grams and ridge regression against scikit-learn and brute force."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge as ReferenceRidge
from torch.testing import assert_close

from maskestra.data.ragged import Ragged
from maskestra.layers.features import blocks, ridge
from maskestra.layers.features.classifier import FeatureClassifier
from maskestra.layers.features.ngrams import NGrams, Rarity, unit_rows
from maskestra.layers.features.ridge import Ridge

TEXTS = [
    "Why did you say that?",
    "you said that, you did",
    "",
    "Yes.",
    "我想找家餐馆",
    "想找 hotel",
]


def words_of(text):
    spaced = "".join(f" {x} " if x in ",.?" or ord(x) > 0x4E00 else x for x in text.lower())
    return ["<", *spaced.split(), ">"]


def ngrams_of(text):
    words = [word if word not in "<>" else "edge" for word in words_of(text)]
    return words + [f"{first} {second}" for first, second in pairwise(words)]


def test_hashed_words_are_as_alike_as_in_scikit_learns_tfidf():
    counts, rarity = NGrams(TEXTS).words, Rarity()
    rarity.measure(counts)
    expected = TfidfVectorizer(analyzer=ngrams_of, sublinear_tf=True).fit_transform(TEXTS)
    found = blocks.gram(unit_rows(rarity(counts)))
    assert found.numpy() == pytest.approx((expected @ expected.T).toarray(), abs=1e-5)


@pytest.mark.parametrize("kind", ["words", "characters", "edges", "vocabulary"])
def test_a_texts_ngrams_do_not_depend_on_the_others(kind):
    together = getattr(NGrams(TEXTS), kind)
    apart = sparse.vstack([getattr(NGrams([text]), kind) for text in TEXTS])
    assert (together != apart).nnz == 0 and together.nnz > len(TEXTS)


def test_edges_are_shared_only_by_texts_that_begin_or_end_alike():
    alike = blocks.gram(NGrams(["do you know it", "do you see", "you do it", "it do know"]).edges)
    assert alike[0].tolist() == [4, 2, 1, 0]


def test_means_of_dense_and_sparse_blocks():
    rows = torch.arange(10.0).view(5, 2)
    expected = torch.stack([rows[:2].mean(0), rows[2:].mean(0)])
    assert_close(blocks.means(rows, Ragged([2, 3])), expected)
    found = blocks.means(sparse.csr_array(rows.numpy()), Ragged([2, 3]))
    assert_close(torch.from_numpy(found.toarray()), expected)


def planted(count, seed, shares=(0.6, 0.3, 0.1), signal=1.0):
    """The labels show in the dense block. The sparse one is noise."""
    rng = np.random.default_rng(seed)
    targets = np.eye(3, dtype=np.float32)[rng.choice(3, count, p=shares)]
    dense = rng.normal(size=(count, 12)).astype(np.float32)
    dense[:, :3] += signal * targets
    noise = sparse.random_array((count, 40), density=0.3, rng=rng, dtype=np.float32, format="csr")
    return {"dense": torch.from_numpy(dense) / 3, "noise": noise / 2}, targets


def classifier_of(problem, solution):
    widths = {name: block.shape[1] for name, block in problem.features.items()}
    classifier = FeatureClassifier(widths, "abc")
    classifier.load_state_dict(problem.weights_of(solution))
    return classifier.requires_grad_(False)


def test_the_weights_are_those_of_scikit_learns_ridge(monkeypatch):
    features, targets = planted(80, 0)
    weights = np.where(np.arange(80) < 30, 2.0, 1.0)
    importance = torch.tensor([2.0, 0.5])
    monkeypatch.setattr(Ridge, "_importance", lambda *_: (importance, torch.tensor(3.0)))
    monkeypatch.setattr(ridge, "_calibration", lambda *_: (torch.tensor(1.0), torch.zeros(3)))
    problem = Ridge(features, targets, weights, several=False)
    solution = problem.solve(np.arange(60))

    scales = importance.sqrt().tolist()
    constant = np.full((80, 1), ridge.INTERCEPT**0.5)
    table = np.hstack(
        [features["dense"] * scales[0], features["noise"].toarray() * scales[1], constant]
    )
    centred = targets[:60] - np.average(targets[:60], 0, weights[:60])
    reference = ReferenceRidge(3.0, fit_intercept=False).fit(table[:60], centred, weights[:60])
    expected = reference.predict(table[60:])
    assert problem.logits(solution, np.arange(60, 80)).numpy() == pytest.approx(expected, abs=2e-3)
    found = classifier_of(problem, solution)(features)[60:]
    assert found.numpy() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("several", [False, True])
def test_held_out_labels_have_no_part_in_a_solution(several):
    features, targets = planted(60, 1)
    changed = np.concatenate([targets[:40], np.roll(targets[40:], 1, 1)])
    first, second = (
        Ridge(features, own, np.ones(60), several).solve(np.arange(40))
        for own in (targets, changed)
    )
    assert_close(vars(first), vars(second), rtol=0, atol=0)


@pytest.mark.parametrize("several", [False, True])
def test_probabilities_are_calibrated_and_rare_labels_are_chosen_at_their_share(several):
    features, targets = planted(500, 2)
    problem = Ridge(features, targets, np.ones(500), several)
    solution = problem.solve(np.arange(500))
    assert solution.importance[0] > 2 * solution.importance[1]

    new, truth = planted(5000, 3)
    classifier = classifier_of(problem, solution)
    logits = classifier(new)
    favoured = logits + classifier.leaning
    chosen = (favoured > 0).nonzero()[:, 1] if several else favoured.argmax(1)
    shares = np.array([Counter(chosen.tolist())[label] for label in range(3)]) / 5000
    assert shares == pytest.approx(targets.mean(0), abs=0.04)

    probabilities = (logits.sigmoid() if several else logits.softmax(1)).numpy()
    for low in (0, 0.25, 0.5, 0.75):
        within = (low <= probabilities) & (probabilities < low + 0.25)
        assert truth[within].mean() == pytest.approx(probabilities[within].mean(), abs=0.06)
