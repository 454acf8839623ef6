"""Another torch may lack a private operator, or have one that raises or gives other numbers."""

from types import SimpleNamespace

import pytest
import torch
from gradients import with_gradients
from torch.testing import assert_close

from maskestra.data.ragged import Ragged
from maskestra.kernels import activations, onednn
from maskestra.kernels.hardware import has_bf16
from maskestra.layers.rnn import GRU, LSTM

PROBES = [
    onednn.works,
    onednn.allows_bf16,
    activations.backward_of_sigmoid,
    activations.backward_of_tanh,
]
ONEDNN = ["_linear_pointwise", "_reorder_linear_weight", "_is_mkldnn_bf16_supported"]
FAULTS = ["missing", "raises", "differs"]


@pytest.fixture(autouse=True)
def probed_afresh():
    for probe in PROBES:
        probe.cache_clear()
    yield
    for probe in PROBES:
        probe.cache_clear()


def raising(*_, **__):
    raise RuntimeError("expected other arguments")


def with_fault(operators, name, fault, other):
    """A stand-in for a namespace of operators, in which one has a fault."""
    if fault == "missing":
        del operators[name]
    else:
        operators[name] = raising if fault == "raises" else other
    return SimpleNamespace(**operators)


def break_onednn(monkeypatch, name, fault):
    operators = {name: getattr(torch.ops.mkldnn, name) for name in ONEDNN}
    real = operators[name]

    def other(*arguments):
        if not arguments:
            return "unsupported"
        return real(arguments[0] * 1.5, *arguments[1:])

    monkeypatch.setattr(torch.ops, "mkldnn", with_fault(operators, name, fault, other))


def assert_equals_torchs_own_layer(kind, bf16=False):
    """The layer is large enough for its products to go to oneDNN."""
    torch.manual_seed(0)
    lengths = [5, 3] * 40
    layer, inputs = kind(96, 96), torch.randn(sum(lengths), 96, requires_grad=True)
    leaves = [inputs, *layer.parameters()]
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        output = layer(inputs, Ragged(lengths))
    alone = torch.cat([layer.cell(sequence)[0] for sequence in inputs.split(lengths)])
    results = with_gradients(output, leaves), with_gradients(alone, leaves)
    for found, true in zip(*results, strict=True):
        assert (found - true).norm() <= (0.03 if bf16 else 1e-5) * true.norm()


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ONEDNN)
def test_layers_are_right_without_onednns_operators(monkeypatch, name, fault, bf16):
    break_onednn(monkeypatch, name, fault)
    assert_equals_torchs_own_layer(LSTM, bf16)
    assert not onednn.works(torch.bfloat16)


@pytest.mark.parametrize("kind", [LSTM, GRU])
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["sigmoid_backward", "tanh_backward"])
def test_gradients_are_right_without_the_fused_operators(monkeypatch, name, fault, kind):
    real = getattr(torch.ops.aten, name).grad_input

    def other(d_output, output, *, grad_input):
        return real(output, d_output, grad_input=grad_input)

    overloads = with_fault({"grad_input": real}, "grad_input", fault, other)
    monkeypatch.setattr(torch.ops.aten, name, overloads)
    assert_equals_torchs_own_layer(kind)


@pytest.mark.parametrize("fault", FAULTS)
def test_bf16_is_not_chosen_if_onednn_cannot_say(monkeypatch, fault):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": True}, raising=False)
    break_onednn(monkeypatch, "_is_mkldnn_bf16_supported", fault)
    assert has_bf16("cpu") is False


@pytest.mark.parametrize("fault", FAULTS)
def test_bf16_is_not_chosen_if_torch_cannot_list_the_cpus_instructions(monkeypatch, fault):
    monkeypatch.setattr(onednn, "allows_bf16", lambda: True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": True}, raising=False)
    assert has_bf16("cpu") is True
    if fault == "missing":
        monkeypatch.delattr(torch.cpu, "get_capabilities")
    else:
        stand_in = raising if fault == "raises" else lambda: ["amx_bf16"]
        monkeypatch.setattr(torch.cpu, "get_capabilities", stand_in)
    assert has_bf16("cpu") is False


@pytest.mark.parametrize(
    "context", [torch.inference_mode(), torch.autocast("cpu")], ids=["inference", "autocast"]
)
def test_the_pinned_torch_passes_the_probes_which_draw_no_random_numbers(context):
    """A probe that failed by mistake would cost only speed, and no other test would notice."""
    has_avx = "AVX" in torch.backends.cpu.get_cpu_capability()
    has_onednn = has_avx and torch.backends.mkldnn.is_available()
    before = torch.get_rng_state()
    with context:
        assert onednn.works(torch.float32) == has_onednn
        assert onednn.works(torch.bfloat16) == (has_onednn and onednn.allows_bf16())
        assert activations.backward_of_sigmoid() is torch.ops.aten.sigmoid_backward.grad_input
        assert activations.backward_of_tanh() is torch.ops.aten.tanh_backward.grad_input
    assert_close(torch.get_rng_state(), before)
