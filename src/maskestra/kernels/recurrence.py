"""Run one of torch's recurrent layers over sequences of unequal length.

On a CPU, oneDNN's fused LSTM needs padded batches, and torch's packed one is several times slower
than its matrix products. So a CPU runs our own loop over time, which touches real tokens only and
runs both directions at once.
"""

from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from torch.nn.utils.rnn import PackedSequence

from maskestra.kernels.cells import GATES, Cell, GRUCell, LSTMCell, by_step, each_direction
from maskestra.kernels.products import Multiplier, outer_sum, rounded
from maskestra.kernels.sequences import Sequences


def run(layer: nn.RNNBase, inputs: Tensor, sequences: Sequences, rows: Tensor) -> Tensor:
    """The state of a one-layer LSTM or GRU at each position, (positions, directions * hidden).

    Position k reads `inputs[rows[k]]`. On a CPU an input that recurs is projected only once, and
    without a gradient a whole sequence that recurs is read only once.
    """
    if not inputs.is_cpu:
        return run_packed(layer, inputs, sequences, rows)
    kind = LSTMCell if isinstance(layer, nn.LSTM) else GRUCell
    table = kind.project(layer, inputs)
    weight = torch.stack([own.to(table.dtype) for own in each_direction(layer, "weight_hh")])
    if torch.is_grad_enabled():  # shuffled windows share too little to pay for the search
        return _Loop.apply(table, weight, rows, sequences, kind)

    originals, original_of = sequences.distinct(rows.numpy())
    positions, distinct = sequences.select(originals)
    states = _Loop.apply(table, weight, rows[positions], distinct, kind)
    if len(distinct) == len(sequences):
        return states
    repeated_positions, _ = distinct.select(original_of)
    return states.index_select(0, repeated_positions)


def run_packed(layer: nn.RNNBase, inputs: Tensor, sequences: Sequences, rows: Tensor) -> Tensor:
    """The plain form of `run`: torch's own layer, which on a GPU has a fused kernel."""
    order, inverse = sequences.by_time
    packed = PackedSequence(inputs[rows[order[0]]], torch.tensor(sequences.steps))
    states, _ = layer(packed)
    return states.data[inverse[0]]


class _Loop(torch.autograd.Function):
    """The loop over time, with its gradient written out. `cells` describes the buffers."""

    @staticmethod
    def forward(
        ctx: Any,
        table: Tensor,
        weight: Tensor,
        rows: Tensor,
        sequences: Sequences,
        kind: type[Cell],
    ) -> Tensor:
        """Compute the state at each position.

        Args:
            table: (inputs, directions * GATES * hidden): each input's share of the gates.
            weight: (directions, width, hidden): the previous state's share of the first gates.
            rows: (positions,): the input at each position.
        """
        directions, width, hidden = weight.shape
        direction = torch.arange(directions)[:, None]
        positions = len(rows)
        steps = sequences.steps
        starts = [0, *accumulate(steps[:-1])]
        order, inverse = (index[:directions] for index in sequences.by_time)

        # A rounded product reads past its step's rows, and what it makes of those is dropped.
        rows_read = [rounded(running, table) for running in steps]
        furthest = max(start + count for start, count in zip(starts, rows_read, strict=True))
        size = rounded(furthest, table)

        # The gates start as the inputs' shares. `source` says which share each row has.
        source = torch.zeros(directions, size, dtype=torch.int64)
        source[:, :positions] = rows[order] * directions + direction
        source = source.flatten()
        gates = table.reshape(-1, GATES * hidden).index_select(0, source)
        gates = gates.view(directions, size, -1)
        states = table.new_zeros(directions, size, hidden)
        buffers = gates, states, torch.empty_like(states), torch.empty_like(states)

        cell = kind(steps, *buffers)
        sums = by_step(steps, gates[..., :width])
        recurrent = Multiplier(weight.mT)
        for t in range(len(steps)):
            if t > 0:
                previous = states[:, starts[t - 1] : starts[t - 1] + rows_read[t]]
                recurrent.add_to(sums[t], previous)
            cell.forward(t)

        ctx.save_for_backward(weight, source, *buffers)
        ctx.sequences = sequences
        ctx.starts = starts
        ctx.rows_read = rows_read
        ctx.inputs = len(table)
        ctx.kind = kind
        by_position = (inverse + direction * size).T.flatten()
        return states.view(-1, hidden).index_select(0, by_position).view(positions, -1)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        (d_output,) = grads
        weight, source, gates, states, *spare = ctx.saved_tensors
        directions, width, hidden = weight.shape
        direction = torch.arange(directions)[:, None]
        positions = len(d_output)
        steps = ctx.sequences.steps
        order = ctx.sequences.by_time[0][:directions]

        by_time = (order * directions + direction).flatten()
        d_states = d_output.reshape(-1, hidden).index_select(0, by_time)
        d_states = d_states.view(directions, positions, -1)
        d_gates = torch.empty_like(gates)
        d_gates[:, positions:] = 0
        d_sums = d_gates[..., :width]
        previous = torch.empty_like(states)  # the state that each row's gates were computed from
        previous[:, : steps[0]] = 0
        previous[:, positions:] = 0

        cell = ctx.kind(steps, gates, states, *spare)
        recurrent = Multiplier(weight)
        d_states_at = by_step(steps, d_states)
        d_gates_at = [by_step(steps, d_gate) for d_gate in d_gates.chunk(GATES, 2)]
        previous_at = by_step(steps, previous)
        for t in reversed(range(len(steps))):
            cell.backward(t, d_states_at, *(d_gate[t] for d_gate in d_gates_at))
            if t > 0:
                running = steps[t]
                d_step = d_sums[:, ctx.starts[t] : ctx.starts[t] + ctx.rows_read[t]]
                recurrent.add_to(d_states_at[t - 1][:, :running], d_step)
                previous_at[t].copy_(cell.states[t - 1][:, :running])

        d_weight = torch.stack([outer_sum(d_sums[n], previous[n]) for n in range(directions)])
        d_table = _sum_by_source(d_gates.flatten(0, 1), source, ctx.inputs * directions)
        return d_table.view(ctx.inputs, -1), d_weight, None, None, None


def _sum_by_source(rows: Tensor, source: Tensor, sources: int) -> Tensor:
    """(sources, width): the sum of the rows that have each source.

    A bag sums in fp32, where `index_add_` would lose a frequent word's gradient in bf16.
    """
    counts = source.bincount(minlength=sources)
    starts = counts.cumsum(0) - counts
    return embedding_bag(source.argsort(stable=True), rows, starts, mode="sum")
