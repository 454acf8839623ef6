"""Quick forms of the sigmoid, the tanh and their gradients. Most write into a given buffer."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from maskestra.kernels import probe
from maskestra.kernels.precision import without_autocast

# Is called as `backward(d_output, output, grad_input=buffer)`.
Backward = Callable[..., Tensor]


def tanh(values: Tensor, out: Tensor) -> Tensor:
    """What `torch.tanh` gives.

    In fp32 it goes through the sigmoid, which on AMD's CPUs is four times as fast as MKL's tanh.
    """
    if values.dtype != torch.float32:
        return torch.tanh(values, out=out)
    return torch.mul(values, 2, out=out).sigmoid_().mul_(2).sub_(1)  # 2 sigmoid(2x) - 1


def additive_scores(keys: Tensor, vector: Tensor) -> Tensor:
    """tanh(keys) @ vector, plus a constant that a softmax ignores. The sigmoid is quicker."""
    with without_autocast(keys):
        return (2 * keys).sigmoid() @ (2 * vector)


def plain_sigmoid_backward(d_output: Tensor, output: Tensor, *, grad_input: Tensor) -> Tensor:
    """Write the gradient of a sigmoid's input, given its output."""
    return torch.mul(d_output, output * (1 - output), out=grad_input)


def plain_tanh_backward(d_output: Tensor, output: Tensor, *, grad_input: Tensor) -> Tensor:
    """Write the gradient of a tanh's input, given its output."""
    return torch.mul(d_output, 1 - output.square(), out=grad_input)


@cache
def backward_of_sigmoid() -> Backward:
    """torch's private operator, which makes one pass, if it works; otherwise the plain form."""
    return _fused("sigmoid_backward", plain_sigmoid_backward)


@cache
def backward_of_tanh() -> Backward:
    """The same choice as `backward_of_sigmoid`, for the tanh."""
    return _fused("tanh_backward", plain_tanh_backward)


def _fused(name: str, plain: Backward) -> Backward:
    d_output, output = probe.sample(2, 3, 5)

    def operator() -> Backward:
        return getattr(torch.ops.aten, name).grad_input

    def written_by(backward: Backward) -> Tensor:
        buffer = torch.zeros_like(output).repeat(1, 2)
        backward(d_output, output, grad_input=buffer[:, :5])  # the cells write into such slices
        return buffer

    agrees = probe.gives(lambda: written_by(operator()), written_by(plain), tolerance=1e-5)
    return operator() if agrees else plain
