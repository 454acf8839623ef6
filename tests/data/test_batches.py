from collections import Counter

import numpy as np
import pytest
import torch
from planted import batch_of, corpus_of, echo_dialogues, hearings, network_for

from maskestra.data.mix import Mix, by_budget
from maskestra.data.schema import Labels
from maskestra.heads import ReferenceHead, TagHead


@pytest.mark.parametrize("window", [1, 2, 8, 16, 17])
@pytest.mark.parametrize("whole", [False, True])
def test_each_utterance_is_a_target_once_with_its_context_in_its_window(window, whole):
    dialogues = [next(echo_dialogues(1, size, size)) for size in (1, 2, 15, 16, 17, 18, 29, 300)]
    heads = {"tag": TagHead()}
    if whole:
        heads["reference"] = ReferenceHead()
        dialogues = [{**dialogue, "references": ["a"]} for dialogue in dialogues]
    network = network_for(dialogues, heads, window=window)
    margin = window // 8
    for dialogue in dialogues:
        size = len(dialogue["utterances"])
        batch, corpus = batch_of(network, [dialogue]), corpus_of(network, [dialogue])
        inputs, index = batch.inputs, batch.targets["tag"].index
        number = torch.cat(
            [e.start + torch.arange(e.size) for e in map(corpus.__getitem__, range(len(corpus)))]
        )
        assert number[index].tolist() == list(range(size))
        assert inputs.windows.longest <= window
        assert inputs.slots[inputs.own_slot].tolist() == list(range(len(number)))
        for target in index.tolist():
            home = inputs.windows.owner[inputs.own_slot[target]]
            seen = set(number[inputs.slots[inputs.windows.owner == home]].tolist())
            at = int(number[target])
            assert seen >= set(range(max(at - margin, 0), min(at + margin + 1, size)))
        if whole:
            assert len(batch.targets["reference"].index) == 1


@pytest.mark.parametrize("seed", range(20))
def test_a_budget_keeps_every_example_in_order_and_leaves_no_batch_empty(seed):
    rng = np.random.default_rng(seed)
    tokens = (rng.pareto(1.0, rng.integers(1, 60)) * 10 + 1).astype(int)
    count = int(rng.integers(1, len(tokens) + 1))
    batches = by_budget(tokens, count)
    assert np.concatenate(batches).tolist() == list(range(len(tokens)))
    assert len(batches) == count and all(map(len, batches))
    assert max(tokens[batch].sum() for batch in batches) <= tokens.sum() / count + tokens.max()


@pytest.fixture(scope="module")
def mix():
    dialogues = hearings(40)
    network = network_for(dialogues)
    return Mix([corpus_of(network, dialogues[:20]), corpus_of(network, dialogues[20:])], [2, 0.25])


def draws(orders):
    return [tuple(draw) for order in orders for draw in order.draws.tolist()]


def test_weights_say_how_often_a_corpus_is_read(mix):
    epochs = [draws(mix.orders(500, (0, epoch), True, 0, 1)) for epoch in range(2)]
    first, second = (Counter(draw[1:] for draw in epoch) for epoch in epochs)
    assert [first[0, number] for number in range(20)] == [2] * 20
    assert sum(count for (corpus, _), count in first.items() if corpus == 1) == 5
    assert first != second


@pytest.mark.parametrize("ranks", [2, 3, 9])
def test_ranks_share_each_step_of_one_process(mix, ranks):
    alone = mix.orders(500, (0,), True, 0, 1)
    shared = [mix.orders(500, (0,), True, rank, ranks) for rank in range(ranks)]
    for step, *parts in zip(alone, *shared, strict=True):
        assert draws(parts) == draws([step])


def test_each_cited_reference_is_in_a_batch_once():
    dialogues = hearings(30)
    cited = batch_of(network_for(dialogues), dialogues).inputs.cited
    assert len(cited.texts) == 1 + len({id for dialogue in dialogues for id in dialogue.references})


def test_labels_are_numbered_alike_in_any_order_and_keep_their_commonest_spelling():
    counted = [("b", 1), ("Ask", 5), ("ask ", 1), (3, 1)]
    assert Labels.of(counted) == Labels.of(reversed(counted)) == Labels((3, "Ask", "b"))
    assert Labels.of([*counted, (["b"], 1)]).several
