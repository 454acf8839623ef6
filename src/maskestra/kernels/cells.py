"""One time step of an LSTM or a GRU, forwards and backwards, in place on shared buffers.

A buffer is (directions, rows, width), with its rows in order of time step. Step `t` holds the
sequences that are still running, longest first, so it continues the first rows of step `t - 1`.
"""

import torch
from torch import Tensor

sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
tanh_backward = torch.ops.aten.tanh_backward.grad_input


def tanh(values: Tensor, out: Tensor) -> Tensor:
    """In fp32 through the sigmoid, which on AMD's CPUs is four times as fast as MKL's tanh."""
    if values.dtype != torch.float32:
        return torch.tanh(values, out=out)
    return torch.mul(values, 2, out=out).sigmoid_().mul_(2).sub_(1)


def by_step(steps: list[int], *buffers: Tensor) -> list[tuple[Tensor, ...]]:
    return [buffer[:, : sum(steps)].split_with_sizes(steps, 1) for buffer in buffers]


class Cell:
    """Has four gates. `forward` leaves in them what `backward` needs."""

    def __init__(self, steps: list[int], gates: Tensor, states: Tensor, *spare: Tensor) -> None:
        self.steps = steps
        self.gates, self.spare = by_step(steps, *gates.chunk(4, 2)), by_step(steps, *spare)
        self.first_two, self.states = by_step(steps, gates.chunk(2, 2)[0], states)
        self.carried: Tensor | None = None

    def forward(self, t: int) -> None:
        """From the gates' sums to the state."""
        raise NotImplementedError

    def backward(self, t: int, d_states: tuple[Tensor, ...], *d_gates: Tensor) -> None:
        """From the state's gradient to those of the gates' sums."""
        raise NotImplementedError


class LSTMCell(Cell):
    """The gates are input, forget, candidate and output."""

    def forward(self, t: int) -> None:
        (i, f, g, o), (c, tanh_c) = self.gates, self.spare
        self.first_two[t].sigmoid_()
        torch.mul(i[t], tanh(g[t], g[t]), out=c[t])
        if t:
            c[t].addcmul_(f[t], c[t - 1][:, : self.steps[t]])
        torch.mul(o[t].sigmoid_(), tanh(c[t], tanh_c[t]), out=self.states[t])

    def backward(self, t: int, d_states: tuple[Tensor, ...], *d_gates: Tensor) -> None:
        (i, f, g, o), (c, tanh_c), (d_i, d_f, d_g, d_o) = self.gates, self.spare, d_gates
        sigmoid_backward(d_states[t] * tanh_c[t], o[t], grad_input=d_o)
        d_c = d_states[t] * o[t]
        tanh_backward(d_c, tanh_c[t], grad_input=d_c)
        if self.carried is not None:
            d_c[:, : self.steps[t + 1]].add_(self.carried)
        sigmoid_backward(d_c * g[t], i[t], grad_input=d_i)
        tanh_backward(d_c * i[t], g[t], grad_input=d_g)
        if t:
            sigmoid_backward(d_c * c[t - 1][:, : self.steps[t]], f[t], grad_input=d_f)
            self.carried = d_c.mul_(f[t])
        else:
            d_f.zero_()


class GRUCell(Cell):
    """The gates are reset, update, and the state's and the input's share of the candidate."""

    def _previous(self, t: int) -> Tensor:
        return self.states[t - 1][:, : self.steps[t]] if t else torch.zeros_like(self.states[0])

    def forward(self, t: int) -> None:
        r, z, from_state, n = self.gates
        self.first_two[t].sigmoid_()
        tanh(n[t].addcmul_(r[t], from_state[t]), n[t])
        torch.lerp(n[t], self._previous(t), z[t], out=self.states[t])

    def backward(self, t: int, d_states: tuple[Tensor, ...], *d_gates: Tensor) -> None:
        (r, z, from_state, n), (d_r, d_z, d_from_state, d_n) = self.gates, d_gates
        kept = d_states[t] * z[t]
        tanh_backward(d_states[t] - kept, n[t], grad_input=d_n)
        torch.mul(d_n, r[t], out=d_from_state)
        sigmoid_backward(d_n * from_state[t], r[t], grad_input=d_r)
        sigmoid_backward((self._previous(t) - n[t]).mul_(d_states[t]), z[t], grad_input=d_z)
        if t:
            d_states[t - 1][:, : self.steps[t]].add_(kept)
