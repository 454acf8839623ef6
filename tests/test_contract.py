"""What every pair of a registered encoder and head must do. A new class joins by being defined."""

import pytest
import torch
from planted import TINY, flat, hearings, masked_of, needs_cuda, network_for
from torch.testing import assert_close

from maskestra.encoders import Encoder
from maskestra.heads import Head, NextHead
from maskestra.model.folder import load_model, save_model
from maskestra.model.predictor import Predictor
from maskestra.training.module import adamw

DIALOGUES = sorted(hearings(), key=lambda dialogue: len(dialogue.utterances))[::2]
ENCODERS = [
    (name, kind)
    for name, encoder in Encoder.registry.items()
    for kind in (["bert", "t5"] if "checkpoint" in encoder().settings() else [None])
]
HEADS = [(name, {}) for name in Head.registry]
HEADS += [
    ("TagHead", {"crf": True, "roles": ["judge"]}),
    ("TagHead", {"level": "dialogue", "field": "topic", "use_references": True}),
    ("SummaryHead", {"shortcut": True}),
]


def can_pair(encoder, head):
    """`fit` refuses the others. See training/test_solving.py."""
    needs_tokens = Head.registry[head[0]].reads_tokens or head[1].get("use_references")
    return Encoder.registry[encoder[0]].has_tokens or not needs_tokens


def name_of(part):
    name, detail = part
    return "-".join([name, *([detail] if isinstance(detail, str) else detail or ())])


PAIRS = [(encoder, head) for encoder in ENCODERS for head in HEADS if can_pair(encoder, head)]
pytestmark = pytest.mark.parametrize(("encoder", "head"), PAIRS, ids=name_of)


def shrunk(kind, **settings):
    return kind(**{name: x for name, x in (TINY | settings).items() if name in kind().settings()})


@pytest.fixture
def network(encoder, head, checkpoint):
    name, kind = encoder
    heads = {"it": shrunk(Head.registry[head[0]], most_tokens=24, distance=4, **head[1])}
    encoder = shrunk(Encoder.registry[name], checkpoint=kind and checkpoint(kind), context=16)
    return network_for(DIALOGUES, heads, window=12, encoder=encoder)


def mean_loss(network, batch):
    loss = network(batch)["it"]
    return loss.total / loss.count


def test_it_overfits_a_tiny_set_with_a_gradient_for_every_parameter(network):
    batch = network.recipe.collate(masked_of(network, DIALOGUES))
    optimizer, reached = torch.optim.Adam(network.parameters(), 0.01), set()
    first = mean_loss(network, batch).item()
    for _ in range(150):
        optimizer.zero_grad()
        loss = mean_loss(network, batch)
        loss.backward()
        reached |= {n for n, p in network.named_parameters() if p.grad is not None and p.grad.any()}
        optimizer.step()
        if loss < first / 8:
            break
    assert loss < first / 8
    unreached = {name for name, x in network.named_parameters() if x.requires_grad} - reached
    if isinstance(network.heads["it"], NextHead):  # it reads no state in context
        own = network.encoder(batch.inputs).own.square().sum()
        weights = {n: x for n, x in network.encoder.named_parameters("encoder") if x.requires_grad}
        gradients = torch.autograd.grad(own, list(weights.values()), allow_unused=True)
        named = zip(weights, gradients, strict=True)
        unreached -= {name for name, gradient in named if gradient is None}
    assert not unreached


@torch.no_grad()
def test_it_ignores_padding_and_batch_companions(network):
    masked = masked_of(network, DIALOGUES)
    together = network(network.recipe.collate(masked))["it"]
    alone = [network(network.recipe.collate([one]))["it"] for one in masked if one.targets]
    assert_close(together.total, sum(loss.total for loss in alone), rtol=1e-5, atol=1e-4)
    if network.predicting:
        model = Predictor(network)
        each = [result for dialogue in DIALOGUES for result in model.predict([dialogue], True)]
        assert flat(list(model.predict(DIALOGUES, True))) == pytest.approx(flat(each), abs=1e-5)


@torch.no_grad()
def test_it_is_the_same_after_save_and_load(network, tmp_path):
    for weight in network.parameters():
        weight += torch.randn_like(weight) * 0.05  # so that no initial value passes for a saved one
    save_model(network, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    losses = (mean_loss(n, n.recipe.collate(masked_of(n, DIALOGUES))) for n in (network, loaded))
    assert next(losses) == next(losses)
    if network.predicting:
        before, after = (list(Predictor(n).predict(DIALOGUES, True)) for n in (network, loaded))
        assert before == after != DIALOGUES


@needs_cuda
def test_a_gpu_gives_the_loss_gradients_and_predictions_of_a_cpu(network, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    for module in network.modules():
        if isinstance(module, torch.nn.RNNBase):
            module.train()  # cuDNN has no backward pass otherwise
    batch, results = network.recipe.collate(masked_of(network, DIALOGUES)), []
    for device in ("cpu", "cuda"):
        loss = mean_loss(network.to(device), batch.to(device))
        gradients = torch.autograd.grad(loss, [x for x in network.parameters() if x.requires_grad])
        results.append([loss, *gradients])
    assert_close(*results, check_device=False, rtol=1e-3, atol=1e-4)
    if network.predicting:
        cpu, gpu = (list(Predictor(network, d).predict(DIALOGUES, True)) for d in ("cpu", "cuda"))
        assert flat(gpu) == pytest.approx(flat(cpu), abs=1e-3)


@needs_cuda
def test_a_step_in_bf16_never_waits_for_the_gpu(network):
    if network.encoder.reads_text:
        pytest.skip("Its n-grams and its cache are on the host.")
    batch = network.recipe.collate(masked_of(network, DIALOGUES))
    optimizer = adamw(network.to("cuda").train(), 1e-3, 0.01, {})
    torch.cuda.set_sync_debug_mode("error")
    try:
        with torch.autocast("cuda", torch.bfloat16):
            loss = mean_loss(network, batch.to("cuda"))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(weight.isfinite().all() for weight in network.parameters())
