"""Each speed trick against the plain torch form of the same thing."""

import pytest
import torch
from gradients import LENGTHS, needs_bf16, with_gradients
from torch import nn
from torch.testing import assert_close

from maskestra.data.ragged import Ragged
from maskestra.kernels import activations, onednn, recurrence, segments
from maskestra.kernels.attention import attention, written_out
from maskestra.kernels.products import Multiplier, linear, outer_sum, rounded
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Linear
from maskestra.layers.pooling import pool
from maskestra.layers.rnn import GRU, LSTM


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def rnn_case(kind, lengths, bidirectional, dtype):
    rnn = kind(5, 6, bidirectional).to(dtype)
    inputs = torch.randn(11, 5, dtype=dtype, requires_grad=True)
    rows, leaves = torch.randint(10, [sum(lengths)]), [inputs, *rnn.parameters()]
    alone = torch.cat([rnn.cell(sequence)[0] for sequence in inputs[rows].split(lengths)])
    return rnn, (inputs, Ragged(lengths), rows), leaves, with_gradients(alone, leaves)


@pytest.mark.parametrize("lengths", LENGTHS, ids=len)
@pytest.mark.parametrize("bidirectional", [True, False])
@pytest.mark.parametrize("run", [recurrence.run, recurrence.run_packed])
@pytest.mark.parametrize("kind", [LSTM, GRU])
def test_outputs_and_gradients_equal_each_sequence_alone(kind, lengths, bidirectional, run):
    rnn, arguments, leaves, expected = rnn_case(kind, lengths, bidirectional, torch.float64)
    assert_close(with_gradients(run(rnn.cell, *arguments), leaves), expected)


@needs_bf16
@pytest.mark.parametrize("lengths", LENGTHS, ids=len)
@pytest.mark.parametrize("kind", [LSTM, GRU])
def test_bf16_is_close_to_fp32(kind, lengths):
    rnn, arguments, leaves, expected = rnn_case(kind, lengths, True, torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        output = rnn(*arguments)
    for found, true in zip(with_gradients(output, leaves), expected, strict=True):
        assert (found - true).norm() <= 0.03 * true.norm()


@pytest.mark.parametrize("kind", [LSTM, GRU])
def test_sequences_that_recur_get_the_states_that_they_have_alone(kind):
    texts = [[0, 1], [0], [1, 0], [0, 1], [0, 1, 1], [0], [2], [0, 1]]
    layer, words = kind(4, 3), torch.randn(3, 4)
    with torch.no_grad():
        rows = torch.tensor([word for text in texts for word in text])
        found = layer(words, Ragged([*map(len, texts)]), rows)
        assert_close(found, torch.cat([layer.cell(words[text])[0] for text in texts]))


@needs_bf16
def test_rounding_the_rows_of_a_linear_layer_changes_nothing():
    layer, rows = Linear(16, 8), torch.randn(131, 16, requires_grad=True)
    with torch.autocast("cpu", torch.bfloat16, cache_enabled=False):
        ours, plain = layer(rows), nn.Linear.forward(layer, rows)
    leaves = [rows, *layer.parameters()]
    assert_close(with_gradients(ours, leaves), with_gradients(plain, leaves), rtol=0.01, atol=0.01)


@pytest.mark.parametrize("rows", [1, 37, 300, 2100])
@pytest.mark.parametrize("shape", [(96, 200), (200, 96)])
def test_large_products_and_their_gradients_equal_torchs_own(rows, shape):
    leaves = [torch.randn(shape[1], rows).T, torch.randn(shape), torch.randn(shape[0])]
    leaves = [leaf.requires_grad_() for leaf in leaves]
    exact = nn.functional.linear(*(leaf.double() for leaf in leaves))
    assert_close(
        with_gradients(linear(*leaves).mul_(2), leaves),
        with_gradients(exact * 2, leaves),
        rtol=1e-4,
        atol=1e-3,
    )


@pytest.mark.parametrize("rows", [1, 37, 300])
def test_a_multiplier_adds_its_products_to_the_rows_that_are_wanted(rows):
    inputs, weights = torch.randn(2, 96, rows).mT, torch.randn(2, 96, 200)
    sums = torch.ones(2, (rows + 1) // 2, 200)
    Multiplier(weights).add_to(sums, inputs)
    expected = (inputs.double() @ weights.double()).float()[:, : sums.shape[1]]
    assert_close(sums, expected + 1, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("scale", [None, 1.0])
def test_attention_written_out_is_torchs_own(scale):
    given, seen = torch.randn(3, 2, 4, 5, 6), Ragged([5, 2]).mask[:, None, None]
    expected = nn.functional.scaled_dot_product_attention(*given, seen, scale=scale)
    assert_close(written_out(*given, seen, scale), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_drops_its_share_and_keeps_the_mean(dtype):
    ones = torch.ones(999, 301, dtype=dtype)
    dropped = Dropout(0.3)(ones).float()
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert Dropout(0.3).eval()(ones).equal(ones)


@pytest.mark.parametrize("lengths", LENGTHS, ids=len)
def test_the_maximum_of_each_sequence_shares_its_gradient_between_ties(lengths):
    rows = torch.randint(-3, 0, [sum(lengths), 5]).float().requires_grad_()
    alone = torch.stack([part.amax(0) for part in rows.split(lengths)])
    found = pool(rows, Ragged(lengths), "max")
    assert_close(with_gradients(found, [rows]), with_gradients(alone, [rows]))


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("reduce", [segments.reduce, segments.reduce_as_bags])
def test_both_forms_of_a_reduction_equal_each_sequence_alone(reduce, mode):
    lengths = [3, 1, 9, 2]
    rows = torch.randn(sum(lengths), 5, requires_grad=True)
    torchs_own = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}[mode]
    alone = torch.stack([torchs_own(part, 0) for part in rows.split(lengths)])
    found = reduce(rows, Ragged(lengths), mode)
    assert_close(with_gradients(found, [rows]), with_gradients(alone, [rows]))


@pytest.mark.parametrize("widths", [(96, 200), (200, 96)])
def test_an_outer_sum_takes_slices_of_wider_matrices(widths):
    left, right = (torch.randn(64, 256)[:, :width] for width in widths)
    exact = left.double().T @ right.double()
    assert_close(outer_sum(left, right), exact.float(), rtol=1e-4, atol=1e-4)


def test_a_product_takes_a_weight_and_a_bias_that_are_slices():
    rows, wider = torch.randn(300, 96), torch.randn(200, 128)
    weight, bias = wider[:, :96], wider[:, 100]
    exact = rows.double() @ weight.double().T + bias
    assert_close(linear(rows, weight, bias), exact.float(), rtol=1e-4, atol=1e-4)


def test_rounding_gives_few_sizes_and_adds_at_most_an_eighth(monkeypatch):
    monkeypatch.setattr(onednn, "works", lambda dtype: True)
    sizes = {rows: rounded(rows, torch.zeros(1)) for rows in range(1025, 2049)}
    assert len(set(sizes.values())) == 8
    assert all(rows <= size <= rows * 9 / 8 for rows, size in sizes.items())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_attention_is_torchs_own_in_the_type_of_its_queries(dtype):
    given, mask = torch.randn(3, 2, 4, 5, 6).to(dtype), Ragged([5, 2]).mask[:, None, None]
    exact = nn.functional.scaled_dot_product_attention(*given.double(), mask)
    assert_close(attention(*given, mask), exact.to(dtype))


def test_the_tanh_through_a_sigmoid_is_torchs_own():
    values = torch.linspace(-100, 100, 2001)
    assert_close(activations.tanh(values, torch.empty_like(values)), values.tanh())


def test_additive_scores_give_the_weights_of_a_tanh():
    keys, vector = torch.randn(9, 4), torch.randn(4)
    scores = activations.additive_scores(keys, vector)
    assert_close(scores.softmax(0), (keys.tanh() @ vector).softmax(0))
