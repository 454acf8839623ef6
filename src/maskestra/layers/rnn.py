"""Recurrent layers over sequences of unequal length."""

import torch
from torch import Tensor, nn

from maskestra.data.ragged import Ragged
from maskestra.kernels import recurrence
from maskestra.kernels.products import linear


class RNN(nn.Module):
    """One of torch's recurrent layers, which reads each sequence as if it were alone."""

    def __init__(self, cell: nn.LSTM | nn.GRU) -> None:
        super().__init__()
        self.cell = cell

    def forward(self, inputs: Tensor, sequences: Ragged, rows: Tensor | None = None) -> Tensor:
        """The state at each position, (positions, directions * hidden).

        Position k reads `inputs[rows[k]]`, so an input that recurs need be given only once.
        Without `rows`, it reads `inputs[k]`.
        """
        if rows is None:
            rows = torch.arange(len(inputs), device=inputs.device)
        return recurrence.run(self.cell, inputs, sequences, rows)


class LSTM(RNN):
    """A one-layer LSTM, whose forget gate starts open."""

    def __init__(self, inputs: int, hidden: int, bidirectional: bool = True) -> None:
        super().__init__(nn.LSTM(inputs, hidden, bidirectional=bidirectional))
        forget_gate = slice(hidden, 2 * hidden)
        for name, parameter in self.cell.named_parameters():
            if name.startswith("bias_ih"):
                parameter.data[forget_gate] += 1

    def step(self, inputs: Tensor, state: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The next state and memory of a one-way LSTM, for generation."""
        weights = dict(self.cell.named_parameters())
        bias = weights["bias_ih_l0"] + weights["bias_hh_l0"]
        from_inputs = linear(inputs, weights["weight_ih_l0"], bias)
        from_state = linear(state, weights["weight_hh_l0"])
        input_gate, forget_gate, candidate, output_gate = (from_inputs + from_state).chunk(4, 1)
        memory = forget_gate.sigmoid() * memory + input_gate.sigmoid() * candidate.tanh()
        return output_gate.sigmoid() * memory.tanh(), memory


class GRU(RNN):
    """A one-layer GRU."""

    def __init__(self, inputs: int, hidden: int, bidirectional: bool = True) -> None:
        super().__init__(nn.GRU(inputs, hidden, bidirectional=bidirectional))


def last_states(states: Tensor, sequences: Ragged) -> Tensor:
    """Each direction's state in a bidirectional layer, once it has read the whole sequence."""
    first, last = sequences.ends(states)
    forwards, _ = last.chunk(2, 1)
    _, backwards = first.chunk(2, 1)
    return torch.cat([forwards, backwards], 1)
