from random import Random
from statistics import mean

import pytest
from nltk.metrics.agreement import AnnotationTask

from maskestra.scoring.alpha import alpha, alpha_of_sets


def nltk_alpha(items):
    data = [(coder, n, value) for n, item in enumerate(items) for coder, value in enumerate(item)]
    return AnnotationTask(data).alpha()


def coded(seed, draw):
    """Items with one to four coders, who mostly give the item's own value."""
    rng = Random(seed)
    truths = [draw(rng) for _ in range(60)]
    return [
        [truth if rng.random() < 0.6 else draw(rng) for _ in range(rng.randint(1, 4))]
        for truth in truths
    ]


@pytest.mark.parametrize("seed", range(3))
def test_alpha_with_missing_labels_equals_nltk(seed):
    items = coded(seed, lambda rng: rng.choice("aaabbcd"))
    assert alpha(items) == pytest.approx(nltk_alpha(items))


def test_with_several_labels_it_is_the_mean_of_each_labels_alpha():
    items = coded(0, lambda rng: frozenset(rng.sample("abc", rng.randint(0, 2))))
    each = [nltk_alpha([[x in given for given in item] for item in items]) for x in "abc"]
    assert alpha_of_sets(items) == pytest.approx(mean(each))


def test_alpha_is_undefined_if_all_compared_values_are_the_same():
    assert alpha([["a", "a"], ["a", "a", "a"], ["b"]]) is None
    assert alpha_of_sets([[frozenset("a")] * 2]) is None
