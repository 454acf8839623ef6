"""One time step of an LSTM or a GRU, forwards and backwards, in place on shared buffers.

A buffer is (directions, rows, width), with its rows in order of time step. Step `t` holds the
sequences that are still running, longest first, so it continues the first rows of step `t - 1`.

The gates have the letters of torch's documentation, and `d_x` is the gradient of `x`.
"""

import torch
from torch import Tensor, nn

from maskestra.kernels.activations import backward_of_sigmoid, backward_of_tanh, tanh
from maskestra.kernels.products import linear

GATES = 4  # a GRU has four too, since its candidate's two shares are kept apart


def by_step(steps: list[int], buffer: Tensor) -> tuple[Tensor, ...]:
    """A view of the buffer for each time step."""
    return buffer[:, : sum(steps)].split_with_sizes(steps, 1)


def each_direction(layer: nn.RNNBase, name: str) -> list[Tensor]:
    """A parameter of torch's layer, such as "weight_ih", for each of its directions."""
    suffixes = ["", "_reverse"] if layer.bidirectional else [""]
    return [getattr(layer, f"{name}_l0{suffix}") for suffix in suffixes]


class Cell:
    """Views of the buffers for each step. `forward` leaves in them what `backward` needs."""

    def __init__(self, steps: list[int], gates: Tensor, states: Tensor, *spare: Tensor) -> None:
        self.steps = steps
        self.gates = [by_step(steps, gate) for gate in gates.chunk(GATES, 2)]
        self.first_two_gates = by_step(steps, gates.chunk(2, 2)[0])  # both take a sigmoid
        self.states = by_step(steps, states)
        self.spare = [by_step(steps, buffer) for buffer in spare]

    @staticmethod
    def project(layer: nn.RNNBase, inputs: Tensor) -> Tensor:
        """(inputs, directions * GATES * hidden): each input's share of the gates, with biases."""
        raise NotImplementedError

    def forward(self, t: int) -> None:
        """Compute the state of step `t` from the sums in its gates."""
        raise NotImplementedError

    def backward(self, t: int, d_states: tuple[Tensor, ...], *d_gates: Tensor) -> None:
        """Compute the gradients of step `t`'s gate sums from the gradient of its state."""
        raise NotImplementedError


class LSTMCell(Cell):
    """The gates are input (i), forget (f), candidate (g) and output (o). The memory is c."""

    d_previous_c: Tensor | None = None  # what a step's `backward` hands to the step before it

    @staticmethod
    def project(layer: nn.RNNBase, inputs: Tensor) -> Tensor:
        weight = torch.cat(each_direction(layer, "weight_ih"))
        input_bias = torch.cat(each_direction(layer, "bias_ih"))
        state_bias = torch.cat(each_direction(layer, "bias_hh"))
        return linear(inputs, weight, input_bias + state_bias)

    def forward(self, t: int) -> None:
        i, f, g, o = self.gates
        c, tanh_c = self.spare
        self.first_two_gates[t].sigmoid_()
        tanh(g[t], out=g[t])
        o[t].sigmoid_()

        # c = i g + f c_previous
        torch.mul(i[t], g[t], out=c[t])
        if t > 0:
            c[t].addcmul_(f[t], c[t - 1][:, : self.steps[t]])

        # h = o tanh(c)
        tanh(c[t], out=tanh_c[t])
        torch.mul(o[t], tanh_c[t], out=self.states[t])

    def backward(self, t: int, d_states: tuple[Tensor, ...], *d_gates: Tensor) -> None:
        sigmoid_backward, tanh_backward = backward_of_sigmoid(), backward_of_tanh()
        i, f, g, o = self.gates
        c, tanh_c = self.spare
        d_i, d_f, d_g, d_o = d_gates

        sigmoid_backward(d_states[t] * tanh_c[t], o[t], grad_input=d_o)
        d_c = d_states[t] * o[t]
        tanh_backward(d_c, tanh_c[t], grad_input=d_c)
        if self.d_previous_c is not None:
            d_c[:, : self.steps[t + 1]].add_(self.d_previous_c)

        sigmoid_backward(d_c * g[t], i[t], grad_input=d_i)
        tanh_backward(d_c * i[t], g[t], grad_input=d_g)
        if t > 0:
            sigmoid_backward(d_c * c[t - 1][:, : self.steps[t]], f[t], grad_input=d_f)
            self.d_previous_c = d_c.mul_(f[t])
        else:
            d_f.zero_()


class GRUCell(Cell):
    """The gates are reset (r), update (z), and the state's and the input's share of the
    candidate (n)."""

    @staticmethod
    def project(layer: nn.RNNBase, inputs: Tensor) -> Tensor:
        weights = each_direction(layer, "weight_ih")
        input_bias = torch.cat(each_direction(layer, "bias_ih"))
        shares = linear(inputs, torch.cat(weights), input_bias)
        shares = shares.unflatten(1, (len(weights), 3, -1))  # (inputs, directions, 3, hidden)

        state_bias = torch.stack(each_direction(layer, "bias_hh"))
        state_bias = state_bias.unflatten(1, (3, -1)).to(shares.dtype)  # (directions, 3, hidden)
        reset_and_update = shares[:, :, :2] + state_bias[:, :2]
        from_state = state_bias[:, 2:].expand(len(inputs), -1, -1, -1)
        from_input = shares[:, :, 2:]
        return torch.cat([reset_and_update, from_state, from_input], 2).flatten(1)

    def _previous_state(self, t: int) -> Tensor:
        if t == 0:
            return torch.zeros_like(self.states[0])
        return self.states[t - 1][:, : self.steps[t]]

    def forward(self, t: int) -> None:
        r, z, from_state, n = self.gates
        self.first_two_gates[t].sigmoid_()

        # n = tanh(from_input + r from_state)
        n[t].addcmul_(r[t], from_state[t])
        tanh(n[t], out=n[t])

        # h = (1 - z) n + z h_previous
        torch.lerp(n[t], self._previous_state(t), z[t], out=self.states[t])

    def backward(self, t: int, d_states: tuple[Tensor, ...], *d_gates: Tensor) -> None:
        sigmoid_backward, tanh_backward = backward_of_sigmoid(), backward_of_tanh()
        r, z, from_state, n = self.gates
        d_r, d_z, d_from_state, d_n = d_gates

        d_previous = d_states[t] * z[t]
        tanh_backward(d_states[t] - d_previous, n[t], grad_input=d_n)
        torch.mul(d_n, r[t], out=d_from_state)
        sigmoid_backward(d_n * from_state[t], r[t], grad_input=d_r)
        difference = self._previous_state(t) - n[t]
        sigmoid_backward(difference.mul_(d_states[t]), z[t], grad_input=d_z)
        if t > 0:
            d_states[t - 1][:, : self.steps[t]].add_(d_previous)
