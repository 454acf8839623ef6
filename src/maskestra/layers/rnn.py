"""Recurrent layers over ragged sequences."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from maskestra.data.ragged import Ragged
from maskestra.kernels.cells import Cell, GRUCell, LSTMCell
from maskestra.kernels.products import linear
from maskestra.kernels.recurrence import Recurrence


class RNN(nn.Module):
    """One layer, with the parameters and results of torch's own on each sequence alone."""

    kind: ClassVar[type[Cell]]

    def __init__(self, cell: nn.LSTM | nn.GRU) -> None:
        super().__init__()
        self.cell = cell
        self.suffixes = ["", "_reverse"] if cell.bidirectional else [""]

    def _each(self, name: str) -> list[Tensor]:
        return [getattr(self.cell, f"{name}_l0{suffix}") for suffix in self.suffixes]

    def _table(self, inputs: Tensor) -> Tensor:
        """Each input's share of the gates."""
        raise NotImplementedError

    def forward(self, inputs: Tensor, sequences: Ragged, rows: Tensor | None = None) -> Tensor:
        """The state at each position, (positions, directions * hidden).

        Position k reads `inputs[rows[k]]`, so an input that recurs is projected only once. Without
        a gradient, a whole sequence that recurs is read only once.
        """
        if rows is None:
            rows = torch.arange(len(inputs), device=inputs.device)
        if inputs.device.type != "cpu":
            return self.packed(inputs, sequences, rows)
        table = self._table(inputs)
        weight = torch.stack([weight.to(table.dtype) for weight in self._each("weight_hh")])
        if torch.is_grad_enabled():  # shuffled windows share too little to pay for the search
            return Recurrence.apply(table, weight, rows, sequences, self.kind)
        distinct, copy_of = sequences.distinct(rows.numpy())
        own, shorter = sequences.select(distinct)
        states = Recurrence.apply(table, weight, rows[own], shorter, self.kind)
        return (
            states if len(own) == len(rows) else states.index_select(0, shorter.select(copy_of)[0])
        )

    def packed(self, inputs: Tensor, sequences: Ragged, rows: Tensor) -> Tensor:
        """The same through torch's layer, which on a GPU has a fused kernel for packed input."""
        order, inverse = sequences.by_time
        packed = PackedSequence(inputs[rows[order[0]]], torch.tensor(sequences.steps))
        return self.cell(packed)[0].data[inverse[0]]


class LSTM(RNN):
    kind = LSTMCell

    def __init__(self, inputs: int, hidden: int, bidirectional: bool = True) -> None:
        super().__init__(nn.LSTM(inputs, hidden, bidirectional=bidirectional))
        for bias in self._each("bias_ih"):
            bias.data[hidden : 2 * hidden] += 1  # the forget gate starts open

    def _table(self, inputs: Tensor) -> Tensor:
        bias = torch.cat(self._each("bias_ih")) + torch.cat(self._each("bias_hh"))
        return linear(inputs, torch.cat(self._each("weight_ih")), bias)

    def step(self, inputs: Tensor, state: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """One step of a one-way LSTM, for generation."""
        i, f, g, o = (self._table(inputs) + linear(state, self._each("weight_hh")[0])).chunk(4, 1)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        return o.sigmoid() * cell.tanh(), cell


class GRU(RNN):
    kind = GRUCell

    def __init__(self, inputs: int, hidden: int, bidirectional: bool = True) -> None:
        super().__init__(nn.GRU(inputs, hidden, bidirectional=bidirectional))

    def _table(self, inputs: Tensor) -> Tensor:
        shares = linear(
            inputs, torch.cat(self._each("weight_ih")), torch.cat(self._each("bias_ih"))
        )
        shares = shares.unflatten(1, (len(self.suffixes), 3, -1))
        bias = torch.stack(self._each("bias_hh")).unflatten(1, (3, -1)).to(shares.dtype)
        from_state = bias[:, 2:].expand(len(inputs), -1, -1, -1)
        gates = [shares[:, :, :2] + bias[:, :2], from_state, shares[:, :, 2:]]
        return torch.cat(gates, 2).flatten(1)


def last_states(states: Tensor, sequences: Ragged) -> Tensor:
    """Of a bidirectional layer: each direction's state once it has read the whole sequence."""
    first, last = sequences.ends(states)
    return torch.cat([last.chunk(2, 1)[0], first.chunk(2, 1)[1]], 1)
