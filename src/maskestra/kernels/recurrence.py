"""A recurrent layer's loop over time on a CPU, with its gradient written out.

oneDNN's fused LSTM needs padded batches, and torch's packed one is several times slower than
its matrix products. This one touches real tokens only, and runs both directions at once.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from maskestra.data.ragged import Ragged, offsets
from maskestra.kernels.cells import Cell, by_step
from maskestra.kernels.products import Multiplier, outer_sum, rounded


class Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, table: Tensor, weight: Tensor, rows: Tensor, sequences: Ragged, kind: type[Cell]
    ) -> Tensor:
        """
        Args:
            table: (inputs, directions * 4 * hidden): each distinct input's share of the gates.
            weight: (directions, width, hidden): the previous state's share of the first gates.
            rows: (positions,): the input at each position.
        """
        directions, width, hidden = weight.shape
        steps, total = sequences.steps, len(rows)
        starts = offsets(steps).tolist()
        order, inverse = (index[:directions] for index in sequences.by_time)
        direction = torch.arange(directions)[:, None]
        # A rounded product reads past its step's rows, and what it makes of those is dropped.
        reach = [rounded(running, table) for running in steps]
        size = rounded(max(map(sum, zip(starts, reach, strict=False))), table)
        source = torch.zeros(directions, size, dtype=torch.int64)
        source[:, :total] = rows[order] * directions + direction
        gates = table.reshape(-1, 4 * hidden).index_select(0, source.flatten())
        gates = gates.view(directions, size, -1)
        states = table.new_zeros(directions, size, hidden)
        buffers = gates, states, torch.empty_like(states), torch.empty_like(states)

        cell, (sums,) = kind(steps, *buffers), by_step(steps, gates[..., :width])
        recurrent = Multiplier(weight.mT)
        for t in range(len(steps)):
            if t:
                previous = states[:, starts[t - 1] : starts[t - 1] + reach[t]]
                recurrent.add_to(sums[t], previous)
            cell.forward(t)

        ctx.save_for_backward(weight, source, *buffers)
        ctx.sequences, ctx.reach, ctx.inputs, ctx.kind = sequences, reach, len(table), kind
        places = (inverse + direction * size).T.flatten()
        return states.view(-1, hidden).index_select(0, places).view(total, -1)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        weight, source, gates, states, *spare = ctx.saved_tensors
        directions, width, hidden = weight.shape
        steps, total = ctx.sequences.steps, len(grads[0])
        starts = offsets(steps).tolist()
        direction = torch.arange(directions)[:, None]
        places = (ctx.sequences.by_time[0][:directions] * directions + direction).flatten()
        d_states = grads[0].reshape(-1, hidden).index_select(0, places).view(directions, total, -1)
        d_gates = torch.empty_like(gates)
        d_gates[:, total:] = 0
        d_sums = d_gates[..., :width]
        before = torch.empty_like(states)  # the state that each row's gates were computed from
        before[:, : steps[0]] = before[:, total:] = 0

        cell, recurrent = ctx.kind(steps, gates, states, *spare), Multiplier(weight)
        d_state, state_before, *d_each = by_step(steps, d_states, before, *d_gates.chunk(4, 2))
        for t in reversed(range(len(steps))):
            cell.backward(t, d_state, *(d_gate[t] for d_gate in d_each))
            if t:
                running, d_step = steps[t], d_sums[:, starts[t] : starts[t] + ctx.reach[t]]
                recurrent.add_to(d_state[t - 1][:, :running], d_step)
                state_before[t].copy_(cell.states[t - 1][:, :running])

        d_weight = torch.stack([*map(outer_sum, d_sums, before)])
        # A bag sums in fp32, where `index_add_` would lose a frequent word's gradient in bf16.
        counts = source.flatten().bincount(minlength=ctx.inputs * directions)
        members, firsts = source.flatten().argsort(stable=True), counts.cumsum(0) - counts
        d_table = embedding_bag(members, d_gates.flatten(0, 1), firsts, mode="sum")
        return d_table.view(ctx.inputs, -1), d_weight, None, None, None
