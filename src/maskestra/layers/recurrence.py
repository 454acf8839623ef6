"""The LSTM's loop over time on a CPU, with its gradient written out.

oneDNN's fused LSTM needs padded batches, and torch's packed one is several times slower than
its matrix products. This one touches real tokens only, and runs both directions at once.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from maskestra.data.ragged import Ragged, offsets
from maskestra.layers.linear import rounded

sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
tanh_backward = torch.ops.aten.tanh_backward.grad_input


class Recurrence(torch.autograd.Function):
    """Buffers are (directions, rows, width), with the rows in order of time step."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor, weight: Tensor, sequences: Ragged) -> Tensor:
        """
        Args:
            table: (inputs, directions * 4 * hidden): each distinct input's share of the gates.
            rows: (positions,): the input at each position.
            weight: (directions, 4 * hidden, hidden), with gates in `nn.LSTM`'s order.
        """
        directions, _, hidden = weight.shape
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
        cells, squashed = (table.new_empty(directions, size, hidden) for _ in range(2))
        states = torch.zeros_like(cells)

        z, z_if, i, f, g, o = _by_step(steps, gates, gates[..., : 2 * hidden], *gates.chunk(4, 2))
        c, tanh_c, h = _by_step(steps, cells, squashed, states)
        transposed = weight.mT.contiguous()
        for t, running in enumerate(steps):
            if t:
                previous = states[:, starts[t - 1] : starts[t - 1] + reach[t]]
                z[t].add_(torch.bmm(previous, transposed)[:, :running])
            z_if[t].sigmoid_()
            torch.mul(i[t], g[t].tanh_(), out=c[t])
            if t:
                c[t].addcmul_(f[t], c[t - 1][:, :running])
            torch.mul(o[t].sigmoid_(), torch.tanh(c[t], out=tanh_c[t]), out=h[t])

        ctx.save_for_backward(gates, cells, squashed, states, weight, source)
        ctx.sequences, ctx.reach, ctx.inputs = sequences, reach, len(table)
        places = (inverse + direction * size).T.flatten()
        return states.view(-1, hidden).index_select(0, places).view(total, -1)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, Tensor, None]:
        gates, cells, squashed, states, weight, source = ctx.saved_tensors
        directions, _, hidden = states.shape
        steps, total = ctx.sequences.steps, len(grads[0])
        starts = offsets(steps).tolist()
        direction = torch.arange(directions)[:, None]
        places = (ctx.sequences.by_time[0][:directions] * directions + direction).flatten()
        d_states = grads[0].reshape(-1, hidden).index_select(0, places).view(directions, total, -1)
        d_gates = torch.empty_like(gates)
        d_gates[:, total:] = 0
        before = torch.empty_like(states)  # the state that each row's gates were computed from
        before[:, : steps[0]] = before[:, total:] = 0

        i, f, g, o, d_i, d_f, d_g, d_o = _by_step(steps, *gates.chunk(4, 2), *d_gates.chunk(4, 2))
        c, tanh_c, h, d_h, h_before = _by_step(steps, cells, squashed, states, d_states, before)
        carried = None
        for t in reversed(range(len(steps))):
            running = steps[t]
            sigmoid_backward(d_h[t] * tanh_c[t], o[t], grad_input=d_o[t])
            d_c = d_h[t] * o[t]
            tanh_backward(d_c, tanh_c[t], grad_input=d_c)
            if carried is not None:
                d_c[:, : steps[t + 1]].add_(carried)
            sigmoid_backward(d_c * g[t], i[t], grad_input=d_i[t])
            tanh_backward(d_c * i[t], g[t], grad_input=d_g[t])
            if t == 0:
                d_f[t].zero_()
                break
            sigmoid_backward(d_c * c[t - 1][:, :running], f[t], grad_input=d_f[t])
            carried = d_c.mul_(f[t])
            d_z = d_gates[:, starts[t] : starts[t] + ctx.reach[t]]
            d_h[t - 1][:, :running].add_(torch.bmm(d_z, weight)[:, :running])
            h_before[t].copy_(h[t - 1][:, :running])

        d_weight = torch.stack([d.T @ state for d, state in zip(d_gates, before, strict=True)])
        # A bag sums in fp32, where `index_add_` would lose a frequent word's gradient in bf16.
        counts = source.flatten().bincount(minlength=ctx.inputs * directions)
        members = source.flatten().argsort(stable=True)
        d_table = embedding_bag(
            members, d_gates.flatten(0, 1), counts.cumsum(0) - counts, mode="sum"
        )
        return d_table.view(ctx.inputs, -1), None, d_weight, None


def _by_step(steps: list[int], *buffers: Tensor) -> list[tuple[Tensor, ...]]:
    return [buffer[:, : sum(steps)].split_with_sizes(steps, 1) for buffer in buffers]
