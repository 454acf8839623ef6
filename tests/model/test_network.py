import pytest
import torch
from planted import batch_of, hearings, masked_of, network_for
from torch.testing import assert_close
from usual import Padded, Usual

from maskestra.heads import ReferenceHead, RoleHead, SentenceHead, TagHead, WordHead

DIALOGUES = hearings()


def gradients(total, network):
    return torch.autograd.grad(total, list(network.parameters()), materialize_grads=True)


def test_the_fast_path_equals_running_each_utterance_alone():
    network = network_for(DIALOGUES, {"tag": TagHead()}).double()
    encoder, inputs = network.encoder, batch_of(network, DIALOGUES).inputs

    tokens, own = [], []
    for words, role in zip(
        inputs.tokens.split(inputs.utterances.lengths.tolist()), inputs.roles, strict=True
    ):
        embedded = torch.cat([encoder.words(words), encoder.roles(role.expand(len(words)))], 1)
        tokens.append(encoder.utterance_lstm.cell(embedded)[0])
        own.append(encoder.own_norm((tokens[-1] @ encoder.pooling.query).softmax(0) @ tokens[-1]))
    in_context = []
    for heard in (torch.stack(own) + encoder.turns(inputs.turns)).split(
        inputs.examples.lengths.tolist()
    ):
        states = encoder.dialogue_lstm.cell(heard)[0]
        for block in encoder.blocks:
            projected = block.project(block.attention_norm(states)).unflatten(
                1, (3, block.heads, -1)
            )
            q, k, v = projected.permute(1, 2, 0, 3)
            mixed = (q @ k.mT / q.shape[2] ** 0.5).softmax(2) @ v
            states = states + block.mix(mixed.transpose(0, 1).flatten(1))
            states = states + block.feedforward(states)
        in_context.append(encoder.context_norm(states))

    encoded = encoder(inputs)
    fast = torch.cat([encoded.tokens, encoded.own, encoded.in_context])
    alone = torch.cat([*tokens, torch.stack(own), *in_context])
    weights = torch.randn_like(alone)
    assert_close(fast, alone)
    assert_close(
        gradients((fast * weights).sum(), encoder), gradients((alone * weights).sum(), encoder)
    )


@pytest.mark.parametrize("cites", [False, True])
def test_the_benchmarks_baseline_computes_the_same_loss_and_gradient(cites):
    heads = {"word": WordHead(), "role": RoleHead(), "sentence": SentenceHead()}
    if cites:
        network = network_for(DIALOGUES, heads | {"reference": ReferenceHead()}, window=8)
    else:
        network = network_for(DIALOGUES, heads, references=[])
    batch, tokenizer = batch_of(network, DIALOGUES), network.recipe.tokenizer
    usual = Usual(network, packed=True).eval()
    ours = sum(loss.total / loss.count for loss in network(batch).values())
    theirs = usual(Padded.of(batch, tokenizer.start, tokenizer.end))
    assert_close(ours, theirs)
    assert_close(
        *(
            torch.autograd.grad(*pair)
            for pair in [(ours, network.encoder.words.weight), (theirs, usual.words.weight)]
        )
    )


@pytest.mark.parametrize("window", [8, 64])
def test_every_heads_loss_and_gradient_are_the_sum_over_its_dialogues_alone(window):
    network = network_for(DIALOGUES, window=window)
    masked = masked_of(network, [*DIALOGUES, {**DIALOGUES[0], "references": None}])
    together = network(network.recipe.collate(masked))
    alone = [network(network.recipe.collate([one])) for one in masked]
    assert together.keys() == network.heads.keys()
    for name, loss in together.items():
        assert_close(loss.total, sum(one[name].total for one in alone if name in one))
        assert loss.count == sum(one[name].count for one in alone if name in one)
    totals = [
        sum(x.total for one in losses for x in one.values()) for losses in ([together], alone)
    ]
    assert_close(*(gradients(total, network) for total in totals), rtol=1e-3, atol=1e-3)


def test_the_knowledge_layer_is_built_only_if_a_head_reads_it():
    assert hasattr(network_for(DIALOGUES).encoder, "knowledge")
    assert not hasattr(network_for(DIALOGUES, {"tag": TagHead()}).encoder, "knowledge")
    assert not hasattr(network_for(DIALOGUES, references=[]).encoder, "knowledge")


def test_a_word_counts_as_right_only_if_all_its_subwords_are(monkeypatch):
    network = network_for(DIALOGUES, {"word": WordHead(rate=1.0)})
    batch = batch_of(network, [{"utterances": [{"text": "the qzx rate"}]}])
    ((_, head, encoded, targets),) = network.serve(batch)
    guesses = targets.value[:, 0].clone()
    guesses[2:4] = 0  # two subwords of the second word
    monkeypatch.setattr(head, "scores", lambda *_: torch.nn.functional.one_hot(guesses))
    assert head.metrics(head.tally(encoded, targets)) == {"accuracy": 2 / 3}
