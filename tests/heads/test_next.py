from itertools import pairwise
from random import Random

import pytest
import torch
from planted import batch_of, hearings, metrics_of, network_for

import maskestra
from maskestra import InputError
from maskestra.encoders import Encoder
from maskestra.heads import NextHead, SummaryHead, TagHead


@pytest.mark.parametrize(
    "beside", [[], [TagHead], [TagHead, SummaryHead]]
)  # margins; whole dialogues
@torch.no_grad()
def test_the_loss_is_that_of_each_pair_among_its_own_window(beside):
    dialogues, heads = hearings(3), {kind.__name__: kind() for kind in beside}
    network = network_for(dialogues, {"next": NextHead(), **heads}, window=8)
    batch, head = batch_of(network, dialogues), network.heads["next"]
    inputs = batch.inputs
    earlier, later = head.sides(network.encoder(inputs).own).chunk(2, 1)

    def fit(a, b):
        return earlier[a] @ later[b] / earlier.shape[1] ** 0.5

    windows = [inputs.slots[a:b].tolist() for a, b in pairwise(inputs.windows.offsets)]
    assert len(windows) > len(dialogues)
    losses = []
    for first in batch.targets["next"].index.tolist():
        (window,) = [w for w in windows if first in w and first + 1 in w]
        for rivals in (
            [fit(first, other) for other in window if other != first],
            [fit(other, first + 1) for other in window if other != first + 1],
        ):
            losses.append(torch.stack(rivals).logsumexp(0) - fit(first, first + 1))
    loss = network(batch)["next"]
    assert (
        loss.count
        == len(losses)
        == 2 * sum(len(d.utterances) for d in dialogues) - 2 * len(windows)
    )
    assert loss.total.item() == pytest.approx(sum(losses).item(), rel=1e-5)


@pytest.mark.parametrize(("ordered", "low", "high"), [(True, 0.95, 1), (False, 0, 0.35)])
def test_it_learns_a_planted_order_and_cannot_see_one_that_is_not_there(
    fit, tmp_path, ordered, low, high
):
    words, rng, dialogues = ["one", "two", "three", "four", "five", "six", "seven"], Random(0), []
    for _ in range(300):
        start = rng.randrange(len(words))
        said = (words * 2)[start : start + 6] if ordered else rng.sample(words, 6)
        dialogues.append({"id": rng.random(), "utterances": [{"text": word} for word in said]})
    maskestra.write(dialogues, tmp_path / "a.jsonl")
    flags = [f"--data.train={tmp_path}/a.jsonl", "--model.without=[word,sentence]"]
    run = fit("pretrain", tmp_path / "run", *flags, "--model.warmup_steps=0", epochs=4)
    assert low <= metrics_of(run)["val/next/accuracy"] <= high


@pytest.mark.parametrize("kind", Encoder.registry.values())
@torch.no_grad()
def test_it_suits_just_the_encoders_whose_own_states_do_not_show_the_order(kind, checkpoint):
    settings = {"checkpoint": checkpoint("bert")} if "checkpoint" in kind().settings() else {}
    said = [{"text": text, "label": "x"} for text in ("the loan", "was paid", "the court")]
    network = network_for([{"utterances": said}], {"tag": TagHead()}, encoder=kind(**settings))
    forwards, backwards = (
        network.encoder(batch_of(network, [{"utterances": said[::way]}]).inputs).own
        for way in (1, -1)
    )
    blind = torch.allclose(forwards, backwards.flip(0), atol=1e-5)
    assert blind == (NextHead().unsuited(network.encoder) is None)


def test_it_is_left_out_of_a_transformers_pretraining(fit, court, checkpoint, tmp_path, caplog):
    flags = [f"--data.train={court}/hearings.jsonl", "--trainer.max_steps=1"]
    flags += ["--model.encoder=Transformer", f"--model.encoder.checkpoint={checkpoint('bert')}"]
    metrics = metrics_of(fit("pretrain", tmp_path / "run", *flags, tiny=False))
    assert "val/word/loss" in metrics and "val/next/loss" not in metrics
    assert "The head next is left out" in caplog.text
    alone = "--model.without=[word,role,sentence,reference]"
    with pytest.raises(InputError, match=r"sees their order\. Add another head"):
        fit("pretrain", tmp_path / "other", *flags, alone, tiny=False)
