from itertools import pairwise, product

import pytest
import torch
from planted import batch_of, echo_dialogues, metrics_of, network_for

import maskestra
from maskestra import InputError
from maskestra.encoders import HBLSTMCRF
from maskestra.heads import TagHead
from maskestra.model.predictor import Predictor
from maskestra.scoring.results import score

QUICK = "--model.learning_rate=0.01"


def test_the_crf_follows_the_encoder_unless_it_is_set_or_cannot_apply():
    def chained(encoder=None, label="x", **settings):
        dialogues = [{"utterances": [{"text": "a", "label": label}]}]
        network = network_for(
            dialogues, {"tag": TagHead(**settings)}, encoder=encoder and encoder(hidden=4)
        )
        return network.heads["tag"].chain is not None

    assert chained(HBLSTMCRF) and chained(crf=True)
    assert not (chained() or chained(HBLSTMCRF, crf=False) or chained(HBLSTMCRF, ["x"]))
    with pytest.raises(InputError, match="crf must be off"):
        chained(label=["x"], crf=True)


@pytest.fixture
def alternating():
    """A CRF that knows nothing of the text, and forbids a label to follow itself."""
    dialogues = [{"utterances": [{"text": "a", "label": label} for label in "xy"]}]
    network = network_for(dialogues, {"tag": TagHead(crf=True)}, window=8)
    head = network.heads["tag"]
    head.classifier.weight.data.zero_()
    head.classifier.bias.data = torch.tensor([1.0, 0.0])
    head.chain.transitions.data = torch.eye(2) * -30
    return network


def test_a_long_dialogue_is_decoded_as_one_chain_with_marginals_as_probabilities(alternating):
    (result,) = Predictor(alternating).predict([{"utterances": [{"text": "a"}] * 41}])
    tags = [utterance.predicted["label"] for utterance in result.utterances]
    assert "".join(tag["value"] for tag in tags) == "xy" * 20 + "x"
    expected = torch.tensor(1.0).sigmoid().item()  # the other path has one x fewer
    assert [tag["probability"] for tag in tags] == pytest.approx([expected] * 41, abs=1e-4)


@pytest.mark.parametrize("viterbi", [False, True])
def test_a_chain_gives_the_likeliest_labels_or_the_best_path_of_all_paths(viterbi):
    dialogue = {"utterances": [{"text": "a", "label": label} for label in "xyzxy"]}
    network = network_for([dialogue], {"tag": TagHead(crf=True, viterbi=viterbi)})
    head, differed = network.heads["tag"], 0
    head.classifier.weight.data.zero_()
    paths, seeded = torch.tensor([*product(range(3), repeat=5)]), torch.Generator().manual_seed(0)
    for _ in range(10):
        own = head.classifier.bias.data = torch.randn(3, generator=seeded)
        moves = head.chain.transitions.data = torch.randn(3, 3, generator=seeded) * 2
        chances = (own[paths].sum(1) + sum(moves[a, b] for a, b in pairwise(paths.T))).softmax(0)
        likeliest = torch.stack([chances @ (paths == n).float() for n in range(3)]).argmax(0)
        best_path = paths[chances.argmax()]
        (result,) = Predictor(network).predict([dialogue])
        tags = [head.labels.index(u.predicted["label"]["value"]) for u in result.utterances]
        assert tags == (best_path if viterbi else likeliest).tolist()
        differed += not best_path.equal(likeliest)
    assert differed


def test_the_chain_runs_through_unlabelled_utterances(alternating):
    dialogue = {"utterances": [{"text": "a", "label": label} for label in ("x", None, "x")]}
    loss = alternating(batch_of(alternating, [dialogue]))["tag"]
    assert (loss.total.item(), loss.count) == (pytest.approx(-torch.tensor(1.0).sigmoid().log()), 2)


def test_only_the_named_roles_are_learnt_and_tagged(fit, tmp_path):
    dialogues = list(echo_dialogues(200, 0))
    for utterance in (u for d in dialogues for u in d["utterances"] if u["role"] == "customer"):
        utterance["label"] = "not a code"
    maskestra.write(dialogues, tmp_path / "calls.jsonl")
    flags = [
        f"--data.train={tmp_path}/calls.jsonl",
        "--model.heads.tag.roles=[Agent]",
        "--data.window=16",
    ]
    run = fit("tag", tmp_path / "run", *flags, QUICK, epochs=8)
    (result,) = maskestra.load(run / "model").predict(echo_dialogues(1, 7, 100), True)
    for utterance in result.utterances:
        assert utterance.predicted.get("label", {}).get("value") == (
            utterance["label"] if utterance.role == "agent" else None
        )
    assert "not a code" not in (run / "model/config.json").read_text()


def test_a_whole_dialogue_is_tagged_from_any_window_and_from_a_tables_column(fit, tmp_path):
    rows = [
        f"{n},{topic if turn == n % 20 else 'well'},{topic if n % 3 or turn == 0 else ''}"
        for n, topic in enumerate(["refund", "delivery", "login"] * 40)
        for turn in range(20)
    ]
    (tmp_path / "calls.csv").write_text("\n".join(["call,text,topic", *rows]))
    flags = ["--model.heads.tag.level=dialogue", "--model.heads.tag.field=topic", "--data.window=8"]
    run = fit(
        "tag", tmp_path / "run", f"--data.train={tmp_path}/calls.csv", *flags, QUICK, epochs=4
    )
    assert metrics_of(run)["val/tag/accuracy"] == 1
    results = list(maskestra.load(run / "model").predict(maskestra.read(tmp_path / "calls.csv")))
    assert results[1].predicted["topic"]["value"] == "delivery"
    assert not results[1].utterances[0].predicted
    assert score(results, "calls").metrics["topic/accuracy"] == 1

    (tmp_path / "calls.csv").write_text("call,text,topic\n1,a,refund\n1,b,login\n")
    with pytest.raises(InputError, match=r"line 2.*refund, login"):
        fit("tag", tmp_path / "other", f"--data.train={tmp_path}/calls.csv", *flags)
