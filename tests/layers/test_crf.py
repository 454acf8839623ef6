"""The CRF against an enumeration of every path."""

from itertools import product

import pytest
import torch
from torch.testing import assert_close

from maskestra.data.ragged import Ragged
from maskestra.layers.crf import CRF

LENGTHS, LABELS = [3, 1, 5, 2, 5], 3


@pytest.fixture(params=range(5))
def case(request):
    torch.manual_seed(request.param)
    crf = CRF(LABELS).double()
    torch.nn.init.normal_(crf.transitions, std=2)
    return crf, (torch.randn(sum(LENGTHS), LABELS, dtype=torch.float64) * 2).requires_grad_()


def enumerated(crf, emissions):
    """For each sequence, its paths and their log-probabilities."""
    for own in emissions.split(LENGTHS):
        paths = torch.tensor(list(product(range(LABELS), repeat=len(own))))
        scores = own[range(len(own)), paths].sum(1) + crf.transitions[
            paths[:, :-1], paths[:, 1:]
        ].sum(1)
        yield paths, scores.log_softmax(0)


def as_targets(labels, count):
    """Probabilities and which are known, from labels that are negative where there is none."""
    return (labels[:, None] == torch.arange(count)).float(), labels >= 0


def with_gradients(value, crf, emissions):
    return value, torch.autograd.grad(value, [emissions, crf.transitions])


@pytest.mark.parametrize("unlabelled", [0, 0.4, 1])
def test_likelihood_and_its_gradient_with_gaps(case, unlabelled):
    crf, emissions = case
    labels = torch.randint(LABELS, [sum(LENGTHS)]).masked_fill(
        torch.rand(sum(LENGTHS)) < unlabelled, -1
    )
    expected = -sum(
        chances[((paths == given) | (given < 0)).all(1)].logsumexp(0)
        for (paths, chances), given in zip(enumerated(*case), labels.split(LENGTHS), strict=True)
    )
    found = crf.loss(emissions, *as_targets(labels, LABELS), Ragged(LENGTHS))
    assert_close(with_gradients(found, *case), with_gradients(expected, *case))


def test_soft_targets_give_the_expected_likelihood_on_average(case):
    crf, emissions = case
    own, draws = emissions.detach()[: LENGTHS[0]], 40_000
    targets, known = torch.rand(3, LABELS).mul(3).softmax(1), torch.tensor([True, False, True])
    paths, chances = next(enumerated(*case))
    expected = -sum(
        targets[0, first]
        * targets[2, last]
        * chances[(paths[:, 0] == first) & (paths[:, 2] == last)].logsumexp(0)
        for first, last in product(range(LABELS), repeat=2)
    )
    many = own.repeat(draws, 1), targets.repeat(draws, 1), known.repeat(draws)
    assert_close(crf.loss(*many, Ragged([3] * draws)) / draws, expected, rtol=0.02, atol=0)


def test_marginals_and_their_gradient(case):
    crf, emissions = case
    one_hot = torch.nn.functional.one_hot
    expected = torch.cat(
        [(one_hot(paths) * p.exp()[:, None, None]).sum(0) for paths, p in enumerated(*case)]
    )
    found, weights = crf.marginals(emissions, Ragged(LENGTHS)), torch.randn_like(expected)
    assert_close(found, expected)
    assert_close(*(with_gradients((x * weights).sum(), *case) for x in (found, expected)))


def test_best_path(case):
    crf, emissions = case
    expected = torch.cat([paths[chances.argmax()] for paths, chances in enumerated(*case)])
    assert crf.decode(emissions, Ragged(LENGTHS)).equal(expected)


def test_a_long_confident_sequence_neither_overflows_nor_vanishes():
    torch.manual_seed(0)
    emissions, labels, whole = torch.randn(3000, 4) * 200, torch.randint(4, [3000]), Ragged([3000])
    crf = CRF(4)  # without transitions, positions are independent
    expected = torch.nn.functional.cross_entropy(emissions, labels, reduction="sum")
    assert_close(crf.loss(emissions, *as_targets(labels, 4), whole), expected, rtol=1e-5, atol=0)
    assert_close(crf.marginals(emissions, whole), emissions.softmax(1), rtol=0, atol=1e-4)
