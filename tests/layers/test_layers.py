"""Each fast layer against torch's own, run on one sequence at a time."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from maskestra.data.ragged import Ragged
from maskestra.kernels.hardware import has_bf16
from maskestra.kernels.products import Multiplier, linear
from maskestra.layers.attention import attend, written_out
from maskestra.layers.dropout import Dropout
from maskestra.layers.linear import Linear
from maskestra.layers.pooling import AttentionPooling, pool
from maskestra.layers.rnn import GRU, LSTM, last_states

LENGTHS = [[1], [7], [1, 1, 1], [3, 1, 9, 3, 2], [5, 2] * 40 + [33]]
needs_bf16 = pytest.mark.skipif(not has_bf16("cpu"), reason="this CPU has no bf16")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def with_gradients(output, leaves):
    weights = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    return [output.float(), *torch.autograd.grad((output * weights).sum(), leaves)]


def rnn_case(kind, lengths, bidirectional, dtype):
    rnn = kind(5, 6, bidirectional).to(dtype)
    inputs = torch.randn(11, 5, dtype=dtype, requires_grad=True)
    rows, leaves = torch.randint(10, [sum(lengths)]), [inputs, *rnn.parameters()]
    alone = torch.cat([rnn.cell(sequence)[0] for sequence in inputs[rows].split(lengths)])
    return rnn, (inputs, Ragged(lengths), rows), leaves, with_gradients(alone, leaves)


@pytest.mark.parametrize("lengths", LENGTHS, ids=len)
@pytest.mark.parametrize("bidirectional", [True, False])
@pytest.mark.parametrize("path", ["forward", "packed"])
@pytest.mark.parametrize("kind", [LSTM, GRU])
def test_outputs_and_gradients_equal_each_sequence_alone(kind, lengths, bidirectional, path):
    rnn, arguments, leaves, expected = rnn_case(kind, lengths, bidirectional, torch.float64)
    assert_close(with_gradients(getattr(rnn, path)(*arguments), leaves), expected)


@needs_bf16
@pytest.mark.parametrize("lengths", LENGTHS, ids=len)
@pytest.mark.parametrize("kind", [LSTM, GRU])
def test_bf16_is_close_to_fp32(kind, lengths):
    rnn, arguments, leaves, expected = rnn_case(kind, lengths, True, torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        output = rnn(*arguments)
    for found, true in zip(with_gradients(output, leaves), expected, strict=True):
        assert (found - true).norm() <= 0.03 * true.norm()


def test_last_states_are_torchs_final_ones():
    lstm, inputs, sequences = LSTM(5, 6), torch.randn(9, 5), Ragged([3, 1, 5])
    alone = [lstm.cell(sequence)[1][0].flatten() for sequence in inputs.split([3, 1, 5])]
    assert_close(last_states(lstm(inputs, sequences), sequences), torch.stack(alone))


@needs_bf16
def test_rounding_the_rows_of_a_linear_layer_changes_nothing():
    layer, rows = Linear(16, 8), torch.randn(131, 16, requires_grad=True)
    with torch.autocast("cpu", torch.bfloat16, cache_enabled=False):
        ours, plain = layer(rows), nn.Linear.forward(layer, rows)
    leaves = [rows, *layer.parameters()]
    assert_close(with_gradients(ours, leaves), with_gradients(plain, leaves), rtol=0.01, atol=0.01)


@pytest.mark.parametrize("lengths", LENGTHS, ids=len)
def test_pooling_is_the_papers_weighted_mean(lengths):
    pooling, rows = AttentionPooling(4), torch.randn(sum(lengths), 4, requires_grad=True)
    nn.init.normal_(pooling.query)
    alone = torch.stack([(part @ pooling.query).softmax(0) @ part for part in rows.split(lengths)])
    leaves = [rows, pooling.query]
    assert_close(
        with_gradients(pooling(rows, Ragged(lengths)), leaves), with_gradients(alone, leaves)
    )


def test_attention_stays_within_each_group():
    asking, sizes = [2, 1, 4], [3, 5, 1]
    queries, keys, values = torch.randn(7, 4), torch.randn(9, 4), torch.randn(9, 4)
    groups = zip(queries.split(asking), keys.split(sizes), values.split(sizes), strict=True)
    alone = torch.cat([(q @ k.T / 2).softmax(1) @ v for q, k, v in groups])
    assert_close(attend(queries, Ragged(asking), keys, values, Ragged(sizes)), alone)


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
    Multiplier(weights).add_to(sums := torch.ones(2, (rows + 1) // 2, 200), inputs)
    expected = (inputs.double() @ weights.double()).float()[:, : sums.shape[1]]
    assert_close(sums, expected + 1, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("lengths", LENGTHS, ids=len)
def test_the_maximum_of_each_sequence_shares_its_gradient_between_ties(lengths):
    rows = torch.randint(-3, 0, [sum(lengths), 5]).float().requires_grad_()
    alone = torch.stack([part.amax(0) for part in rows.split(lengths)])
    found = pool(rows, Ragged(lengths), "max")
    assert_close(with_gradients(found, [rows]), with_gradients(alone, [rows]))


@pytest.mark.parametrize("kind", [LSTM, GRU])
def test_sequences_that_recur_get_the_states_that_they_have_alone(kind):
    texts = [[0, 1], [0], [1, 0], [0, 1], [0, 1, 1], [0], [2], [0, 1]]
    layer, words = kind(4, 3), torch.randn(3, 4)
    with torch.no_grad():
        rows = torch.tensor([word for text in texts for word in text])
        found = layer(words, Ragged([*map(len, texts)]), rows)
        assert_close(found, torch.cat([layer.cell(words[text])[0] for text in texts]))
