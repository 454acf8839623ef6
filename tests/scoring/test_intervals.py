import numpy as np
import pytest
from scipy.stats import bootstrap as plain_bootstrap
from sklearn.metrics import cohen_kappa_score

from maskestra.dialogue import checked
from maskestra.scoring import bootstrap, intervals
from maskestra.scoring.intervals import Sample
from maskestra.scoring.labels import Items
from maskestra.scoring.results import score

TRUE_KAPPA = 0.6


def planted(rng, dialogues, size):
    """Guesses that copy the gold label or else are random, so κ is the mean chance of a copy."""
    gold, random = rng.choice(3, (2, dialogues, size), p=[0.6, 0.3, 0.1])
    skill = rng.normal(TRUE_KAPPA, 0.1, (dialogues, 1))
    return gold, np.where(rng.random(gold.shape) < skill, gold, random)


def sample_of(gold, guesses, numbers=None):
    sample = Sample()
    for number in numbers or range(len(gold)):
        sample.add(number, Items(*([[x] for x in side[number]] for side in (gold, guesses))))
    return sample


def width(sample):
    low, high = sample.interval().values()
    return high - low


@pytest.mark.parametrize(("dialogues", "size"), [(1, 50), (2, 300), (10, 10)])
def test_the_interval_holds_a_planted_kappa(dialogues, size, monkeypatch):
    monkeypatch.setattr(bootstrap, "BATCHES", 4)
    rng = np.random.default_rng(0)
    found = [sample_of(*planted(rng, dialogues, size)).interval() for _ in range(100)]
    assert sum(x["kappa_low"] < TRUE_KAPPA < x["kappa_high"] for x in found) >= 90
    assert np.mean([x["kappa_high"] - x["kappa_low"] for x in found]) < 0.6


def test_the_interval_holds_the_mean_kappa_of_many_rare_labels(monkeypatch):
    monkeypatch.setattr(bootstrap, "BATCHES", 4)
    rng = np.random.default_rng(0)
    held = 0
    for _ in range(40):
        gold, random = rng.random((2, 10, 5, 20)) < 0.4 / np.arange(1, 21)
        guesses = np.where(rng.random(gold.shape) < TRUE_KAPPA, gold, random)
        sample = Sample()
        for number, sides in enumerate(zip(gold, guesses, strict=True)):
            lists = ([np.flatnonzero(item).tolist() for item in side] for side in sides)
            sample.add(number, Items(*lists, several=True))
        low, high = sample.interval().values()
        held += low < TRUE_KAPPA < high
    assert held >= 35


def test_with_many_dialogues_it_is_scipys_bootstrap_by_dialogue():
    gold, guesses = planted(np.random.default_rng(0), 60, 20)

    def kappa(drawn):
        return cohen_kappa_score(gold[drawn].ravel(), guesses[drawn].ravel())

    expected = plain_bootstrap([np.arange(60)], kappa, n_resamples=300, method="percentile", rng=0)
    found = sample_of(gold, guesses).interval()
    assert tuple(found.values()) == pytest.approx(expected.confidence_interval, abs=0.012)


@pytest.mark.parametrize("dialogues", [1, 10])
def test_a_perfect_score_on_ten_items_leaves_doubt(dialogues):
    gold = np.reshape([0, 1] * 5, (dialogues, -1))
    found = sample_of(gold, gold).interval()
    assert 0 < found["kappa_low"] < 0.7 and found["kappa_high"] == 1


def test_one_label_on_both_sides_tells_nothing():
    assert sample_of([["a"] * 30], [["a"] * 30]).interval() == {"kappa_low": -1, "kappa_high": 1}


@pytest.mark.parametrize("dialogues", [3, 14, 90])
def test_two_processes_give_the_interval_of_one(dialogues, monkeypatch):
    monkeypatch.setattr(intervals, "MOST_BLOCKS", 30)
    sides = planted(np.random.default_rng(0), dialogues, 15)
    joined = Sample()
    for rank in (1, 0):
        joined.update(sample_of(*sides, range(rank, dialogues, 2)))
    assert joined.interval() == sample_of(*sides).interval()


def test_many_dialogues_are_kept_in_blocks_that_give_about_the_same_interval(monkeypatch):
    sides = planted(np.random.default_rng(0), 800, 4)
    singly = width(sample_of(*sides))
    monkeypatch.setattr(intervals, "MOST_BLOCKS", 150)
    sample = sample_of(*sides)
    assert len(sample.blocks) == 150 and len(sample.first_dialogues) == 10
    assert width(sample) == pytest.approx(singly, rel=0.15)


def test_a_model_of_several_labels_is_scored_as_one_even_where_it_gives_one():
    gold, guesses = np.array(list("aaaaabbbcc")), np.array(list("aaaabbbcca"))
    said = [
        {"text": "", "act": str(x), "predicted": {"act": {"value": [str(y)]}}}
        for x, y in zip(gold, guesses, strict=True)
    ]
    metrics = score(checked([{"utterances": said}]), "").metrics
    expected = np.mean([cohen_kappa_score(gold == x, guesses == x) for x in "abc"])
    assert metrics["act/kappa"] == pytest.approx(expected)
    assert metrics["act/kappa_low"] < expected - 0.2 < expected + 0.2 < metrics["act/kappa_high"]
