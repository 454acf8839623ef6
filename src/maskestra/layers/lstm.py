"""An LSTM over ragged sequences."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from maskestra.data.ragged import Ragged
from maskestra.layers.linear import linear
from maskestra.layers.recurrence import Recurrence


class LSTM(nn.Module):
    """One layer, with the parameters and results of `nn.LSTM` on each sequence alone."""

    def __init__(self, inputs: int, hidden: int, bidirectional: bool = True) -> None:
        super().__init__()
        self.cell = nn.LSTM(inputs, hidden, bidirectional=bidirectional)
        self.suffixes = ["", "_reverse"] if bidirectional else [""]
        for bias in self._each("bias_ih"):
            bias.data[hidden : 2 * hidden] += 1  # the forget gate starts open

    def _each(self, name: str) -> list[Tensor]:
        return [getattr(self.cell, f"{name}_l0{suffix}") for suffix in self.suffixes]

    def forward(self, inputs: Tensor, sequences: Ragged, rows: Tensor | None = None) -> Tensor:
        """The state at each position, (positions, directions * hidden).

        Position k reads `inputs[rows[k]]`, so an input that recurs is projected only once.
        """
        if rows is None:
            rows = torch.arange(len(inputs), device=inputs.device)
        if inputs.device.type != "cpu":
            return self.packed(inputs, sequences, rows)
        bias = torch.cat(self._each("bias_ih")) + torch.cat(self._each("bias_hh"))
        table = linear(inputs, torch.cat(self._each("weight_ih")), bias)
        weight = torch.stack([weight.to(table.dtype) for weight in self._each("weight_hh")])
        return Recurrence.apply(table, rows, weight, sequences)

    def packed(self, inputs: Tensor, sequences: Ragged, rows: Tensor) -> Tensor:
        """The same through `nn.LSTM`, which on a GPU has a fused kernel for packed sequences."""
        order, inverse = sequences.by_time
        packed = PackedSequence(inputs[rows[order[0]]], torch.tensor(sequences.steps))
        return self.cell(packed)[0].data[inverse[0]]

    def step(self, inputs: Tensor, state: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """One step forwards, for generation."""
        gates = linear(inputs, self._each("weight_ih")[0], self._each("bias_ih")[0])
        gates = gates + linear(state, self._each("weight_hh")[0], self._each("bias_hh")[0])
        i, f, g, o = gates.chunk(4, 1)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        return o.sigmoid() * cell.tanh(), cell
