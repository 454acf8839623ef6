"""Each layer against its formula, worked out for one sequence at a time."""

import pytest
import torch
from gradients import LENGTHS, with_gradients
from torch import nn
from torch.testing import assert_close

from maskestra.data.ragged import Ragged
from maskestra.layers.attention import attend
from maskestra.layers.pooling import AttentionPooling
from maskestra.layers.rnn import LSTM, last_states


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_last_states_are_torchs_final_ones():
    lstm, inputs, sequences = LSTM(5, 6), torch.randn(9, 5), Ragged([3, 1, 5])
    alone = [lstm.cell(sequence)[1][0].flatten() for sequence in inputs.split([3, 1, 5])]
    assert_close(last_states(lstm(inputs, sequences), sequences), torch.stack(alone))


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


@torch.no_grad()
def test_stepping_an_lstm_gives_torchs_states():
    lstm, inputs = LSTM(5, 6, bidirectional=False), torch.randn(4, 1, 5)
    state = memory = torch.zeros(1, 6)
    for step, expected in zip(inputs, lstm.cell(inputs)[0], strict=True):
        state, memory = lstm.step(step, state, memory)
        assert_close(state, expected)
