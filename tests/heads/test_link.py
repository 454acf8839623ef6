from random import Random

import numpy as np
import pytest
import torch
from planted import TINY, batch_of, hearings, metrics_of, network_for
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.testing import assert_close

import maskestra
from maskestra import InputError
from maskestra.encoders import BiLSTM
from maskestra.heads import LinkHead
from maskestra.model.folder import load_model
from maskestra.scoring.results import score

SMALL = ["--model.heads.link.hidden=32", "--model.heads.link.layers=1", "--model.without=[word]"]
SMALL += ["--model.heads.link.dropout=0", "--model.learning_rate=0.01"]


def threads(count, seed, length=None):
    """Each unit goes on from its speaker's last one, which only turn-taking tells."""
    rng = Random(seed)
    for number in range(count):
        speakers = rng.choices("abc", k=length or rng.randint(1, 20))
        last = [
            max((i for i in range(j) if speakers[i] == s), default=j - 1)
            for j, s in enumerate(speakers)
        ]
        texts = rng.choices(["why?", "so"], k=len(speakers))
        yield {
            "id": f"{seed}-{number}",
            "utterances": [{"speaker": s, "text": t} for s, t in zip(speakers, texts, strict=True)],
            "links": [
                {"source": i, "target": j, "relation": "answer" if "?" in texts[i] else "comment"}
                for j, i in enumerate(last)
                if j
            ],
        }


@pytest.fixture
def fit_links(fit, tmp_path):
    def run(dialogues, name, *flags, epochs=1):
        maskestra.write(dialogues, tmp_path / f"{name}.jsonl")
        flags = [f"--data.train={tmp_path}/{name}.jsonl", *SMALL, *flags]
        encoder = [f"--model.encoder.{key}={value}" for key, value in TINY.items()]
        flags += ["--model.encoder=RoleAware", *encoder, "--trainer.precision=32"]
        return fit("link", tmp_path / name, *flags, epochs=epochs, tiny=False)

    return run


def test_it_learns_links_and_relations_and_long_dialogues_lose_none(fit_links, tmp_path):
    maskestra.write([*threads(5, 1), *threads(1, 2, length=300)], tmp_path / "test.jsonl")
    flags = [f"--data.test={tmp_path}/test.jsonl", "--data.window=24"]
    run = fit_links(threads(150, 0), "run", *flags, epochs=4)
    results = list(
        maskestra.load(run / "model").predict(maskestra.read(tmp_path / "test.jsonl"), True)
    )
    scores = score(results, "").metrics
    assert scores["link/relation_f1"] > 0.95
    assert scores["link/recall"] < 1  # the links beyond the candidates count
    assert scores == pytest.approx({name: metrics_of(run)[f"test/{name}"] for name in scores})
    assert {link.target for link in results[-1].predicted["links"]} == set(range(1, 300))


@pytest.mark.parametrize("targets", ["weak", "soft"])
def test_training_on_attached_links_never_reads_the_gold_ones(fit_links, targets):
    attached = list(maskestra.attach(threads(20, 0)))
    blind = [{key: x for key, x in d.items() if key != "links"} for d in attached]
    flag = f"--model.heads.link.targets={targets}"
    runs = [fit_links(attached, "seen", flag), fit_links(blind, "blind", flag)]
    assert_close(*(load_model(run / "model").state_dict() for run in runs), rtol=0, atol=0)
    assert metrics_of(runs[0])["val/link/f1"] == metrics_of(runs[1])["val/link/f1"]
    with pytest.raises(InputError, match=r"add --model\.heads\.link\.targets=soft"):
        fit_links(blind, "gold")


def test_links_need_no_relations(fit_links):
    dialogues = [d | {"links": [{"source": 0, "target": 1}]} for d in threads(9, 0, length=3)]
    (result,) = maskestra.load(fit_links(dialogues, "run") / "model").predict(dialogues[:1])
    assert {link.relation for link in result.predicted["links"]} == {None}
    assert "candidates" not in result.predicted


@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_shipped_configs_encoder_gives_way_to_init_from(
    fit, pretrained, court, tmp_path, in_a_file
):
    (tmp_path / "mine.yaml").write_text(f"model:\n  init_from: {pretrained}/model")
    start = (
        f"--config={tmp_path}/mine.yaml" if in_a_file else f"--model.init_from={pretrained}/model"
    )
    flags = [f"--data.train={court}/hearings.jsonl", start]
    run = fit("link", tmp_path / "run", *flags, "--trainer.max_steps=1", tiny=False)
    assert type(load_model(run / "model").encoder).__name__ == "RoleAware"


@torch.no_grad()
@pytest.mark.parametrize("balance", [False, True])
def test_the_papers_head_is_one_relu_layer_over_each_pair_encoded_alone(balance):
    (dialogue,) = hearings(1)
    head = LinkHead(features=False, layers=0, relations=False, distance=3, balance=balance)
    network = network_for([dialogue], {"link": head}, encoder=BiLSTM(embedding=8, hidden=8))
    alone = [{"utterances": [u], "links": []} for u in dialogue.utterances]
    states = [network.encoder(batch_of(network, [one]).inputs).own[0] for one in alone]
    weight, bias = torch.cat(head.ends.weight.chunk(2), 1), sum(head.ends.bias.chunk(2))
    gold, total = {(link.source, link.target) for link in dialogue.links}, 0
    for j in range(len(states)):
        for i in range(max(j - 3, 0), j):
            logit = head.attached((weight @ torch.cat([states[i], states[j]]) + bias).relu())[0]
            loss = binary_cross_entropy_with_logits(logit, torch.tensor(float((i, j) in gold)))
            total += loss * (max(min(j, 3) - 1, 1) if balance and (i, j) in gold else 1)
    assert_close(network(batch_of(network, [dialogue]))["link"].total, total)


def test_soft_targets_are_the_candidates_probabilities():
    (dialogue,) = maskestra.attach(hearings(1), distance=12)
    network = network_for([dialogue], {"link": LinkHead(targets="soft", distance=4)})
    expected = np.zeros((len(dialogue.utterances), 12))
    for pair in dialogue.predicted["candidates"]:
        expected[pair["target"], pair["target"] - pair["source"] - 1] = pair["probability"]
    value = batch_of(network, [dialogue]).targets["link"].choices
    assert value.known.all() and not value.by_a_person.any()
    assert value.probabilities == pytest.approx(expected[:, :4])
